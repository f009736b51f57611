"""Decisions, their journal, the choice of rows, and tables written back with new labels."""

import json
import random

import pytest

from fasttext_engine.api.data import CachedSource, Source, read
from fasttext_engine.api.labelling import open_labelling
from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.readers.writing import write_table
from made_data import topics

pd = pytest.importorskip("pandas")
TEXTS = ["one red apple", "two green pears", "three ripe plums", "two green pears"]
READERS = {
    "csv": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
    "xlsx": lambda path: pd.read_excel(path, dtype=object, keep_default_na=False),
    "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
    "parquet": pd.read_parquet,
}


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda path, **options: open_labelling(
        CachedSource(Source(path, **options)), PREFIX, tmp_path / "journal"
    )


def tokens(*names):
    return tuple(PREFIX + name for name in names)


def contents(corpus):
    lines = range(len(corpus))
    return [(set(corpus.labels(line, PREFIX)), corpus.text(line, PREFIX)) for line in lines]


@pytest.mark.parametrize(
    "kind, first, options, given, written",
    [
        ("csv", "a", {}, ["b"], "b"),
        ("csv", "a", {}, ["=b"], "'=b"),
        ("csv", "a", {}, ["a", "b"], '["a", "b"]'),
        ("csv", "['a', 'c']", {}, ["b"], '["b"]'),
        ("csv", "a;c", {"label_separator": ";"}, ["a", "b"], "a;b"),
        ("xlsx", 4, {}, ["5"], 5),
        ("xlsx", 4, {}, ["007"], "007"),
        ("xlsx", True, {}, ["False"], False),
        ("jsonl", ["a"], {}, ["b"], ["b"]),
        ("parquet", 4, {}, ["5"], 5),
        ("parquet", ["a"], {}, ["a", "b"], ["a", "b"]),
    ],
)
def test_a_label_is_written_as_the_tables_own_are(opened, kind, first, options, given, written):
    rows = [{"id": n, "text": text, "label": None} for n, text in enumerate(TEXTS)]
    rows[0]["label"] = first
    write_table(f"d.{kind}", [rows])
    labelling = opened(f"d.{kind}", **options)
    labelling.decide(1, tokens(*given))
    notices = labelling.save(f"o.{kind}", Monitor())
    assert [notice[:7] for notice in notices] == (["2 cells"] if written == "'=b" else [])
    before, after = READERS[kind](f"d.{kind}"), READERS[kind](f"o.{kind}")
    cells = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in after.label]
    assert [cells[1], cells[3]] == [written, written]  # a copy gets it too
    assert after.drop([1, 3]).astype(str).equals(before.drop([1, 3]).astype(str))
    assert contents(read(labelling.saved[0], PREFIX)) == contents(labelling.relabelled())


def test_columns_of_0_and_1_get_another_for_a_new_label(opened, tmp_path):
    rows = [{"text": text, "is": {"a": n == 0, "b": False}} for n, text in enumerate(TEXTS[:3])]
    write_table("d.jsonl", [rows])
    labelling = opened("d.jsonl", label_column="is.a,is.b")
    labelling.decide(0, tokens("b", "c"))
    labelling.save("o.jsonl", Monitor())
    rows[0]["is"] = {"a": False, "b": True, "c": True}
    assert list(map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines())) == rows
    assert contents(read(labelling.saved[0], PREFIX)) == contents(labelling.relabelled())


def test_lines_stay_lines_and_the_others_keep_their_spacing(opened, tmp_path):
    (tmp_path / "d.txt").write_bytes(b"__label__a  one \xff\n\ntwo  pears\nplums __label__a\n")
    labelling = opened("d.txt")
    labelling.decide(2, [labelling.label_named("late parcel")])
    labelling.decide(3, tokens("b"))
    labelling.save("o.txt", Monitor())
    new = "__label__late␣parcel two  pears\n__label__b plums\n".encode()
    assert (tmp_path / "o.txt").read_bytes() == b"__label__a  one \xff\n\n" + new


