"""The four heads in training. Each chooses output rows and what it wants of them.

L = targets (labels, or words), D = padded width, C = most rows chosen in a step.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.random import State, next_below
from fasttext_engine.compute.rows import dots, fill, sigmoid, softmax
from fasttext_engine.compute.simd import load, store
from fasttext_engine.fasttext.huffman import Tree
from fasttext_engine.fasttext.negatives import draw_negative, negative_tables
from fasttext_engine.fasttext.settings import LOSSES, Settings

SOFTMAX, HS, NS, OVA = (LOSSES.index(name) for name in ("softmax", "hs", "ns", "ova"))
LEAST_LIKELIHOOD = 1e-7  # what float32 can tell from 0 next to 1
TINY = 1e-30
STEP_ROWS = 32  # that skipgram takes at once under ns; they stay in the first cache


class Head(NamedTuple):
    kind: int
    n_targets: int
    neg: int
    takes_all: bool  # of a step's targets, none competing with another; or else it draws one
    parents: Ints  # the tree's, for hs
    negatives: Ints  # a table, for ns

    def most_rows(self) -> int:
        return max(self.neg + 1, STEP_ROWS) if self.kind == NS else self.n_targets


def heads_for(settings: Settings, counts: Ints, threads: int) -> list[Head]:
    """Return a head for each thread. They differ only in their negatives."""
    kind, nothing = LOSSES.index(settings.loss), np.zeros(0, np.int32)
    parents = Tree.build(counts).parents if kind == HS else nothing
    tables = negative_tables(counts, settings.seed, threads) if kind == NS else [nothing] * threads
    takes_all = {
        SOFTMAX: settings.supervised and settings.multi_label == "each",
        NS: settings.model == "skipgram",
        HS: False,
        OVA: True,
    }[kind]
    return [Head(kind, len(counts), settings.neg, takes_all, parents, table) for table in tables]


class Choice(NamedTuple):
    """Buffers for one step."""

    rows: Ints  # (C,) output rows
    errors: Floats  # (C,) first what is wanted of each row, then that less its probability
    probabilities: Floats  # (C,)
    drawn: Ints  # (1,) the one label that softmax was given
    turn: Ints  # (1,) in the table of negatives

    @classmethod
    def for_head(cls, head: Head, dtype: DTypeLike) -> "Choice":
        room = head.most_rows() + 2 * LANES
        floats = aligned_zeros(room, dtype), aligned_zeros(room, dtype)
        return cls(
            aligned_zeros(room, np.int32), *floats, *(aligned_zeros(1, np.int64) for _ in range(2))
        )


@inlined
def choose_rows(head: Head, targets: Ints, choice: Choice, random: State) -> int:
    """Set the rows of this step and the probability wanted of each; return how many."""
    rows, wanted, n_gold = choice.rows, choice.errors, len(targets)
    is_drawn = n_gold > 1 and not head.takes_all
    target, count = targets[next_below(random, n_gold) if is_drawn else 0], 0
    if head.kind in (SOFTMAX, OVA):
        for row in range(head.n_targets):
            rows[row] = row
        fill(wanted, head.n_targets, 0.0)
        if not head.takes_all:
            wanted[target], choice.drawn[0] = 1, target
        else:
            for n in range(n_gold):
                wanted[targets[n]] = 1 if head.kind == OVA else wanted[targets[n]] + 1 / n_gold
        return head.n_targets
    if head.kind == HS:
        link = head.parents[target]
        while link >= 0:
            rows[count], wanted[count] = link >> 1, link & 1
            link, count = head.parents[head.n_targets + (link >> 1)], count + 1
        return count
    turn = choice.turn[0]
    for n in range(n_gold if head.takes_all else 1):
        target = targets[n] if head.takes_all else target
        rows[count], wanted[count] = target, 1
        count, stop = count + 1, count + 1 + head.neg
        while count < stop:
            negative, turn = draw_negative(head.negatives, turn)
            if negative != target:
                rows[count], wanted[count] = negative, 0
                count += 1
    choice.turn[0] = turn
    return count


@inlined
def find_errors(
    head: Head, output: Floats, hidden: Floats, targets: Ints, choice: Choice, count: int
) -> float:
    """Turn what is wanted of each chosen row into its error, and return the loss."""
    errors, probabilities = choice.errors, choice.probabilities
    dots(output, choice.rows, count, hidden, probabilities)
    if head.kind == SOFTMAX:
        softmax(probabilities, count)
        loss = _softmax_loss(head.takes_all, targets, choice, count)
    else:
        sigmoid(probabilities, count)
        loss, likelihood = 0.0, 1.0  # a product, since a logarithm for each row would be slow
        for n in range(count):
            likelihood *= 1 + LEAST_LIKELIHOOD - abs(errors[n] - probabilities[n])
            if likelihood < 1e-290:
                loss, likelihood = loss - np.log(likelihood), 1.0
        loss -= np.log(likelihood)
    for start in range(0, count, LANES):
        store(errors, start, load(errors, start) - load(probabilities, start))
    return loss


@inlined
def _softmax_loss(each_alone: bool, targets: Ints, choice: Choice, count: int) -> float:
    """Return -ln p of the drawn label, or its mean over the gold labels.

    With `each_alone`, each p is from a softmax over that label and the wrong ones only, and the
    probabilities become the means over those softmaxes.
    """
    wanted, probabilities, n_gold, loss = choice.errors, choice.probabilities, len(targets), 0.0
    if not (each_alone and n_gold > 1):
        return -np.log(
            np.float32(probabilities[targets[0] if each_alone else choice.drawn[0]] + TINY)
        )
    wrong, spread = TINY, 0.0
    for row in range(count):
        wrong += 0.0 if wanted[row] else probabilities[row]
    for n in range(n_gold):
        right = probabilities[targets[n]] + TINY
        loss, spread = loss - np.log(right / (right + wrong)), spread + 1 / (right + wrong)
    for row in range(count):
        p = probabilities[row]
        probabilities[row] = wanted[row] * p / (p + wrong) if wanted[row] else p * spread / n_gold
    return loss / n_gold
