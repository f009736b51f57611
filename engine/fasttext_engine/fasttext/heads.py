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
from fasttext_engine.fasttext.settings import LOSSES, Settings

SOFTMAX, HS, NS, OVA = (LOSSES.index(name) for name in ("softmax", "hs", "ns", "ova"))
LEAST_LIKELIHOOD = 1e-7  # what float32 can tell from 0 next to 1
TINY = 1e-30
NEGATIVES_AHEAD = 48
NEIGHBOURS = 64
TARGETS_A_THREAD = 1000  # the fewest that are worth dividing among threads


class Head(NamedTuple):
    kind: int
    n_targets: int
    neg: int
    most_targets: int  # under ns, skipgram takes all of a word's neighbours in one step
    each_alone: bool  # under softmax, all of a line's labels are targets, and they do not compete
    parents: Ints  # the tree's, for hs
    negatives: Ints  # for ns: targets in random order, each as often as √count says

    @classmethod
    def build(cls, settings: Settings, counts: Ints) -> "Head":
        kind, nothing = LOSSES.index(settings.loss), np.zeros(0, np.int32)
        parents = Tree.build(counts).parents if kind == HS else nothing
        negatives = _draws(counts, settings.seed) if kind == NS else nothing
        each_alone = settings.multi_label == "each"
        most_targets = 2 * settings.ws if kind == NS and settings.model == "skipgram" else 1
        return cls(kind, len(counts), settings.neg, most_targets, each_alone, parents, negatives)

    def for_threads(self, threads: int) -> list["Head"]:
        """Give each thread its own share of the targets to draw, so that none writes another's.

        Lines reach threads at random, so a word still meets each negative as often as it should.
        """
        if self.kind != NS or threads == 1:
            return [self] * threads
        draws, random = self.negatives, np.random.default_rng(0)
        slots = np.bincount(draws)
        if self.n_targets < TARGETS_A_THREAD * threads or slots.max() * 8 * threads > len(draws):
            parts = [np.roll(draws, len(draws) * thread // threads) for thread in range(threads)]
        else:
            # Neighbouring rows go together, so that each thread touches fewer memory pages.
            lots = random.random(self.n_targets // NEIGHBOURS + 1).repeat(NEIGHBOURS)
            targets = np.argsort(lots[: self.n_targets], kind="stable").astype(np.int32)
            parts = np.array_split(np.repeat(targets, slots[targets]), threads)
            for part in parts:
                random.shuffle(part)
        return [self._replace(negatives=part) for part in parts]

    def most_rows(self) -> int:
        return (self.neg + 1) * self.most_targets if self.kind == NS else self.n_targets


def _draws(counts: Ints, seed: int) -> Ints:
    shares = np.sqrt(np.maximum(counts, 1))
    slots = np.ceil(shares * max(1 << 16, 32 * len(counts)) / shares.sum()).astype(np.int64)
    draws = np.repeat(np.arange(len(counts), dtype=np.int32), slots)
    np.random.default_rng(seed).shuffle(draws)
    return draws


class Choice(NamedTuple):
    """Buffers for one step."""

    rows: Ints  # (C,) output rows
    errors: Floats  # (C,) first what is wanted of each row, then that less its probability
    probabilities: Floats  # (C,)
    drawn: Ints  # (1,) the one label that softmax was given
    next_negative: Ints  # (1,) a position in `Head.negatives`

    @classmethod
    def for_head(cls, head: Head, dtype: DTypeLike) -> "Choice":
        room = head.most_rows() + 2 * LANES
        floats = aligned_zeros(room, dtype), aligned_zeros(room, dtype)
        return cls(
            aligned_zeros(room, np.int32), *floats, *(aligned_zeros(1, np.int64) for _ in range(2))
        )


@inlined
def choose_rows(
    head: Head, output: Floats, targets: Ints, n_gold: int, choice: Choice, random: State
) -> int:
    """Set the rows of this step and the probability wanted of each; return how many."""
    rows, wanted = choice.rows, choice.errors
    target, count = targets[next_below(random, n_gold) if n_gold > 1 else 0], 0
    if head.kind in (SOFTMAX, OVA):
        for row in range(head.n_targets):
            rows[row] = row
        fill(wanted, head.n_targets, 0.0)
        if head.kind == SOFTMAX and not head.each_alone:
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
    at, last = choice.next_negative[0], len(head.negatives) - 1
    for n in range(n_gold if head.most_targets > 1 else 1):
        target = targets[n] if head.most_targets > 1 else target
        rows[count], wanted[count] = target, 1
        count, stop = count + 1, count + 1 + head.neg
        while count < stop:
            at = at + 1 if at < last else 0
            if head.negatives[at] != target:
                rows[count], wanted[count] = head.negatives[at], 0
                count += 1
    choice.next_negative[0] = at
    return count


@inlined
def find_errors(
    head: Head,
    output: Floats,
    hidden: Floats,
    targets: Ints,
    n_gold: int,
    choice: Choice,
    count: int,
) -> float:
    """Turn what is wanted of each chosen row into its error, and return the loss."""
    errors, probabilities = choice.errors, choice.probabilities
    dots(output, choice.rows, count, hidden, probabilities)
    if head.kind == SOFTMAX:
        softmax(probabilities, count)
        loss = _softmax_loss(head.each_alone, targets, n_gold, choice, count)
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
def _softmax_loss(
    each_alone: bool, targets: Ints, n_gold: int, choice: Choice, count: int
) -> float:
    """Return -ln p of the drawn label, or its mean over the gold labels.

    With `each_alone`, each p is from a softmax over that label and the wrong ones only, and the
    probabilities become the means over those softmaxes.
    """
    wanted, probabilities, loss = choice.errors, choice.probabilities, 0.0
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
