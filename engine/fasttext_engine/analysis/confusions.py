"""Which labels a classifier takes for which. N = scored lines."""

from itertools import chain

import numpy as np

from fasttext_engine.analysis.report import Confusion, Matrix
from fasttext_engine.compute.arrays import Flags, Ints
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.text.corpus import LineLists


class Confusions:
    """The label and the answer of each miss. A wrong answer misses each of a line's labels."""

    def __init__(self, model: FastTextModel, gold: LineLists, best: Ints, is_right: Flags) -> None:
        """`best` and `is_right` are (N,), and concern each line's first answer."""
        self._model, n_labels, owners = model, model.dictionary.n_labels, gold.owners
        self._gold_counts = np.bincount(gold.values, minlength=n_labels)
        self._hit_counts = np.bincount(best[is_right], minlength=n_labels)
        is_missed = ~is_right[owners] & (best[owners] >= 0)
        keys = np.sort((owners * n_labels + gold.values)[is_missed])
        distinct = keys[np.diff(keys, prepend=-1) > 0]  # a line may repeat a label
        lines, self._labels = np.divmod(distinct, n_labels)
        self._answers = best[lines]

    def commonest(self, most: int | None, label: str | None = None) -> tuple[Confusion, ...]:
        """Return the commonest pairs of a label and a wrong answer: of all labels, or of one."""
        labels, answers, names = self._labels, self._answers, self._model.label_names
        if label is not None:
            chosen = labels == self._model.find_label(label)
            labels, answers = labels[chosen], answers[chosen]
        pairs, counts = np.unique(labels * np.int64(len(names)) + answers, return_counts=True)
        labels, answers = np.divmod(pairs, len(names))
        shares = counts / self._gold_counts[labels]
        return tuple(
            Confusion(names[labels[at]], names[answers[at]], int(counts[at]), float(shares[at]))
            for at in np.lexsort((-shares, -counts))[:most]
        )

    def matrix(self, most: int) -> Matrix:
        """Count lines by label and by answer: for every label, or for the `most` most confused."""
        names = self._model.label_names
        chosen = np.arange(len(names))
        if len(names) > most:
            pairs = ((each.label, each.predicted) for each in self.commonest(most * most))
            worst = list(dict.fromkeys([*chain.from_iterable(pairs), *names[:most]]))[:most]
            chosen = np.array([self._model.find_label(name) for name in worst])
        places = np.full(len(names), len(chosen))  # the rest fall into a spare row and column
        places[chosen] = np.arange(len(chosen))
        counts = np.diag([*self._hit_counts[chosen], 0])
        np.add.at(counts, (places[self._labels], places[self._answers]), 1)
        return Matrix(tuple(names[label] for label in chosen), counts[:-1, :-1])
