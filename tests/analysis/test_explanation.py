"""Explanations against predictions, and their edits and evidence against brute force."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest

import fasttext_engine
from fasttext_engine.analysis import corpus_index
from fasttext_engine.analysis.corpus_index import CorpusIndex
from fasttext_engine.analysis.edits import find_edits
from fasttext_engine.analysis.explanation import explain
from fasttext_engine.analysis.neighbours import Neighbours
from fasttext_engine.api.data import read
from fasttext_engine.text.blocks import text_blocks
from inspected import SAMPLE, corpus_from, sample, sample_model, trained

LINES = [line.split() for line in SAMPLE.read_text("utf-8").splitlines()]
WORDS = [[word for word in line if not word.startswith("__label__")] for line in LINES]
SHORT = [" ".join(words) for words in WORDS if 3 <= len(set(words)) <= 7][::25]


def chances(predictor, text):
    ids, probabilities = predictor.predict_one(text, -1, 0.0)
    return dict(
        zip((predictor.model.dictionary.labels[i] for i in ids), probabilities, strict=True)
    )


def answer(predictor, words):
    return next(iter(chances(predictor, " ".join(words))))


@pytest.mark.parametrize("pooling", ["mean", "weighted", "self-attention"])
@pytest.mark.parametrize("loss", ["softmax", "hs", "ova", "ns"])
def test_words_and_features_sum_to_the_margin_that_prediction_gives(loss, pooling):
    predictor = sample_model(loss=loss, pooling=pooling)
    for text in [*SHORT[:6], "", "my my 包裹还没到 parcel " * 40]:
        found = explain(predictor, text)
        rows = [found.contribution_of(places) for places in found.distinct_words()]
        for parts in (rows, [each.contribution for each in found.features]):
            assert found.baseline + sum(parts) == pytest.approx(found.margin, abs=1e-4)
        p = chances(predictor, text)
        if found.versus is None:  # fastText's sigmoid has steps
            assert 1 / (1 + math.exp(-found.margin)) == pytest.approx(p[found.label], abs=0.01)
        elif p.get(found.versus, 0) > 0.01:
            assert found.margin == pytest.approx(
                math.log(p[found.label] / p[found.versus]), abs=0.01
            )


def test_the_attention_matrix_is_the_softmax_of_the_units_products():
    predictor = sample_model(loss="softmax", pooling="self-attention")
    trace, links = predictor.trace(SHORT[0]), explain(predictor, SHORT[0]).attention
    rows = np.split(predictor.model.vectors(trace.rows), trace.unit_ends[:-1])
    units = np.array([each.mean(axis=0) for each in rows], np.float64)
    expected = np.exp(units @ units.T - (units @ units.T).max(axis=1, keepdims=True))
    np.testing.assert_allclose(links.matrix, expected / expected.sum(axis=1)[:, None], atol=1e-4)
    assert links.words.tolist() == list(range(len(SHORT[0].split()) + 1))


def test_in_unspaced_text_the_telling_character_gets_the_credit():
    rng = random.Random(0)

    def line(label, sign):
        letters = [*rng.choices("天地人山水火木金土日", k=7), sign]
        return f"__label__{label} {''.join(rng.sample(letters, 8))}"

    lines = (line(*each) for each in [("good", "好"), ("bad", "坏")] * 200)
    found = explain(trained(corpus_from(*lines)), "山水火好木金")
    letters = found.letters({0})[0]
    assert np.argmax(letters) == 3 and sum(letters) == pytest.approx(found.words[0].contribution)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_edits_are_what_predicting_again_gives_and_small_flips_are_the_smallest(loss):
    predictor, flipped = sample_model(loss=loss, pooling="mean"), 0
    for text in SHORT:
        found, words = explain(predictor, text), text.split()
        edits, distinct = find_edits(predictor, found), set(words)
        assert len(edits.removals) == len(distinct)
        for edit in filter(None, (*edits.removals, edits.flip_by_removing, edits.flip_by_adding)):
            gone = {words[at] for at in edit.removed}
            assert edit.text.split() == [*(w for w in words if w not in gone), *edit.added]
            p = chances(predictor, edit.text)
            assert edit.answer == next(iter(p))
            assert edit.label_probability == pytest.approx(p.get(found.label, 0), abs=1e-4)
        subsets = (
            gone
            for size in range(1, min(len(distinct), 5))
            for gone in itertools.combinations(distinct, size)
            if answer(predictor, [w for w in words if w not in gone]) != found.label
        )
        if smallest := next(subsets, None):
            flipped += 1
            assert len({words[at] for at in edits.flip_by_removing.removed}) == len(smallest)
            assert edits.flip_by_removing.answer != found.label
    assert flipped > 5


def test_why_not_looks_for_the_edit_that_makes_that_label_win():
    predictor = sample_model()
    edits = find_edits(predictor, explain(predictor, "where is it", "discount"))
    assert edits.goal == answer(predictor, edits.flip_by_adding.text.split()) == "__label__discount"


def holds(words, text, kind):
    if kind == "subword":
        return any(text in f"<{word}>" for word in words)
    return f" {text} " in f" {' '.join(words)} </s> "


def test_the_index_agrees_with_reading_every_line():
    predictor, rng = sample_model(), random.Random(0)
    index = CorpusIndex(predictor.model, sample())
    features = [
        each for text in [*SHORT, "zzzz 包裹 s>"] for each in explain(predictor, text).features
    ]
    for each in [*rng.sample(features, 60), *features[-12:]]:
        lines = [n for n, words in enumerate(WORDS) if holds(words, each.text, each.kind)]
        labels = Counter(word for n in lines for word in LINES[n] if word.startswith("__label__"))
        usage = index.usage(each.text, each.kind)
        assert usage.lines.tolist() == lines and dict(usage.labels) == labels, each
        assert [count for _, count in usage.labels] == sorted(labels.values(), reverse=True)


def test_the_index_reads_as_the_model_does_and_samples_a_huge_corpus(monkeypatch):
    corpus = corpus_from(*["__label__a Hello, THERE", "hello __label__b there"] * 50, "")
    model = trained(corpus, normalize=True).model
    assert len(CorpusIndex(model, corpus).usage("hello").lines) == 100
    assert CorpusIndex(model, corpus).usage("hello there").labels == (("__label__b", 50),)
    monkeypatch.setattr(corpus_index, "MOST_TOKENS", 150)
    usage = CorpusIndex(model, corpus).usage("hello there")
    assert usage.searched == 34 and usage.lines.tolist() == list(range(3, 100, 6))


def test_neighbours_are_the_lines_with_the_nearest_hidden_vectors():
    predictor, texts = sample_model(), [" ".join(words) for words in WORDS]
    hidden = predictor.embed(text_blocks(texts)).astype(np.float64)
    hidden /= np.linalg.norm(hidden, axis=1)[:, None]
    found = Neighbours(predictor, sample()).nearest(texts[7], 3)
    assert [each.line - 1 for each in found] == np.argsort(-hidden @ hidden[7])[:3].tolist()
    assert [each.same for each in found] == [True, False, False]
    others = Neighbours(predictor, sample(), leave_out=np.array([7])).nearest(texts[7], 2)
    assert [each.line for each in others] == [each.line for each in found[1:]]


def test_a_words_features_are_those_that_cover_it():
    found = explain(sample_model(word_ngrams=3), "my parcel is late , late " * 100)
    every = list(found.features)
    assert every[-1] == found.features[-1] and len(every) == len(found.features) > 5000
    for places in ({0}, {3, 5}, {len(found.words) - 1}, set()):
        covers = [f for f in every if places & set(range(f.first_word, f.first_word + f.n_words))]
        assert list(found.features.touching(places)) == covers


@pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
def test_counts_and_similar_lines_leave_out_unlabelled_rows_and_edits_one_words_spellings():
    texts = ["Expect rain", "expect rain!", "EXPECT it", "expect? yes", "sunny day", "sunny now"]
    data = [*texts * 5, "sunny expect"], [*"aaaabb" * 5, None]
    model = fasttext_engine.train(*data)
    corpus = read(data, "__label__")
    assert model.inspector.index(corpus, None).tally("sunny").lines == 10
    assert all(
        near.labels for near in model.inspector.neighbours(corpus, None).nearest("sunny", 31)
    )
    explained = (model.explain(text) for text in ("sunny", "day", "sunny day", "now day sunny"))
    edits = [model.inspector.edits(each, None).flip_by_adding for each in explained]
    added = [[word.lower().strip("?!") for word in edit.added] for edit in edits if edit]
    assert max(map(len, added)) > 1 and all(len(set(words)) == len(words) for words in added)
