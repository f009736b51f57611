"""Threads that race for the same rows must learn vectors as good as one thread's."""

import numpy as np
import pytest

from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.fasttext.vectors import WordVectors
from fasttext_engine.text.reading import corpus_of

TOPICS, WORDS = 50, 100  # enough words for threads to divide the negatives among them


@pytest.fixture(scope="module")
def topics():
    """Return each topic's words, and lines that draw most of their words from one topic."""
    random = np.random.default_rng(0)
    letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (TOPICS * WORDS, 7))
    words = np.array(["".join(word) for word in letters]).reshape(TOPICS, WORDS)
    shape, chances = (20_000, 12), 1 / np.arange(3, WORDS + 3)
    own = random.integers(TOPICS, size=(shape[0], 1))
    topic = np.where(random.random(shape) < 0.7, own, random.integers(TOPICS, size=shape))
    lines = words[topic, random.choice(WORDS, shape, p=chances / chances.sum())]
    return words, corpus_of(["".join(" ".join(line) + "\n" for line in lines).encode()], "lines")


def purity(words, corpus, settings, threads):
    """Return the share of words whose nearest neighbour is of their own topic. Chance is 2%."""
    trainer = Trainer(corpus, settings, threads=threads)
    trainer.run()
    vectors = WordVectors(Predictor(trainer.model)).of_words(words[:, ::3].ravel().tolist())
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1)
    topic = np.arange(TOPICS).repeat(len(vectors) // TOPICS)
    return (topic[nearest] == topic).mean()


@pytest.mark.parametrize("loss", ["ns", "hs"])
@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
def test_several_threads_learn_as_well_as_one(mode, loss, topics):
    changes = {"dim": 32, "epoch": 8, "lr": 0.1, "min_count": 1, "minn": 5, "t": 1e-2}
    settings = Settings.defaults(mode).with_changes(loss=loss, bucket=200_000, **changes)
    alone, together = (purity(*topics, settings, threads) for threads in (1, 4))
    assert alone > 0.9 and together > alone - 0.05
