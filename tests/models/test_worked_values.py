"""Values observed in fastText 0.9.3."""

import heapq

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.fasttext.formats.vec_format import format_rows
from fasttext_engine.fasttext.huffman import Tree
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.token_table import TokenTable


def model_with(logits=(0,) * 5, **settings):
    """One word, </s>, whose vector is 1; labels A to E, counted 5, 4, 2, 1 and 1."""
    settings = Settings(dim=1, **{"bucket": 0} | settings)
    table = TokenTable.of([b"</s>", *(b"__label__%c" % letter for letter in b"ABCDE")])
    dictionary = Dictionary(table, np.array([13, 5, 4, 2, 1, 1]), 1, 26)
    matrix = np.ones((1 + settings.bucket, 1), np.float32)
    return fasttext.Model(FastTextModel(settings, dictionary, matrix, np.float32(logits)[:, None]))


def letters(prediction):
    return "".join(label[-1] for label in prediction[0])


def test_hashes():
    table = TokenTable.of([word.encode() for word in ("a", "é", "the", "cat", "</s>")])
    assert table.hashes.tolist() == [3826002220, 1023043777, 3020861980, 108289031, 3617362777]
    model = model_with(bucket=2_000_000)
    assert [model.get_subword_id(text) - 1 for text in "aé"] == [2220, 1043777]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("cat", {"<ca": 916747, "<cat": 1988973, "cat": 289031, "cat>": 1127995, "at>": 351106}),
        ("été", {"<ét": 1908133, "<été": 59617, "été": 187927, "été>": 196363, "té>": 1291535}),
        ("日本", {"<日本": 758587, "<日本>": 1313759, "日本>": 196157}),
    ],
)
def test_character_ngrams(word, expected):
    texts, rows = model_with(minn=3, maxn=4, bucket=2_000_000).get_subwords(word)
    assert list(zip(texts, rows - 1, strict=True)) == list(expected.items())


def test_word_ngrams():
    features = model_with(word_ngrams=3, bucket=2_000_000).explain("the cat").features
    buckets = {feature.text: feature.row - 1 for feature in features}
    assert buckets == {"</s>": -1, "the cat": 284411, "the cat </s>": 1352850, "cat </s>": 144982}


def test_huffman_codes():
    tree = Tree.build(np.array([5, 4, 2, 1, 1]))
    assert [tree.code(leaf) for leaf in range(5)] == ["0", "11", "101", "1001", "1000"]
    assert [row for row, _ in tree.path(3)] == [3, 2, 1, 0]


@pytest.mark.parametrize("seed", range(10))
def test_huffman_cost_equals_that_of_a_heap(seed):
    counts = np.sort(np.random.default_rng(seed).zipf(1.5, 1 + 7 * seed))[::-1]
    tree, heap, cost = Tree.build(counts), sorted(counts), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged)
        cost += merged
    assert sum(count * len(tree.code(leaf)) for leaf, count in enumerate(counts)) == cost


@pytest.mark.parametrize(
    ("loss", "logits", "expected"),
    [
        ("hs", (0,) * 5, [0.50001, 0.25001, 0.1250075, 0.062505, 0.062505]),
        ("ova", (9, 8, 0.03, -0.001, -9), [1.00001, 0.9996747, 0.50001, 0.4921981, 0.00001]),
        ("ns", (9, 8, 0.03, -0.001, -9), [1.00001, 0.9996747, 0.50001, 0.4921981, 0.00001]),
        (
            "softmax",
            (9, 8, 0.03, -0.001, -9),
            [0.7309348, 0.2689022, 1.029503e-4, 1.001131e-4, 1.001113e-5],
        ),
    ],
)
def test_probabilities(loss, logits, expected):
    labels, probabilities = model_with(logits, loss=loss).predict("", k=-1)
    assert letters([labels]).startswith("ABC")
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1.1e-5)


def test_a_tie_goes_to_the_highest_label():
    assert [letters(model_with().predict("", k)) for k in (1, 3, 5)] == ["E", "EDC", "EDCBA"]


def test_a_threshold_keeps_what_equals_it():
    model = model_with(loss="ova")
    assert [len(model.predict("", -1, least)[0]) for least in (0.5, 0.500005)] == [5, 0]


def test_tokens():
    assert fasttext.tokenize("a\0b\r\n\ne") == ["a", "b", "</s>", "</s>", "e"]


@pytest.mark.parametrize("loss", ["softmax", "hs"])
@pytest.mark.parametrize("k", [1, 2, 4])
def test_the_best_k_are_the_first_of_them_all(loss, k):
    predictor = Predictor(model_with((0.3, -1, 2, 0.7, 0.1), loss=loss).core)
    hidden = np.linspace(-4, 4, 30, dtype=np.float32)[:, None]
    everything = predictor.rank(hidden, -1)
    np.testing.assert_allclose(everything.probabilities.sum(axis=1), 1, atol=1e-6)
    assert (np.diff(everything.probabilities) <= 0).all()
    np.testing.assert_array_equal(predictor.rank(hidden, k).ids, everything.ids[:, :k])


@pytest.mark.parametrize("digits", [5, 6])
def test_numbers_print_as_in_c(digits):
    random = np.random.default_rng(0)
    values = random.normal(size=20_000) * 10.0 ** random.integers(-12, 12, 20_000)
    edges = [0, 1, -1, 0.5, 1e-4, 9.99999e-5, 99999.5, 999999.5, 1e5, 0.125, 1e-45, 3e38, np.inf]
    values = np.float32([*values, *edges, np.nan])
    expected = " ".join(f"{value:.{digits}g}" for value in values.tolist())
    assert format_rows(values[None], digits)[0].decode().split() == expected.split()
