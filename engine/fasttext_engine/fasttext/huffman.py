"""The Huffman tree of hierarchical softmax, built exactly as fastText builds it.

With L leaves, nodes 0..L-1 are the leaves and node L + m is the m-th merge, which uses output
row m. The last node is the root.
"""

from typing import NamedTuple

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import kernel


class Tree(NamedTuple):
    children: Ints  # (L - 1, 2) of each merge, by bit
    parents: Ints  # (2L - 1,) twice the merge that took the node, plus its bit; -1 for the root

    @classmethod
    def build(cls, counts: Ints) -> "Tree":
        """`counts` must descend for the code to be optimal; any order gives a valid tree."""
        merges = max(len(counts) - 1, 0)
        tree = cls(np.zeros((merges, 2), np.int32), np.full(len(counts) + merges, -1, np.int32))
        _merge(np.concatenate([counts, np.zeros(merges, np.int64)]), tree.children, tree.parents)
        return tree

    @property
    def n_leaves(self) -> int:
        return len(self.parents) - len(self.children)

    def path(self, node: int) -> list[tuple[int, int]]:
        """Return the output row and the bit of each decision on the way to `node`, root first."""
        steps = []
        while self.parents[node] >= 0:
            steps.append(divmod(int(self.parents[node]), 2))
            node = self.n_leaves + steps[-1][0]
        return steps[::-1]

    def code(self, node: int) -> str:
        return "".join(str(bit) for _, bit in self.path(node))


@kernel
def _merge(counts: Ints, children: Ints, parents: Ints) -> None:
    """Take from two queues: leaves from the last one back, and merges from the oldest on."""
    n_leaves = len(parents) - len(children)
    leaf, waiting = n_leaves - 1, n_leaves
    for merge in range(len(children)):
        node = n_leaves + merge
        for bit in range(2):
            if leaf >= 0 and (waiting == node or counts[leaf] < counts[waiting]):
                taken, leaf = leaf, leaf - 1
            else:
                taken, waiting = waiting, waiting + 1
            children[merge, bit], parents[taken] = taken, 2 * merge + bit
            counts[node] += counts[taken]
