"""The ways in which programs import the package and hand it their data."""

import math

import numpy as np
import pytest

import fasttext_engine as fasttext
import reference
from fasttext_engine.api.data import read, source_of
from fasttext_engine.errors import InputError, Notice
from fasttext_engine.FastText import _FastText, load_model

TEXTS, LABELS = ["good day", "bad night"] * 10, ["up", "down"] * 10


class Frame:
    """Like a DataFrame, it iterates over the names of its columns."""

    columns = ("text",)

    def __iter__(self):
        return iter(self.columns)


class Missing:
    """Like pandas' NA."""

    def __str__(self):
        return "<NA>"


@pytest.fixture(scope="module")
def model():
    return fasttext.train_supervised((TEXTS, LABELS), dim=8, epoch=50, lr=1.0)


def test_the_inner_module_imports_and_its_class_opens_a_file(model, tmp_path, monkeypatch):
    monkeypatch.setattr(fasttext.FastText, "eprint", lambda _: None)
    model.save_model(path := tmp_path / "m.bin")
    for opened in (_FastText(model_path=str(path)), _FastText(path), load_model(path)):
        assert isinstance(opened, _FastText) and opened.predict("good")[0] == ("__label__up",)


@pytest.mark.parametrize("table", [Frame(), {"text": TEXTS}])
def test_a_table_is_not_taken_for_its_column_names(model, table):
    for call in (model.predict, model.predict_batch, lambda each: fasttext.train(each, ["up"])):
        with pytest.raises(InputError, match="one column"):
            call(table)
    with pytest.raises(InputError, match="one column"):
        fasttext.train(["good"], table)


@pytest.mark.parametrize("kind", [int, float, bool])
def test_one_hot_labels_are_refused(kind):
    rows = np.array([[0, 1], [1, 0]] * 10, kind)
    for labels in (rows, rows.tolist()):
        with pytest.raises(InputError, match="rows of 0 and 1"):
            fasttext.train(TEXTS, labels)


def test_lists_of_label_numbers_are_not_one_hot():
    for labels in ([[0], [1]], [[0], [0, 1]], [[0, 1], [1, 2]]):
        assert "__label__1" in fasttext.train_supervised((TEXTS, labels * 10), epoch=0).labels


@pytest.mark.parametrize("missing", [None, math.nan, np.float32("nan"), Missing()])
def test_a_missing_label_is_no_label_and_the_notice_names_the_caller(missing):
    with pytest.warns(Notice) as notices:
        trained = fasttext.train_supervised((TEXTS, ["nan", missing] * 10), epoch=0)
    assert trained.get_labels(include_freq=True)[1].tolist() == [10]
    assert {notice.filename for notice in notices} == {__file__}


@pytest.mark.parametrize("value", [None, math.nan, b"good"])
def test_what_is_no_text_is_named(model, value):
    calls = [model.predict, model.explain, model.get_sentence_vector]
    if not isinstance(value, bytes):  # as in fastText, a word may be bytes
        calls.append(model.get_word_vector)
    for call in calls:
        with pytest.raises(InputError, match="Expected a text"):
            call(value)
    assert value not in model


def test_lists_can_be_scored(model):
    assert model.test((TEXTS, LABELS)) == model.test([TEXTS, LABELS]) == (20, 1.0, 1.0)
    with pytest.raises(InputError, match="path, or a pair"):
        model.test(["__label__up good", "__label__down bad"])


@pytest.mark.parametrize("loss", ["ns", "hs"])
def test_text_with_only_rare_words_names_the_setting(tmp_path, loss):
    (path := tmp_path / "rare.txt").write_text("".join(f"word{n}\n" for n in range(20)))
    with pytest.raises(InputError, match=r"occurs 5 times.*minCount"):
        fasttext.train_unsupervised(path, loss=loss, bucket=100)


def test_a_resumed_run_says_where_its_settings_come_from(model):
    decisions = fasttext.train(TEXTS, LABELS, resume=model).recipe.decisions
    assert "old model" in decisions[0].why


def test_a_word_vector_is_the_callers_own_and_follows_new_weights(six):
    model = fasttext.train_supervised(six, dim=4)
    expected = model.get_input_matrix()[model.get_word_id("w1")]
    for _ in range(3):
        vector = model["w1"]
        assert vector.tolist() == expected.tolist()
        vector += 1
    model.set_matrices(2 * model.get_input_matrix(), model.get_output_matrix())
    assert model["w1"].tolist() == (2 * expected).tolist()


@pytest.mark.parametrize("word", ["a\0é", "日本" * 40])
def test_subwords_of_odd_words(six, word):
    model = fasttext.train_supervised(six, minn=1, maxn=5, bucket=99, epoch=0)
    texts, rows = model.get_subwords(word)
    assert texts == reference.subwords(word, 1, 5)
    assert rows.tolist() == [len(model.words) + reference.fnv(t.encode()) % 99 for t in texts]


def test_texts_are_not_taken_for_paths_because_one_names_a_folder():
    assert source_of([*TEXTS, "."]) is None
    assert source_of([__file__, "mistyped.txt"]).paths == [__file__, "mistyped.txt"]


def test_a_list_of_texts_that_needs_no_labels_has_no_skipped_rows():
    assert read((TEXTS, None), "__label__", labelled=False).origin.all_notices() == []
    assert "20 with no label" in read((TEXTS, None), "__label__").origin.all_notices()[0]