@pytest.mark.parametrize(
    "name, content",
    [
        ("d.txt", b"__label__a one\r\n__label__OLD two\r\n"),
        (
            "d.jsonl",
            b'{"text": "one", "label": 1.10, "more": [12345678901234567.89, true, null, {}]}\n'
            b'{"text": "two", "label": "OLD"}\n',
        ),
    ],
)
def test_saving_keeps_line_endings_and_the_digits_of_numbers(opened, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    labelling = opened(name)
    labelling.decide(1, tokens("new"))
    labelling.save(f"o{name}", Monitor())
    assert (tmp_path / f"o{name}").read_bytes() == content.replace(b"OLD", b"new")


def test_decisions_follow_their_rows_when_the_file_is_sorted_and_edited(opened):
    frame = pd.DataFrame({"text": TEXTS[:3], "label": ["a", None, None]})
    frame.to_csv("d.csv", index=False)
    labelling = opened("d.csv")
    for line in range(3):
        labelling.decide(line, tokens(f"new{line}"))
    frame.loc[1, "label"] = "typed in Excel"
    frame[::-1].to_csv("d.csv", index=False)
    assert "no row for 1 decision" in labelling.save("o.csv", Monitor())[0]
    assert list(pd.read_csv("o.csv").label) == ["new2", "typed in Excel", "new0"]
    again = opened("d.csv")
    assert (again.changes, again.unmatched) == ({2: tokens("new0"), 0: tokens("new2")}, 1)


def test_any_run_of_decisions_is_there_on_reopening_even_after_torn_writes(opened, tmp_path):
    (tmp_path / "d.txt").write_text("".join(f"text {n}\n" for n in range(6)))
    rng, labelling, made = random.Random(0), opened("d.txt"), []
    for step in range(120):
        if rng.random() < 0.35:
            assert labelling.undo() == (made.pop()[0] if made else None)
        else:
            made.append((rng.randrange(6), tokens(*rng.sample("abc", rng.randrange(3)))))
            labelling.decide(*made[-1])
        if step % 10 == 9:
            with open(tmp_path / "journal", "ab") as journal:
                journal.write(
                    rng.choice([b'\n{"text": 1', b"\n\0\xff", b"\n[]", b'\n{"text": {}}'])
                )
            labelling = opened("d.txt")
        assert labelling.changes == {line: labels for line, labels in made if labels}


def test_a_name_is_an_old_label_if_it_is_spelled_alike_and_must_be_read_back(opened):
    pd.DataFrame({"text": TEXTS[:2], "label": ["Late parcel", None]}).to_csv("d.csv", index=False)
    labelling = opened("d.csv", label_separator=";")
    assert labelling.label_named("late  PARCEL.") == "__label__Late␣parcel"
    for name in ("a;b", "#N/A", " "):
        with pytest.raises(InputError, match="one label"):
            labelling.label_named(name)


def test_rows_are_chosen_by_doubt_and_reserved_rows_never_are(opened, tmp_path):
    texts, labels = topics(400, cue_share=0.8, seed=2)
    labels[9] = next(label for label in labels if label != labels[9])
    mixed = [f"{texts[n]} {texts[n + 1]}" for n in range(200, 260) if labels[n] != labels[n + 1]]
    known = [f"{label} {text}" for text, label in zip(texts[:200], labels, strict=False)]
    (tmp_path / "d.txt").write_text("\n".join([*known, *texts[200:], *mixed]))
    labelling, asked = opened("d.txt"), []
    while not labelling.learner.is_up_to_date:
        labelling.learner.catch_up(Monitor())
    while question := labelling.next_question():
        asked.append(question)
        labelling.decide(question.line, ())
    assert sorted(each.line for each in asked) == [9, *range(200, 400 + len(mixed))]
    assert [each.line for each in asked[:3] if each.reason == "suspect"] == [9]
    unsure = [each for each in asked if each.reason == "unsure"]
    assert sum(each.text in mixed for each in unsure[:10]) >= 8
    assert not labelling.rows.is_reserved[[each.line for each in unsure]].any()
    assert labelling.learner.score.rows == labelling.rows.is_reserved[:200].sum()


def test_labels_that_say_nothing_score_as_chance_does(opened, tmp_path):
    rng = random.Random(1)
    lines = [f"{PREFIX}{rng.randrange(4)} word{n} other{n}\n" for n in range(300)]
    (tmp_path / "d.txt").write_text("".join(lines * 2))
    labelling = opened("d.txt")
    labelling.learner.measure(Monitor())
    assert 0.1 < labelling.learner.score.precision < 0.4
