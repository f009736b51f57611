"""Scoring a decoder on pairs, for Python, `evaluate` and the app."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.search.metrics import BLEU, CorpusScores
from fasttext_engine.search.rivals import Effect, Rival
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import Settings
from fasttext_engine.seq2seq.corpus import PairData, pairs_from
from fasttext_engine.workflows.decoder_evaluation import (
    SEARCH_FAULTS,
    DecoderReport,
    Fault,
    PairSet,
    SentenceResult,
    evaluate_in_parts,
)
from fasttext_engine.workflows.decoder_sweep import Sweep, SweepCell, sweep_in_parts

__all__ = [
    "BLEU", "SEARCH_FAULTS", "CorpusScores", "DecoderReport", "Effect", "Fault", "PairSet", "Rival",
    "SentenceResult", "Sweep", "SweepCell", "evaluate", "read_pair_set", "sweep",
]  # fmt: skip
Part = TypeVar("Part")


def read_pair_set(data: PairData | PairSet) -> PairSet:
    """Read a file of pairs, or (source, reference) tuples, once for several evaluations."""
    if isinstance(data, PairSet):
        return data
    notices: list[str] = []
    return PairSet(pairs_from(data, "the test data", notices), notices)


def evaluate(
    scorer: Scorer,
    data: PairData | PairSet,
    settings: Settings | None = None,
    *,
    threads: int | None = None,
    monitor: Monitor | None = None,
    on_part: Callable[[DecoderReport], object] | None = None,
) -> DecoderReport:
    """Decode each source, score the outputs and diagnose them. `on_part` gets reports so far."""
    pairs, settings = read_pair_set(data), settings or scorer.defaults
    return _last(evaluate_in_parts(scorer, pairs, settings, threads, monitor or Monitor()), on_part)


def sweep(
    scorer: Scorer,
    data: PairData | PairSet,
    settings: Settings | None = None,
    *,
    threads: int | None = None,
    monitor: Monitor | None = None,
    on_part: Callable[[Sweep], object] | None = None,
) -> Sweep:
    """Score a grid of widths and length penalties. `on_part` gets the cells so far."""
    pairs, settings = read_pair_set(data), settings or scorer.defaults
    return _last(sweep_in_parts(scorer, pairs, settings, threads, monitor or Monitor()), on_part)


def _last(parts: Iterator[Part], on_part: Callable[[Part], object] | None) -> Part:
    for part in parts:
        if on_part:
            on_part(part)
    return part
