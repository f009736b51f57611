import unicodedata

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.errors import Cancelled, InputError, Notice
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.workflows.audit import audit
from inspected import SAMPLE, corpus_from, sample


def test_each_planted_fault_is_found():
    train = corpus_from(
        "__label__a same text",
        "",
        "same  text __label__a",
        "__label__b same text",
        "__label__a __label__b both",
        "__label__b __label__a __label__a both",
        "__label__New␣York café",
        "__label__new_york " + unicodedata.normalize("NFD", "café naïve"),
        "__label__1 x",
        "__label__-1",
        "unlabelled",
    )
    found = audit(train, corpus_from("__label__c fresh", "", "__label__b both"))
    assert (found.lines, found.duplicate_lines, found.conflicting_texts) == (9, 2, 1)
    [conflict] = found.conflicts
    copies = [(copy.labels, copy.line, copy.count) for copy in conflict.copies]
    assert (conflict.text, copies) == ("same text", [(("a",), 1, 2), (("b",), 4, 1)])
    assert [[each.text for each in group] for group in found.similar_labels] == [
        ["New York", "new_york"]
    ]
    assert [[each.form for each in group] for group in found.unicode_forms] == [["NFD", "NFC"]]
    [leak] = found.overlap.examples
    assert (leak.text, leak.line, leak.test_line, found.overlap.test_lines) == ("both", 5, 3, 2)
    assert [label.text for label in found.overlap.unseen_labels] == ["c"]
    assert "Lines with a label and no text: 1." in found.notices


def test_changed_labels_lead_the_suspects_even_when_repeated():
    rows = [line.split(" ", 1) for line in SAMPLE.read_text("utf-8").splitlines()[:1500]]
    random, labels = np.random.default_rng(0), sorted({label for label, _ in rows})
    changed, truth = random.choice(len(rows), 75, replace=False), [label for label, _ in rows]
    for line in changed:
        rows[line][0] = random.choice([label for label in labels if label != truth[line]])
    copies = ["__label__praise my parcel has not arrived, where is my delivery"] * 8
    found = audit(corpus_from(*map(" ".join, rows), *copies)).cross_validation.suspects[:60]
    assert sum(each.line > len(rows) for each in found) == 8
    caught = [each for each in found if each.line - 1 in changed]
    assert len(caught) >= 30
    assert np.mean([f"__label__{each.suggested}" == truth[each.line - 1] for each in caught]) > 0.8


@pytest.mark.parametrize("lines", [["__label__a x", "__label__b y"], ["__label__a x"] * 30])
def test_tiny_data_is_audited_without_suspects(lines):
    assert audit(corpus_from(*lines)).cross_validation is None


def test_unlabelled_data_is_refused():
    with pytest.raises(InputError, match="no labels"):
        audit(corpus_from("just text"))


@pytest.mark.filterwarnings("ignore:Merged")
def test_a_table_is_read_as_training_reads_it(tmp_path):
    cells = ["bill", "late", "Late", "bill;late", "late;bill"]
    rows = [f"w{n} x,{cell}\n" for n, cell in enumerate(cells)]
    (path := tmp_path / "d.csv").write_text("".join(["text,label\n", *rows]))
    for call in (fasttext.train, fasttext.audit):
        with pytest.raises(InputError, match="--label-separator ';'"):
            call(path)
    found = fasttext.audit(path, label_separator=";")
    assert [(label.text, label.count) for label in found.labels] == [("late", 4), ("bill", 3)]
    assert [each.text for each in found.similar_labels[0]] == ["late", "Late"]
    with pytest.warns(Notice, match="Split 2 lists"):
        found = fasttext.audit((["a", "b"], ["bill", "late"]), path)
    assert found.overlap.unseen_labels == ()


def test_it_can_be_cancelled():
    monitor = Monitor(lambda progress: (progress.fraction > 0.1 and monitor.cancel()) or None)
    with pytest.raises(Cancelled):
        audit(sample(), monitor=monitor)
