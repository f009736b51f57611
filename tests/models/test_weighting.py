"""The scaled optimizer's kernels, against their definitions in NumPy."""

import numpy as np
import pytest

import reference
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training import weighting
from fasttext_engine.fasttext.training.heads import MARGIN
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.text.reading import corpus_of

RATE = 1e-7


def made_lines(labels):
    random = np.random.default_rng(0)
    gold = random.zipf(1.5, 200) % labels
    words = (random.zipf(1.5, (200, 7)) + gold[:, None]) % 30
    return [
        f"__label__{g} " + " ".join(f"w{n}" for n in row)
        for g, row in zip(gold, words, strict=True)
    ]


def prepared(labels=5, **changes):
    """Return a trainer, each line's count of each row, and each line's label."""
    lines = made_lines(labels)
    settings = Settings(optimizer="scaled", dim=labels, normalize=True, word_ngrams=2, bucket=500)
    corpus = corpus_of(["\n".join(lines).encode()], "lines")
    trainer = Trainer(corpus, settings.with_changes(**changes), dtype=np.float64)
    model, size = trainer.model, len(trainer.thread_group.weights.input)
    rows = [np.concatenate(reference.units(model, line)) for line in lines]
    counts = np.array([np.bincount(each, minlength=size) for each in rows])
    return trainer, counts, np.array([model.find_label(line.split()[0]) for line in lines])


def entmax(logits):
    low, high = logits.max() - 1, logits.max()
    for _ in range(60):
        middle = (low + high) / 2
        is_over = (np.maximum(logits - middle, 0) ** 2).sum() > 1
        low, high = (middle, high) if is_over else (low, middle)
    return np.maximum(logits - low, 0) ** 2


def test_a_weight_follows_its_features_divergence_rarity_and_bursts():
    trainer, counts, gold = prepared()
    rates = trainer.thread_group.weights.input_rates
    words = np.flatnonzero(counts.any(axis=0)[: trainer.model.dictionary.n_words])
    counts, prior = counts[:, words], np.bincount(gold) / len(gold)
    lines = np.eye(len(prior))[gold].T @ (counts > 0)
    shares = (lines + prior[:, None]) / (lines.sum(axis=0) + 1)
    divergence = (shares * np.log(shares / prior[:, None])).sum(axis=0)
    idf = np.log((len(gold) + 1) / (lines.sum(axis=0) + 1)) + 1
    damping = ((counts > 0) + np.log(np.maximum(counts, 1))).sum(axis=0) / counts.sum(axis=0)
    expected = (divergence + weighting.LEAST_DIVERGENCE) ** weighting.DIVERGENCE_POWER
    ratios = np.sqrt(rates[words]) / (expected * idf**weighting.IDF_POWER * damping)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-3)


@pytest.mark.parametrize("pooling", ["mean", "weighted"])
@pytest.mark.parametrize("spread", [0.0, 3.0, 30.0])
@pytest.mark.parametrize("labels", [2, 19])
def test_a_step_is_entmaxs_gradient_on_a_weighted_line_of_length_one(labels, spread, pooling):
    trainer, counts, gold = prepared(labels, pooling=pooling)
    group, output = trainer.thread_group, trainer.model.output_vectors().copy()
    group.weights = group.weights._replace(negligible=np.float32(0))
    matrix, weights = group.weights.input[:, :labels], np.sqrt(group.weights.input_rates)
    matrix[:] = np.random.default_rng(1).normal(0, spread, matrix.shape)
    for line in range(5):
        before = matrix.copy()
        group.learn(np.array([line], np.int32), RATE, RATE, 1)
        unit = counts[line] * weights / np.linalg.norm(counts[line] * weights)
        logits = output @ (counts[line] @ before) / np.linalg.norm(counts[line] * weights)
        errors = np.eye(len(output))[gold[line]] - entmax(logits / MARGIN)
        expected = np.outer(weights * unit, errors @ output)
        np.testing.assert_allclose((matrix - before) / RATE, expected, atol=2e-3)
    np.testing.assert_array_equal(trainer.model.output_vectors(), output)


def test_a_run_ends_by_adding_each_labels_log_count_ratios():
    trainer, counts, gold = prepared(lr=0.0)
    trainer.run()
    lines = (counts > 0).T @ np.eye(5)[gold]
    ratios = np.log(lines / (np.bincount(gold) / len(gold)) + 1)
    weights = trainer.thread_group.weights
    expected = weighting.NAIVE_BAYES_GAIN * np.sqrt(weights.input_rates)[:, None] * ratios
    np.testing.assert_allclose(weights.input @ weights.output[:5].T, expected, atol=1e-6)
