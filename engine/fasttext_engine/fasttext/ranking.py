"""From hidden vectors to the likeliest labels: the second half of a prediction.

L = labels, N = lines, K = labels wanted for each, D = padded width.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numba import int64

from fasttext_engine.compute.arrays import LANES, Flags, Floats, Ints, aligned_zeros
from fasttext_engine.compute.best import offer, sort_best_first
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.rows import dots, softmax
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.training.heads import HS, SOFTMAX

CUTOFF_STEP = 8
LINES_AT_ONCE = 16
LABELS_AT_ONCE = 32  # their rows stay in the first cache while those lines pass


class Ranker(NamedTuple):
    kind: int
    output: Floats  # (L, D)
    children: Ints  # the tree's, for hs
    label_ids: Ints  # (L,) 0, 1, 2, ...
    values: Floats  # (16, L + 32) logits; under hs, row 0 has the probabilities of nodes to visit
    nodes: Ints  # (L + 1,) those nodes
    opened: Ints  # (16,) the rows of those being visited
    reached: Floats  # (2, 16) their probabilities, and their logits

    @classmethod
    def with_room(cls, kind: int, output: Floats, children: Ints) -> "Ranker":
        room = len(output) + 2 * LANES
        return cls(
            kind=kind,
            output=output,
            children=children,
            label_ids=np.arange(len(output), dtype=np.int32),
            values=aligned_zeros((LINES_AT_ONCE, room)),
            nodes=aligned_zeros(room, np.int32),
            opened=aligned_zeros(LANES, np.int32),
            reached=aligned_zeros((2, LANES)),
        )


def allowed_nodes(model: FastTextModel, labels: Iterable[int]) -> Flags:
    """(2L,) flag the labels that may be predicted, and under hs the nodes that lead to them."""
    n_labels = model.dictionary.n_labels
    allowed = np.zeros(2 * n_labels, bool)
    for label in labels:
        if not 0 <= label < n_labels:
            raise InputError(f"The model has no label with id {label}.")
        allowed[label] = True
        if model.settings.loss == "hs":
            allowed[[n_labels + row for row, _ in model.tree.path(label)]] = True
    if not allowed.any():
        raise InputError("Choose at least one label.")
    return allowed


@inlined
def stepped_sigmoid(logit: float) -> float:
    """fastText's table of 512 steps, which is what its users have set their thresholds by."""
    if not -8 <= logit <= 8:
        return 1.0 if logit > 8 else 0.0
    return 1 / (1 + np.exp(8 - np.floor(np.float32(logit) * 32 + 256) / 32))


@inlined
def _find_logits(ranker: Ranker, hidden: Floats) -> None:
    n_labels = len(ranker.output)
    for first in range(0, n_labels, LABELS_AT_ONCE):
        labels, count = ranker.label_ids[first:], min(LABELS_AT_ONCE, n_labels - first)
        for line in range(len(hidden)):
            dots(ranker.output, labels, count, hidden[line], ranker.values[line, first:])


@inlined
def _rank_flat(
    ranker: Ranker, allowed: Flags, logits: Floats, least: float, ids: Ints, scores: Floats
) -> int:
    """Rank by logit, since sigmoid steps and probabilities that underflow would tie."""
    n_labels, size = len(ranker.output), 0
    cutoff = np.float32(-np.inf)
    for label in range(n_labels):
        if logits[label] >= cutoff and allowed[label]:
            size = offer(ids, scores, size, label, logits[label])
            cutoff = scores[0] if size == len(ids) else cutoff
    sort_best_first(ids, scores, size)
    if ranker.kind == SOFTMAX:
        softmax(logits, n_labels)
    for rank in range(size):
        is_softmax = ranker.kind == SOFTMAX
        scores[rank] = logits[ids[rank]] if is_softmax else stepped_sigmoid(scores[rank])
        if not scores[rank] >= least:
            return rank
    return size


@inlined
def _rank_tree(
    ranker: Ranker, allowed: Flags, hidden: Floats, least: float, ids: Ints, scores: Floats
) -> int:
    """Try a high threshold first, or an unsure model has most of its tree searched."""
    cutoff, is_first = 1 / (CUTOFF_STEP * len(ids)), True
    while True:
        is_last = not cutoff > max(least, 1 / len(ranker.output))
        threshold = least if is_last else cutoff
        size = _search_tree(ranker, allowed, hidden, threshold, is_first, ids, scores)
        if is_last or size == len(ids):
            return size
        cutoff, is_first = cutoff / CUTOFF_STEP, False


@inlined
def _search_tree(
    ranker: Ranker,
    allowed: Flags,
    hidden: Floats,
    least: float,
    greedy: bool,
    ids: Ints,
    scores: Floats,
) -> int:
    """Search depth first, the likelier branch first, and skip any that cannot reach the top k.

    It opens a vector of nodes at a time; if `greedy`, one at a time until it has k labels.
    """
    nodes, probabilities, n_labels = ranker.nodes, ranker.values[0], len(ranker.output)
    opened, reached, logits = ranker.opened, ranker.reached[0], ranker.reached[1]
    nodes[0], probabilities[0], waiting, size = 2 * n_labels - 2, 1, 1, 0
    while waiting:
        count = 0
        while waiting and count < (1 if greedy and size < len(ids) else LANES):
            waiting -= 1
            node, probability = nodes[waiting], probabilities[waiting]
            if not probability >= least or (size == len(ids) and probability < scores[0]):
                continue
            if not allowed[node]:
                continue
            if node < n_labels:
                size = offer(ids, scores, size, int64(node), probability)
            else:
                opened[count], reached[count], count = node - n_labels, probability, count + 1
        dots(ranker.output, opened, count, hidden, logits)
        for n in range(count - 1, -1, -1):
            odds, bit = np.exp(-abs(logits[n])), int(logits[n] > 0)
            nodes[waiting] = ranker.children[opened[n], 1 - bit]
            nodes[waiting + 1] = ranker.children[opened[n], bit]
            likelier = reached[n] / (np.float32(1) + odds)
            probabilities[waiting] = likelier * odds
            probabilities[waiting + 1] = likelier
            waiting += 2
    sort_best_first(ids, scores, size)
    return size


@kernel
def rank_labels(
    ranker: Ranker,
    hidden: Floats,  # (N, D)
    n_features: Ints,  # (N,) a line with none gets no label
    allowed: Flags,  # see `allowed_nodes`
    threshold: float,
    ids: Ints,  # (N, K) best first, then -1
    probabilities: Floats,  # (N, K) then 0
) -> int:
    """Returns how many labels the last line got."""
    size = 0
    for line in range(len(hidden)):
        if ranker.kind != HS and line % LINES_AT_ONCE == 0:
            _find_logits(ranker, hidden[line : line + LINES_AT_ONCE])
        if n_features[line] == 0:
            size = 0
        elif ranker.kind == HS:
            size = _rank_tree(
                ranker, allowed, hidden[line], threshold, ids[line], probabilities[line]
            )
        else:
            logits = ranker.values[line % LINES_AT_ONCE]
            size = _rank_flat(ranker, allowed, logits, threshold, ids[line], probabilities[line])
        for rank in range(size, ids.shape[1]):
            ids[line, rank], probabilities[line, rank] = -1, 0
    return size
