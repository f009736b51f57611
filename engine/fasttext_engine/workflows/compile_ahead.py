"""Compiles the largest kernels of a classifier's training, by running them on an empty model.

Run by `compute.second_compiler`. The model is put together by hand, because laying one out from a
corpus takes the small kernels that the first process is compiling meanwhile.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import LANES
from fasttext_engine.compute.cache import kernel_name
from fasttext_engine.compute.random import new_state
from fasttext_engine.compute.second_compiler import second_compiler
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.ranking import rank_labels
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.heads import ChosenRows, heads_for
from fasttext_engine.fasttext.training.initial import Layout
from fasttext_engine.fasttext.training.lexicon import ENTRY, Lexicon
from fasttext_engine.fasttext.training.supervised import learn_labels
from fasttext_engine.fasttext.training.thread_group import ThreadGroup
from fasttext_engine.fasttext.training.workers import Division
from fasttext_engine.text.corpus import LineLists
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.token_table import TokenTable, empty_slots
from fasttext_engine.workflows.calibration import sum_losses

KERNELS: tuple[Callable[..., Any], ...] = (learn_labels, rank_labels, sum_losses)


def plan_compiling() -> None:
    second_compiler.plan(__name__, map(kernel_name, KERNELS))


def run_kernels() -> Iterator[Callable[..., Any]]:
    """Yield each of KERNELS once it has run."""
    settings = Settings(optimizer="scaled", dim=LANES)
    none, counts = np.zeros(0, np.int32), np.ones(2, np.int64)
    table = TokenTable(b"ab", np.arange(3), np.zeros(2, np.uint32), empty_slots(2))
    dictionary = Dictionary(table, counts, n_words=1, n_tokens=2)
    layout = Layout(settings, dictionary, none, Lexicon(np.zeros(0, ENTRY), none), parent=None)
    division = Division(
        threads=1,
        cached_types=none,
        most_age=0,
        slots=0,
        own_rows=range(0),
        most_word_rows=0,
        most_words=0,
        most_features=0,
        gap=0,
    )
    heads, lines = heads_for(settings, counts[1:], threads=1), LineLists(counts[:1], none)
    group = ThreadGroup(lines, layout, division, heads, 0.0, np.zeros(0), np.float32)
    group.learn(none, 0.0, 0.0, parts=1)
    yield learn_labels
    predictor, hidden = Predictor(group.model), np.zeros((0, LANES), np.float32)
    predictor.rank(hidden)
    yield rank_labels
    chosen, scales = ChosenRows.for_head(heads[0], 1, np.float32), np.zeros(0)
    sum_losses(
        heads[0], predictor.output, hidden, counts, none, scales, chosen, new_state(0), scales
    )
    yield sum_losses


if __name__ == "__main__":
    for compiled in run_kernels():
        print(kernel_name(compiled), flush=True)
