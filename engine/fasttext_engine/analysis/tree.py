"""A model's Huffman tree, and how a text goes through it.

Nodes are numbered as in `fasttext.huffman`. L = leaves, M = 2L - 1 nodes.
"""

import heapq
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, pairwise

import numpy as np

from fasttext_engine.analysis.contributions import (
    NOT_FINITE,
    contributions_along,
    spelled_words,
    traced,
    word_totals,
)
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.text.encoding import decode


@dataclass(frozen=True, slots=True)
class Push:
    word: str
    logit: float  # toward bit 1; a node's pushes add up to its logit


@dataclass(frozen=True, slots=True)
class TreeStep:
    node: int
    bit: int
    probability: float | None  # of the branch taken; None if the labels' do not add up to 1
    taken: int  # the nodes that the two branches lead to
    other: int
    pushes: tuple[Push, ...]  # in the text's order; only hs decides at nodes


@dataclass(frozen=True, slots=True)
class Visit:
    """One step of the search for the k best labels."""

    node: int
    probability: float  # of the path so far, which no label below can exceed
    outcome: str  # "opened", "kept" or "pruned"
    bar: float  # what it had to reach: the threshold, or the k-th best so far
    best: tuple[int, ...]  # the leaves kept after this step, best first


class LabelTree:
    """The tree that a model's counts imply. The leaves of a word-vector model are its words."""

    def __init__(self, model: FastTextModel) -> None:
        self.model, self.tree, leaf_counts = model, model.tree, model.target_counts
        self.n_leaves, self.root = len(leaf_counts), len(self.tree.parents) - 1
        measures = np.zeros((5, self.root + 1), np.int64)
        self.counts, self.sizes, self.depths, self.most_frequent, self._leaves_to_left = measures
        self.counts[: self.n_leaves], self.sizes[: self.n_leaves] = leaf_counts, 1
        self.most_frequent[: self.n_leaves] = np.arange(self.n_leaves)  # of each node's leaves
        _measure(self.tree.children, *measures)
        self._left_to_right = np.argsort(self._leaves_to_left[: self.n_leaves])
        shares = leaf_counts / max(leaf_counts.sum(), 1)
        self.mean_code_length = float(shares @ self.depths[: self.n_leaves])
        self.entropy = abs(float(shares[shares > 0] @ np.log2(shares[shares > 0])))
        self.deepest = int(self.depths.max())

    def is_leaf(self, node: int) -> bool:
        return node < self.n_leaves

    def children(self, node: int) -> list[int]:
        """Return the nodes that bits 0 and 1 lead to, or none for a leaf."""
        return [] if self.is_leaf(node) else self.tree.children[node - self.n_leaves].tolist()

    def lineage(self, node: int) -> list[int]:
        """Return the nodes from the root down to `node`."""
        return [*(self.n_leaves + merge for merge, _ in self.tree.path(node)), node]

    def token(self, leaf: int) -> str:
        """Return a leaf's word, or its label with the prefix."""
        dictionary = self.model.dictionary
        first = dictionary.n_words if self.model.settings.supervised else 0
        return decode(dictionary.table.token(first + leaf))

    def name(self, leaf: int) -> str:
        return self.model.label_names[leaf] if self.model.settings.supervised else self.token(leaf)

    def find(self, name: str) -> int:
        if self.model.settings.supervised:
            return self.model.find_label(name)
        if (leaf := self.model.dictionary.word_id(name)) < 0:
            raise InputError(f"The model has no word {name}.")
        return leaf

    def codes(self) -> list[str]:
        """Return every leaf's code."""
        codes = [""] * (self.root + 1)
        for node, (left, right) in zip(count(self.root, -1), self.tree.children[::-1].tolist()):
            codes[left], codes[right] = codes[node] + "0", codes[node] + "1"
        return codes[: self.n_leaves]

    def leaves(self, node: int) -> Ints:
        return self._left_to_right[self._leaves_to_left[node] :][: self.sizes[node]]

    def frequent_leaves(self, node: int, most: int) -> list[int]:
        found: list[int] = []
        waiting = [(0, node)]
        while waiting and len(found) < most:
            node = heapq.heappop(waiting)[1]
            if self.is_leaf(node):
                found.append(node)
            for child in self.children(node):
                heapq.heappush(waiting, (self.most_frequent[child], child))
        return found

    def queue(self, merges: int, most: int) -> list[int]:
        """Return the lightest nodes that wait once `merges` are done, in the order of taking."""
        taken = self.tree.children[merges:].ravel()
        return taken[taken < self.n_leaves + merges][:most].tolist() or [self.root]


@kernel
def _measure(
    children: Ints,
    counts: Ints,
    sizes: Ints,
    depths: Ints,
    most_frequent: Ints,
    leaves_to_left: Ints,
) -> None:
    n_leaves = len(counts) - len(children)
    for merge in range(len(children)):
        left, right, node = children[merge, 0], children[merge, 1], n_leaves + merge
        counts[node], sizes[node] = counts[left] + counts[right], sizes[left] + sizes[right]
        most_frequent[node] = min(most_frequent[left], most_frequent[right])
    for merge in range(len(children) - 1, -1, -1):
        left, right, node = children[merge, 0], children[merge, 1], n_leaves + merge
        depths[left] = depths[right] = depths[node] + 1
        leaves_to_left[left] = leaves_to_left[node]
        leaves_to_left[right] = leaves_to_left[node] + sizes[left]


