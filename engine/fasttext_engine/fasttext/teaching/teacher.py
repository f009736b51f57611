"""The teacher: kernel ridge regression on a sentence encoder's vectors.

N = lines, L = labels, H = the vectors' width.
"""

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.fasttext.vectors import unit_rows
from fasttext_engine.text.corpus import LineLists
from fasttext_engine.text.token_table import starts_of

RIDGE = 0.05
NEIGHBOURS = 10
MOST_COMPARED = 1500  # labelled lines that the two kinds of features are compared on
LINES_AT_ONCE = 500
FURTHER_LABEL_SCORE = 0.5


class Teacher:
    """Labels any of its lines, from the labels of any others."""

    def __init__(self, vectors: Floats, threads: int = 0) -> None:
        """`vectors` is (N, H), with rows of length 1."""
        # Where the labels are topics, a line's nearest neighbours say more than the line alone.
        self._candidates = (vectors, unit_rows(vectors + _mean_of_neighbours(vectors, threads)))

    def label(self, known: Ints, gold: LineLists, unknown: Ints, n_labels: int) -> LineLists:
        """Return the labels of the lines `unknown`, given the `gold` labels of `known`."""
        targets = np.zeros((len(known), n_labels), np.float32)
        targets[gold.owners, gold.values] = 1
        some = np.random.default_rng(0).permutation(len(known))[:MOST_COMPARED]
        features = max(
            self._candidates, key=lambda each: _leave_one_out(each[known[some]], targets[some])
        )
        learned, mean = features[known], targets.mean(axis=0)
        weights = np.linalg.solve(_ridged_kernel(learned), targets - mean)
        is_multi_label, chosen = len(gold.values) > len(gold), []
        for start in range(0, len(unknown), LINES_AT_ONCE):
            lines = unknown[start : start + LINES_AT_ONCE]
            scores = _kernel(features[lines], learned) @ weights + mean
            is_chosen = is_multi_label & (scores > FURTHER_LABEL_SCORE)
            is_chosen[np.arange(len(lines)), scores.argmax(axis=1)] = True
            chosen.append(is_chosen)
        is_label = np.concatenate(chosen)
        return LineLists(starts_of(is_label.sum(axis=1)), np.nonzero(is_label)[1])


def _mean_of_neighbours(vectors: Floats, threads: int) -> Floats:
    count = min(NEIGHBOURS + 1, len(vectors))  # a line is nearest to itself

    def of_some(start: int) -> Floats:
        own = vectors[start : start + LINES_AT_ONCE]
        nearest = np.argpartition(own @ vectors.T, -count, axis=1)[:, -count:]
        return (vectors[nearest].sum(axis=1) - own) / NEIGHBOURS

    return np.concatenate(map_in_order(of_some, range(0, len(vectors), LINES_AT_ONCE), threads))


def _kernel(rows: Floats, columns: Floats) -> Floats:
    """The Gaussian kernel, of vectors whose length is 1."""
    products = rows @ columns.T
    products -= 1
    return np.exp(products, out=products)


def _ridged_kernel(features: Floats) -> Floats:
    kernel = _kernel(features, features)
    kernel[np.diag_indices_from(kernel)] += RIDGE
    return kernel


def _leave_one_out(features: Floats, targets: Floats) -> float:
    """Return how many lines are labelled rightly from all the others, in closed form."""
    inverse = np.linalg.inv(_ridged_kernel(features))
    scores = targets - inverse @ (targets - targets.mean(axis=0)) / np.diag(inverse)[:, None]
    return float(targets[np.arange(len(targets)), scores.argmax(axis=1)].sum())
