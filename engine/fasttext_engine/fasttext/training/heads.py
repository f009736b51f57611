"""The heads in training. Each chooses output rows and what it wants of them.

L = targets (labels, or words), D = padded width, C = most rows chosen in a step.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fasttext_engine.compute.arrays import LANES, Bytes, Floats, Ints, aligned_zeros
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.random import State, next_below
from fasttext_engine.compute.rows import dots, fill, sigmoid, softmax
from fasttext_engine.compute.simd import load, store
from fasttext_engine.fasttext.huffman import Tree
from fasttext_engine.fasttext.settings import LOSSES, Settings
from fasttext_engine.fasttext.training.negatives import (
    draw_negative,
    negative_shares,
    negative_tables,
)

SOFTMAX, HS, NS, OVA = (LOSSES.index(name) for name in ("softmax", "hs", "ns", "ova"))
SAMPLED = len(LOSSES)  # a softmax over the right labels and some wrong ones
ENTMAX = SAMPLED + 1  # how the scaled optimizer trains a softmax head
MARGIN = 6.0  # in logits; entmax stops pushing once the right label leads by this much
ENTMAX_STEPS = 12  # at most; four are usual
LEAST_LIKELIHOOD = 1e-7  # what float32 can tell from 0 next to 1
TINY = 1e-30
STEP_ROWS = 32  # that skipgram takes at once under ns; they stay in the first cache


class Head(NamedTuple):
    kind: int
    n_targets: int
    neg: int  # wrong targets to draw
    takes_all: bool  # of a step's targets, none competing with another; or else it draws one
    parents: Ints  # the tree's, for hs
    negatives: Ints  # a table to draw from
    log_weights: Floats  # (L,) if SAMPLED: ln of how many wrong targets a drawn one stands for

    def usual_rows(self) -> float:
        if self.kind == HS:
            return math.log2(self.n_targets + 1)
        return self.neg + 1 if self.kind in (NS, SAMPLED) else self.n_targets


def heads_for(settings: Settings, counts: Ints, threads: int) -> list[Head]:
    """Return a head for each thread. They differ only in their negatives."""
    kind, neg, nothing = LOSSES.index(settings.loss), settings.neg, np.zeros(0, np.int32)
    takes_all = {
        SOFTMAX: settings.supervised and settings.multi_label == "each",
        NS: settings.model == "skipgram",
        HS: False,
        OVA: True,
    }[kind]
    if kind == SOFTMAX and 0 < settings.rivals < len(counts):
        kind, neg = SAMPLED, settings.rivals
    elif kind == SOFTMAX and settings.optimizer == "scaled":
        kind = ENTMAX
    parents = Tree.build(counts).parents if kind == HS else nothing
    tables: list[Ints] = [nothing] * threads
    if kind in (NS, SAMPLED):  # dividing a softmax's labels among threads costs 2 points
        tables = negative_tables(counts, settings.seed, threads, divide=kind == NS)
    log_weights: Floats = np.zeros(0, np.float32)
    if kind == SAMPLED:
        log_weights = -np.log(neg * negative_shares(counts), dtype=np.float32)
    return [Head(kind, len(counts), neg, takes_all, parents, each, log_weights) for each in tables]


class ChosenRows(NamedTuple):
    """Buffers for one step."""

    rows: Ints  # (C,) output rows
    errors: Floats  # (C,) first what is wanted of each row, then that less its probability
    probabilities: Floats  # (C,)
    logits: Floats  # (C,) a copy of them
    log_weights: Floats  # (C,) of the wrong rows that were drawn
    right: Ints  # under softmax, the places of the targets among the rows
    is_right: Bytes  # (L,) all 0 between steps
    turn: Ints  # (1,) in the table of negatives

    @classmethod
    def for_head(cls, head: Head, most_targets: int, dtype: DTypeLike) -> "ChosenRows":
        sizes = {NS: max(head.neg + 1, STEP_ROWS), SAMPLED: head.neg + most_targets}
        room = sizes.get(head.kind, head.n_targets) + 2 * LANES
        return cls(
            rows=aligned_zeros(room, np.int32),
            errors=aligned_zeros(room, dtype),
            probabilities=aligned_zeros(room, dtype),
            logits=aligned_zeros(room, dtype),
            log_weights=aligned_zeros(room, dtype),
            right=aligned_zeros(most_targets, np.int32),
            is_right=aligned_zeros(head.n_targets, np.uint8),
            turn=aligned_zeros(1, np.int64),
        )


@inlined
def choose_rows(head: Head, targets: Ints, choice: ChosenRows, random: State) -> tuple[int, int]:
    """Set the rows of this step and the probability wanted of each.

    Returns how many rows there are, and how many of the targets were taken.
    """
    first = next_below(random, len(targets)) if len(targets) > 1 and not head.takes_all else 0
    taken = targets[first : len(targets) if head.takes_all else first + 1]
    if head.kind in (SOFTMAX, ENTMAX, OVA):
        count = _choose_all(head, taken, choice)
    elif head.kind == HS:
        count = _choose_path(head, taken[0], choice)
    elif head.kind == NS:
        count = _choose_negatives(head, taken, choice)
    else:
        count = _choose_sampled(head, taken, choice)
    return count, len(taken)


@inlined
def _choose_all(head: Head, targets: Ints, choice: ChosenRows) -> int:
    wanted = choice.errors
    for row in range(head.n_targets):
        choice.rows[row] = row
    fill(wanted, head.n_targets, 0.0)
    for n in range(len(targets)):
        target = choice.right[n] = targets[n]
        wanted[target] = 1 if head.kind == OVA else wanted[target] + 1 / len(targets)
    return head.n_targets


@inlined
def _choose_path(head: Head, target: int, choice: ChosenRows) -> int:
    link, count = head.parents[target], 0
    while link >= 0:
        choice.rows[count], choice.errors[count] = link >> 1, link & 1
        link, count = head.parents[head.n_targets + (link >> 1)], count + 1
    return count


@inlined
def _choose_negatives(head: Head, targets: Ints, choice: ChosenRows) -> int:
    rows, wanted, turn, count = choice.rows, choice.errors, choice.turn[0], 0
    for target in targets:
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
def _choose_sampled(head: Head, targets: Ints, choice: ChosenRows) -> int:
    rows, turn, count = choice.rows, choice.turn[0], len(targets)
    fill(choice.errors, count + head.neg, 0.0)
    for n in range(len(targets)):
        rows[n], choice.errors[n], choice.right[n] = targets[n], 1 / len(targets), n
        choice.is_right[targets[n]] = 1
    for _ in range(head.neg):
        rival, turn = draw_negative(head.negatives, turn)
        if not choice.is_right[rival]:
            rows[count], choice.log_weights[count] = rival, head.log_weights[rival]
            count += 1
    for target in targets:
        choice.is_right[target] = 0
    choice.turn[0] = turn
    return count


@inlined
def find_errors(
    head: Head, output: Floats, hidden: Floats, choice: ChosenRows, count: int, n_taken: int
) -> float:
    """Turn what is wanted of each chosen row into its error, and return the loss.

    Under entmax the loss is still softmax's, since that is how the model will be read.
    """
    errors, probabilities = choice.errors, choice.probabilities
    dots(output, choice.rows, count, hidden, probabilities)
    if head.kind == ENTMAX:
        for n in range(count):
            choice.logits[n] = probabilities[n] * np.float32(1 / MARGIN)
    loss = loss_of_logits(head, choice, count, n_taken)
    if head.kind == ENTMAX:
        _entmax(choice.logits, count, probabilities)
    for start in range(0, count, LANES):
        store(errors, start, load(errors, start) - load(probabilities, start))
    return loss


@inlined
def loss_of_logits(head: Head, choice: ChosenRows, count: int, n_taken: int) -> float:
    """Turn the logits in `choice.probabilities` into probabilities, and return the loss."""
    wanted, probabilities = choice.errors, choice.probabilities
    if head.kind == SAMPLED:
        for n in range(n_taken, count):
            probabilities[n] += choice.log_weights[n]
    if head.kind in (SOFTMAX, SAMPLED, ENTMAX):
        softmax(probabilities, count)
        return _softmax_loss(choice.right[:n_taken], choice, count)
    sigmoid(probabilities, count)
    loss, likelihood = 0.0, 1.0  # a product, since a logarithm for each row would be slow
    for n in range(count):
        likelihood *= 1 + LEAST_LIKELIHOOD - abs(wanted[n] - probabilities[n])
        if likelihood < 1e-290:
            loss, likelihood = loss - np.log(likelihood), 1.0
    return loss - np.log(likelihood)


@inlined
def _entmax(logits: Floats, count: int, out: Floats) -> None:
    """out = max(logits - t, 0)², with the t that makes it sum to 1 (Peters et al., 2019).

    Most errors are then exactly 0, so only close rivals are pushed down, as under a hinge loss.
    """
    largest = logits[0]
    for n in range(count):
        largest = max(largest, logits[n])
    size = 0
    for n in range(count):  # t is within 1 of the largest, so only these few can matter
        out[size] = logits[n] - largest
        size += out[size] > -1
    threshold = -1.0
    for _ in range(ENTMAX_STEPS):  # Newton's method, on the root of the sum
        summed = squares = 0.0
        for n in range(size):
            above = max(out[n] - threshold, 0.0)
            summed, squares = summed + above, squares + above * above
        if not squares > 1 + 1e-6:
            break
        threshold += (squares - np.sqrt(squares)) / summed
    for n in range(count):
        out[n] = max(logits[n] - largest - threshold, 0.0) ** 2


@inlined
def _softmax_loss(targets: Ints, choice: ChosenRows, count: int) -> float:
    """Return the mean of -ln p over the targets, given as places among the rows.

    Each p is from a softmax over that target and the wrong rows only, and the probabilities
    become the means over those softmaxes.
    """
    wanted, probabilities, n_gold, loss = choice.errors, choice.probabilities, len(targets), 0.0
    if n_gold == 1:
        return -np.log(np.float32(probabilities[targets[0]] + TINY))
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
