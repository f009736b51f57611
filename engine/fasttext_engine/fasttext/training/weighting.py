"""The feature weights of the `scaled` optimizer.

It learns as SGD would on weighted counts with each line scaled to length 1, as a linear SVM does
on TF-IDF. Rows hold their feature's weight already multiplied in, so a weight shows only as its
row's learning rate. A line's length only scales its logits, so fastText's plain mean of the same
rows ranks the labels in the same order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.fasttext.training.examples import Data, Worker
from fasttext_engine.fasttext.training.step import Weights
from fasttext_engine.fasttext.training.supervised import collect_features
from fasttext_engine.text.corpus import LineLists

# What is counted for each row. A line with several labels counts once for each.
# A weighted line counts as that many lines.
COUNTS = np.dtype(
    [
        ("in_line", np.int32),  # occurrences in the current line
        ("in_label", np.float64),  # lines of the current label
        ("lines", np.float64),
        ("occurrences", np.float32),
        ("damped", np.float32),  # Σ (1 + ln tf) over lines
        ("squared", np.float32),  # Σ tf²
        ("by_label", np.float32),  # Σ (c + p) ln(c / p + 1) over labels, for c lines and prior p
    ]
)
WORD, SUBWORD, WORD_NGRAM = range(3)
# The root mean square length of each kind's part of a line. Without subwords, words must do more.
KIND_LENGTHS = (1.0, 0.8, 1.0)
KIND_LENGTHS_WITHOUT_SUBWORDS = (1.0, 0.0, 0.6)
LEAST_DIVERGENCE = 0.03
DIVERGENCE_POWER = 0.45
IDF_POWER = 0.2
NAIVE_BAYES_GAIN = 0.13


class Weighting:
    """The weights that some lines and their labels give. No other line has a say in them."""

    def __init__(
        self,
        data: Data,
        weights: Weights,
        worker: Worker,
        lines: Ints,
        labels: LineLists,
        line_weights: Floats,  # of `lines`, with a mean of 1
    ) -> None:
        """Set each row's rate in `weights`, and each line's divisor in `data`."""
        self._parts = data._replace(coins=data.coins[:0]), weights, worker  # with no dropout
        by_label = np.argsort(labels.values, kind="stable")
        self._lines = lines[labels.owners[by_label]].astype(np.int32)
        self._line_weights = line_weights[labels.owners[by_label]].astype(np.float32)
        self._label_ends = np.cumsum(np.bincount(labels.values))
        counts = self._count(columns=np.zeros(0, np.int64), gain=0.0)
        kinds = np.full(len(counts), WORD_NGRAM, np.int8)
        kinds[data.lexicon.rows], kinds[: data.hashing.n_words] = SUBWORD, WORD
        # Lines are divided by about their number of features, so logits are near the mean's.
        features = counts["occurrences"].sum(dtype=np.float64) / len(self._lines)
        weights.input_rates[:] = (features * _row_weights(counts, kinds, len(self._lines))) ** 2
        _measure_lines(*self._parts, lines.astype(np.int32), counts)

    def add_naive_bayes(self, columns: Ints) -> None:
        """Add a little of each feature's log-count ratios, to the column that each label has.

        SGD learns only from the lines that it finds hard. This adds what the easy ones say.
        """
        self._count(columns, NAIVE_BAYES_GAIN)

    def _count(self, columns: Ints, gain: float) -> NDArray[Any]:
        n_rows = len(self._parts[1].input_rates)
        counts, room = np.zeros(n_rows, COUNTS), np.empty(n_rows + 1, np.int32)
        lines = self._lines, self._line_weights, self._label_ends
        _count_by_label(*self._parts, *lines, counts, room, columns, gain)
        return counts


def _row_weights(counts: NDArray[Any], kinds: Ints, n_lines: int) -> Floats:
    """Return weights under which a line's mean squared length is 1."""
    lines = counts["lines"].astype(np.float32) + 1
    # The KL divergence from the labels' prior to their smoothed shares among the feature's lines.
    divergence = np.maximum(counts["by_label"] / lines - np.log(lines), 0)
    # fastText cannot damp repeats within a line, so damp the features that tend to repeat.
    burstiness = np.maximum(counts["occurrences"], 1) / np.maximum(counts["damped"], 1)
    idf = np.log((n_lines + 1) / lines) + 1
    row_weights = (divergence + LEAST_DIVERGENCE) ** DIVERGENCE_POWER * idf**IDF_POWER / burstiness
    energy = np.bincount(kinds, counts["squared"] * row_weights**2, minlength=3) / n_lines
    lengths = KIND_LENGTHS if energy[SUBWORD] else KIND_LENGTHS_WITHOUT_SUBWORDS
    shares = np.square(lengths) * (energy > 0)
    scales = np.sqrt(shares / shares.sum() / np.maximum(energy, 1e-30))
    return row_weights * scales[kinds]


@kernel
def _count_by_label(
    data: Data,
    weights: Weights,
    worker: Worker,
    lines: Ints,  # label by label
    line_weights: Floats,
    label_ends: Ints,
    counts: NDArray[Any],
    label_rows: Ints,  # room for the distinct rows of one label's lines
    columns: Ints,  # of the input, for each label; empty to leave the input alone
    gain: float,
) -> None:
    example, first = worker.examples[0], 0
    for label, last in enumerate(label_ends):
        n_label_rows, label_weight = 0, 0.0
        for n in range(first, last):
            line, line_weight = lines[n], line_weights[n]
            label_weight += line_weight
            start, stop = data.starts[line], data.starts[line + 1]
            rows = example.rows[
                : collect_features(data, worker, weights, example, start, stop, 0)[0]
            ]
            for row in rows:
                counts[row].in_line += 1
            for row in rows:
                count = counts[row]
                tf = np.float32(count.in_line)
                if tf > 0:
                    label_rows[n_label_rows] = row
                    n_label_rows += count.in_label == 0
                    count.in_line, count.in_label = 0, count.in_label + line_weight
                    count.occurrences += line_weight * tf
                    count.damped += line_weight * (1 + np.log(tf) if tf > 1 else 1.0)
                    count.squared += line_weight * tf * tf
        prior = label_weight / len(lines)
        for row in label_rows[:n_label_rows]:
            count = counts[row]
            ratio = np.log(count.in_label / prior + 1)
            count.by_label += (count.in_label + prior) * ratio
            if len(columns):
                weight = np.sqrt(weights.input_rates[row])
                weights.input[row, columns[label]] += gain * weight * ratio
            count.lines, count.in_label = count.lines + count.in_label, 0
        first = last


@kernel
def _measure_lines(
    data: Data, weights: Weights, worker: Worker, lines: Ints, counts: NDArray[Any]
) -> None:
    example = worker.examples[0]
    for line in lines:
        start, stop = data.starts[line], data.starts[line + 1]
        rows = example.rows[: collect_features(data, worker, weights, example, start, stop, 0)[0]]
        squared = 0.0
        for row in rows:  # tf² is 1 + 3 + 5 + ...
            squared += (2 * counts[row].in_line + 1) * weights.input_rates[row]
            counts[row].in_line += 1
        for row in rows:
            counts[row].in_line = 0
        data.divisors[line] = np.sqrt(squared)