@kernel
def _pass_down(children: Ints, logits: Floats, reach: Floats) -> None:
    """Fill in each node's log probability from the root's."""
    for merge in range(len(children) - 1, -1, -1):
        above = reach[len(children) + 1 + merge]
        reach[children[merge, 0]] = above - np.logaddexp(0, logits[merge])
        reach[children[merge, 1]] = above - np.logaddexp(0, -logits[merge])


@kernel
def _pass_up(children: Ints, reach: Floats) -> None:
    """Fill in each node's log probability from the leaves'."""
    for merge in range(len(children)):
        left, right = reach[children[merge, 0]], reach[children[merge, 1]]
        reach[len(children) + 1 + merge] = np.logaddexp(left, right)


class Descent:
    """One text's probability at every node.

    Only hs decides at the nodes. Under softmax a node has the sum of its labels' probabilities.
    Under ova and ns, whose labels do not share one total, only the leaves have any.
    """

    def __init__(self, predictor: Predictor, tree: LabelTree, text: str) -> None:
        model = predictor.model
        self.tree, self._trace, self._loss = tree, traced(predictor, text), model.settings.loss
        self._output = predictor.output[:, : model.settings.dim]
        logits = (self._output @ self._trace.hidden).astype(np.float64)
        if not np.isfinite(logits).all():
            raise InputError(NOT_FINITE)
        self._reach = np.zeros(tree.root + 1)  # logarithms
        ranked = predictor.rank(self._trace.hidden[None], -1 if self._loss in ("ova", "ns") else 1)
        self.winner = int(ranked.ids[0, 0])
        if self._loss == "hs":
            _pass_down(tree.tree.children, logits, self._reach)
        elif self._loss == "softmax":
            self._reach[: tree.n_leaves] = logits
            _pass_up(tree.tree.children, self._reach)
            self._reach -= self._reach[-1]
        else:
            self._reach[:] = np.nan
            self._reach[ranked.ids[0]] = np.log(ranked.probabilities[0].astype(float) + 1e-300)

    def probability(self, node: int, given: int | None = None) -> float | None:
        """Return the chance of reaching `node`, from the root or from a node above it."""
        log = self._reach[node] - (0.0 if given is None else self._reach[given])
        return None if np.isnan(log) else min(float(np.exp(log)), 1.0)

    def likeliest(self, node: int, most: int) -> list[int]:
        """Return leaves under `node`."""
        leaves = self.tree.leaves(node)
        return leaves[np.argsort(-self._reach[leaves], kind="stable")[:most]].tolist()

    @cached_property
    def _words(self) -> list[str]:
        return list(map(decode, spelled_words(self._trace)))

    def pushes(self, node: int) -> tuple[Push, ...]:
        if self._loss != "hs" or self.tree.is_leaf(node):
            return ()
        trace, row = self._trace, self._output[node - self.tree.n_leaves]
        totals = word_totals(trace, contributions_along(self.tree.model, trace, row))
        return tuple(map(Push, self._words, totals.tolist()))

    def search(self, k: int = 1, threshold: float = 0.0) -> list[Visit]:
        """Replay prediction's search: depth first, the likelier branch first."""
        if self._loss in ("ova", "ns"):
            return []
        visits: list[Visit] = []
        best: list[int] = []
        waiting, chances = [self.tree.root], np.exp(self._reach)
        while waiting:
            node = waiting.pop()
            bar = max(threshold, float(chances[best[-1]]) if len(best) == k else 0.0)
            if chances[node] < bar:
                outcome = "pruned"
            elif self.tree.is_leaf(node):
                best = sorted([*best, node], key=lambda leaf: (chances[leaf], leaf))[::-1][:k]
                outcome = "kept"
            else:
                waiting += sorted(self.tree.children(node), key=lambda at: -self._reach[at])[::-1]
                outcome = "opened"
            visits.append(Visit(node, float(chances[node]), outcome, bar, tuple(best)))
        return visits


def path_to(tree: LabelTree, leaf: int, descent: Descent | None = None) -> tuple[TreeStep, ...]:
    """Return the decisions on the way to a leaf, root first."""
    steps = []
    for node, taken in pairwise(tree.lineage(leaf)):
        bit = tree.children(node).index(taken)
        step = TreeStep(
            node=node,
            bit=bit,
            probability=descent.probability(taken, node) if descent else None,
            taken=taken,
            other=tree.children(node)[1 - bit],
            pushes=descent.pushes(node) if descent else (),
        )
        steps.append(step)
    return tuple(steps)


@dataclass(frozen=True, slots=True, repr=False)
class HuffmanPath:
    label: str  # with its prefix; of word vectors, a word
    probability: float | None  # None without a text
    path: tuple[TreeStep, ...]
    leaf: int
    tree: LabelTree = field(compare=False)
    descent: Descent | None = field(compare=False)  # None without a text

    @classmethod
    def to(cls, tree: LabelTree, leaf: int, descent: Descent | None = None) -> "HuffmanPath":
        return cls(
            label=tree.token(leaf),
            probability=descent.probability(leaf) if descent else None,
            path=path_to(tree, leaf, descent),
            leaf=leaf,
            tree=tree,
            descent=descent,
        )

    @property
    def code(self) -> str:
        return "".join(str(step.bit) for step in self.path)

    def __repr__(self) -> str:
        probability = "" if self.probability is None else f", probability {self.probability:.3f}"
        return f"<HuffmanPath to {self.label:.60}: code {self.code}{probability}>"
