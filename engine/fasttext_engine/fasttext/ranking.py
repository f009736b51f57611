"""From hidden vectors to the likeliest labels: the second half of a prediction.

L = labels, N = lines, K = labels wanted for each, D = padded width.
"""

from typing import NamedTuple

import numpy as np

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros
from fasttext_engine.compute.best import offer, sort_best_first, take_worst
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.random import State
from fasttext_engine.compute.rows import dot, dots, softmax
from fasttext_engine.fasttext.heads import HS, SOFTMAX, Choice, Head, choose_rows, find_errors


class Ranker(NamedTuple):
    kind: int
    output: Floats  # (L, D)
    children: Ints  # the tree's, for hs
    label_ids: Ints  # (L,) 0, 1, 2, ...
    values: Floats  # (L + 32,) logits, or under hs the probabilities of nodes still to visit
    nodes: Ints  # (L + 1,) those nodes

    @classmethod
    def with_room(cls, kind: int, output: Floats, children: Ints) -> "Ranker":
        ids, room = np.arange(len(output), dtype=np.int32), len(output) + 2 * LANES
        return cls(kind, output, children, ids, aligned_zeros(room), aligned_zeros(room, np.int32))


@inlined
def stepped_sigmoid(logit: float) -> float:
    """fastText's table of 512 steps, which is what its users have set their thresholds by."""
    if not -8 <= logit <= 8:
        return 1.0 if logit > 8 else 0.0
    return 1 / (1 + np.exp(8 - np.floor(np.float32(logit) * 32 + 256) / 32))


@inlined
def _rank_flat(ranker: Ranker, hidden: Floats, least: float, ids: Ints, scores: Floats) -> int:
    values, n_labels, size = ranker.values, len(ranker.output), 0
    dots(ranker.output, ranker.label_ids, n_labels, hidden, values)
    if ranker.kind == SOFTMAX:
        softmax(values, n_labels)
    bar = np.float32(-np.inf)
    for label in range(n_labels):
        if values[label] >= bar:  # ova and ns rank by logit, since the steps would tie
            size = offer(ids, scores, size, label, values[label])
            bar = scores[0] if size == len(ids) else bar
    sort_best_first(ids, scores, size)
    for rank in range(size):
        if ranker.kind != SOFTMAX:
            scores[rank] = stepped_sigmoid(scores[rank])
        if scores[rank] < least:
            return rank
    return size


@inlined
def _rank_tree(ranker: Ranker, hidden: Floats, least: float, ids: Ints, scores: Floats) -> int:
    """Always open the likeliest node, so that labels come in order and no work is wasted.

    The heap gives its worst first, so nodes and probabilities wait in it negated.
    """
    nodes, chances, n_labels = ranker.nodes, ranker.values, len(ranker.output)
    node, chance, waiting, size = 2 * n_labels - 2, np.float32(1), 0, 0
    while chance >= least:
        if node < n_labels:
            ids[size], scores[size], size = node, chance, size + 1
            if size == len(ids) or waiting == 0:
                break
        else:
            logit = dot(ranker.output[node - n_labels], hidden)
            odds, bit = np.exp(-abs(logit)), int(logit > 0)
            children, chance = ranker.children[node - n_labels], np.float32(chance / (1 + odds))
            waiting = offer(nodes, chances, waiting, -children[1 - bit], -float(chance * odds))
            node = children[bit]
            if chance > -chances[0]:  # as it mostly is, which spares the heap
                continue
            waiting = offer(nodes, chances, waiting, -children[bit], -float(chance))
        best = take_worst(nodes, chances, waiting)
        node, chance, waiting = -best[0], np.float32(-best[1]), waiting - 1
    return size


@kernel
def rank_labels(
    ranker: Ranker,
    hidden: Floats,  # (N, D)
    n_features: Ints,  # (N,) a line with none gets no label
    threshold: float,
    ids: Ints,  # (N, K) best first, then -1
    probabilities: Floats,  # (N, K) then 0
) -> int:
    """Returns how many labels the last line got."""
    size = 0
    for line in range(len(hidden)):
        if n_features[line] == 0:
            size = 0
        elif ranker.kind == HS:
            size = _rank_tree(ranker, hidden[line], threshold, ids[line], probabilities[line])
        else:
            size = _rank_flat(ranker, hidden[line], threshold, ids[line], probabilities[line])
        for rank in range(size, ids.shape[1]):
            ids[line, rank], probabilities[line, rank] = -1, 0
    return size


@kernel
def sum_losses(
    head: Head,
    output: Floats,
    hidden: Floats,
    gold_starts: Ints,
    gold: Ints,
    choice: Choice,
    random: State,
) -> float:
    """Add up the loss that training would see. Every line needs a gold label."""
    summed = 0.0
    for line in range(len(hidden)):
        targets = gold[gold_starts[line] : gold_starts[line + 1]]
        count, n_taken = choose_rows(head, targets, choice, random)
        summed += find_errors(head, output, hidden[line], choice, count, n_taken)
    return summed
