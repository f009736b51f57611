"""A very long line is embedded in windows, which must change nothing but the memory used."""

import tracemalloc

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.fasttext import long_lines, predictor
from made_data import labelled_lines

SETTINGS = {"dim": 16, "bucket": 2000, "wordNgrams": 3, "minn": 2, "maxn": 4, "lr": 0.5}
WORDS = " ".join(labelled_lines(400, seed=2, vocabulary=90))  # with labels and unknown words
LINES = [WORDS, "日本語w1" * 3000, "__label__l1 " * 2000 + WORDS + " \t" * 2000, "w1 w2"]


@pytest.mark.parametrize("pooling", ["mean", "weighted", "self-attention", "pruned"])
def test_windows_give_the_vector_of_the_whole_line(six, monkeypatch, pooling):
    if pooling == "pruned":
        model = fasttext.train_supervised(six, **SETTINGS).quantized(cutoff=300)
    else:
        model = fasttext.train_supervised(six, pooling=pooling, **SETTINGS)
    whole = [predictor.Predictor(model.core).trace(line).hidden for line in LINES]
    monkeypatch.setattr(predictor, "MOST_ROOM", predictor.FIRST_ROOM)
    monkeypatch.setattr(long_lines, "WINDOW_BYTES", 500)
    monkeypatch.setattr(long_lines, "ROWS_AT_ONCE", 1000)
    windowed = predictor.Predictor(model.core)
    in_a_block = windowed.embed(["\n".join([*LINES, ""]).encode()])
    for line, expected, row in zip(LINES, whole, in_a_block, strict=True):
        np.testing.assert_allclose(row, expected, atol=3e-4 * np.abs(expected).max())
        np.testing.assert_array_equal(windowed.embed_one(line), row)


def test_a_long_line_takes_little_more_memory_than_its_text(six):
    model = fasttext.train_supervised(six, **SETTINGS)
    line = "w1 w22 unknown " * 400_000
    expected = model.predict(line[:1_500_000])
    tracemalloc.start()
    try:
        labels, probabilities = model.predict(line)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 * len(line)
    assert labels == expected[0] and probabilities == pytest.approx(expected[1], abs=1e-4)
