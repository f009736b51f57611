"""The calls at the level of the commands: their results, reprs and HTML."""

import dataclasses
import json
import math
import pickle
import pickletools
from html.parser import HTMLParser

import pytest

import fasttext_engine as fasttext
from fasttext_engine.errors import InputError
from fasttext_explorer.cli.output import plain
from inspected import AWKWARD, SAMPLE, SMALL, sample_model, saved

TEXT = "my parcel still hasn't arrived"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return saved(sample_model(loss="hs"), tmp_path_factory.mktemp("inspecting"))


@pytest.fixture(scope="module")
def model(path):
    return fasttext.load_model(path)


def test_evaluate_gives_the_commands_report_and_counts_as_predict_does(model, path, command):
    report = model.evaluate(SAMPLE, k=2, threshold=0.1, top=3)
    printed = command("evaluate", path, SAMPLE, "-k", 2, "--threshold", 0.1, "--top", 3, "--json")
    assert plain(report) == json.loads(printed.out) and len(report.errors) == 3
    lines = [line.split() for line in SAMPLE.read_text(encoding="utf-8").splitlines()]
    wrong = [words for words in lines if model.predict(" ".join(words))[0][0] not in words]
    assert (report.lines, report.wrong) == (len(lines), len(wrong))


def test_evaluate_takes_lists_and_a_tables_columns(model, tmp_path):
    (table := tmp_path / "new.csv").write_text(f"a,b,c\n{TEXT},spam,delivery\nhello,spam,spam\n")
    from_table = model.evaluate(table, text_column="a", label_column="b")
    from_lists = model.evaluate(([TEXT, "hello"], ["spam", "spam"]))
    without_header = [
        dataclasses.replace(each, file_line=each.file_line - 1) for each in from_table.errors
    ]
    assert without_header == list(from_lists.errors)
    assert (TEXT, ("spam",), "delivery") in [
        (error.text, error.labels, error.predicted) for error in from_table.errors
    ]


def test_subwords_gives_the_commands_rows_which_are_fasttexts(model, path, command):
    found = model.subwords("parcel", SAMPLE)
    printed = command("subwords", path, "parcel", "--data", SAMPLE, "--json")
    assert plain(found) == json.loads(printed.out)
    texts, rows = model.get_subwords("parcel")
    assert [(part.text, part.row) for part in found.subwords] == list(zip(texts, rows, strict=True))
    assert found.load.ngrams > model.subwords("parcel").load.ngrams  # the data names bigrams


def test_a_huffman_path_is_the_commands_and_multiplies_to_the_prediction(model, path, command):
    found = model.huffman_path(TEXT)
    printed = json.loads(command("huffman", path, "--text", TEXT, "--json").out)
    assert (plain(found.path), found.code) == (printed["path"], printed["codes"][found.label])
    (label,), (probability,) = model.predict(TEXT)
    assert found.label == label
    assert math.prod(step.probability for step in found.path) == pytest.approx(probability, 1e-3)
    bare = model.huffman_path(label="refund")
    assert (bare.code, bare.probability) == (printed["codes"]["__label__refund"], None)


def test_audit_gives_the_commands_findings(tmp_path, command):
    (data := tmp_path / "a.txt").write_text("#x one two\n#y one two\n#x one two\n#x three\n")
    (test := tmp_path / "b.txt").write_text("#x three\n#x four\n")
    found = fasttext.audit(data, test, label="#")
    assert plain(found) == json.loads(command("audit", data, test, "--label", "#", "--json").out)
    assert repr(found).endswith("4 lines, 2 labels, 1 conflict, 1 duplicate, 1 leaked test line>")
    assert fasttext.audit((["same", "same"], ["x", "y"])).conflicting_texts == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.evaluate(SAMPLE, threshold=2), "from 0 to 1"),
        (lambda model: model.evaluate(SAMPLE, top=-1), "at least 1"),
        (lambda model: model.evaluate(["only", "texts"]), "a pair of lists"),
        (lambda model: model.subwords(None), "Expected a text"),
        (lambda model: model.huffman_path(), "a text, a label or both"),
        (lambda model: model.huffman_path(TEXT, "refnud"), "Did you mean refund"),
        (lambda model: fasttext.audit("missing.txt"), "missing.txt"),
    ],
)
def test_a_mistake_is_named(model, call, cause):
    with pytest.raises(InputError, match=cause):
        call(model)


def test_results_are_frozen_and_their_reprs_stay_short(model):
    document = f"{'x' * 5000} {TEXT} " * 50
    results = {
        "P@1 0.": model.evaluate(SAMPLE),
        "'<p'": model.subwords("parcel" * 300),
        "code ": model.huffman_path(document),
        "margin +": model.explain(document),
    }
    for fact, result in results.items():
        assert fact in repr(result) and len(repr(result)) < 400
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(result, dataclasses.fields(result)[0].name, None)
    assert len(repr(results["margin +"].features)) < 400


def test_an_explanations_html_holds_each_word_as_text(model):
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    why = model.explain(f'{AWKWARD} "><img/src=x> parcel \udcff')
    parser.feed(why._repr_html_().encode().decode())
    assert {tag for tag, _ in tags} == {"div", "p", "b", "span"}
    assert {"<script>", '"><img/src=x>', "日本語"} <= set(texts)
    shown = [float(attributes["title"]) for tag, attributes in tags if tag == "span"]
    assert shown == pytest.approx([word.contribution for word in why.words], abs=1e-3)


def test_a_pickle_names_no_class_but_model_and_keeps_the_run():
    model = fasttext.train(SAMPLE, **SMALL)
    data = pickle.dumps(model, protocol=2)
    named = [name for code, name, _ in pickletools.genops(data) if code.name == "GLOBAL"]
    assert [name for name in named if "_codecs" not in name] == ["fasttext_engine.api.model Model"]
    copy = pickle.loads(data)
    assert (copy.recipe, copy.outcome) == (model.recipe, model.outcome)
    assert copy.explain(TEXT) == model.explain(TEXT)
