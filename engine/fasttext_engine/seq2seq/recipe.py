"""Choosing the settings that a user left open, from the data's statistics."""

import dataclasses
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from fasttext_engine.compute.threads import usable_cores
from fasttext_engine.errors import InputError, counted
from fasttext_engine.search.metrics import ALPHABET
from fasttext_engine.seq2seq.architecture import Architecture, initial_weights
from fasttext_engine.seq2seq.corpus import PairCorpus, Side
from fasttext_engine.seq2seq.model import Seq2SeqModel
from fasttext_engine.seq2seq.options import FIELDS, Options
from fasttext_engine.seq2seq.tokens import Vocabulary

# Budgets are counted in arithmetic, not read from a clock, so that a file always gets one recipe.
CORE_SPEED = 60e9  # floating-point operations a second
DEFAULT_WORK = 10 * 60 * 2 * CORE_SPEED  # ten minutes of two cores
WORK_PER_THREAD = 2.5e8  # of one batch; with less, threads mostly wait for each other
SMALL_DATA = 200_000  # tokens
LONG_SOURCE = 40  # tokens
LARGE_VOCABULARY = 1000
ARCHITECTURE = {field.name for field in dataclasses.fields(Architecture)}


@dataclass(frozen=True, slots=True)
class Plan:
    """How to train. The run ends after `epochs` or `minutes`, whichever comes first."""

    architecture: Architecture
    epochs: float
    minutes: float | None
    optimizer: str
    lr: float
    batch: int
    dropout: float
    draws: int
    threads: int
    seed: int
    reason: str

    @property
    def training(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__ if name in FIELDS}

    @property
    def settings(self) -> dict[str, Any]:
        """Every choice, by name."""
        return dataclasses.asdict(self.architecture) | self.training

    @property
    def summary(self) -> str:
        design = self.architecture
        length = counted(self.minutes, "minute") if self.minutes else counted(self.epochs, "epoch")
        return (
            f"{design.source_tokens}s to {design.target_tokens}s, {design.cell.upper()} "
            f"{design.hidden}, dim {design.dim}, {length}"
        )


def _overlap(sources: Side, targets: Side) -> float:
    """Return the share of the targets' distinct tokens that sources use too."""
    return sum(token in sources.counts for token in targets.counts) / len(targets.counts)


def _is_small(corpus: PairCorpus) -> bool:
    return len(corpus.sources.tokens) + len(corpus.targets.tokens) < SMALL_DATA


def _mean_lengths(corpus: PairCorpus) -> tuple[float, float]:
    sources, targets = corpus.sources.lengths, corpus.targets.lengths
    return float(sources[corpus.usable].mean()), float(targets[corpus.usable].mean())


def _vocabulary(counts: Counter[str], corpus: PairCorpus, options: Options) -> Vocabulary:
    # Rare tokens become <unk>, which is how the model learns to copy a word that it lacks.
    if len(corpus) < 500:
        rare = 1
    elif len(counts) < 10_000:
        rare = 2
    else:
        rare = 3
    return Vocabulary.commonest(counts, options.min_count or rare, options.vocabulary or 16_000)


def new_model(corpus: PairCorpus, units: tuple[str, str], options: Options) -> Seq2SeqModel:
    sources, targets = corpus.sources, corpus.targets
    small, (source_length, target_length) = _is_small(corpus), _mean_lengths(corpus)
    chosen: dict[str, Any] = {
        "source_tokens": units[0],
        "target_tokens": units[1],
        "pace": round(source_length / target_length, 3),
        "shared_embeddings": units == ("word", "word") and _overlap(sources, targets) > 0.6,
        "dim": 64 if small or len(targets.counts) < LARGE_VOCABULARY else 128,
        "hidden": 128 if small or source_length > LONG_SOURCE else 224,
        "layers": 1 if small or source_length > LONG_SOURCE else 2,
    }
    given = {name: value for name, value in options.given().items() if name in ARCHITECTURE}
    design = Architecture(**(chosen | given))
    if design.shared_embeddings:
        source = target = _vocabulary(sources.counts + targets.counts, corpus, options)
    else:
        source, target = (_vocabulary(side.counts, corpus, options) for side in (sources, targets))
    weights = initial_weights(design, len(source), len(target), options.seed or 0)
    return Seq2SeqModel(design, source, target, weights, int(targets.lengths[corpus.usable].max()))


def resumed_options(model: Seq2SeqModel, options: Options) -> Options:
    """Check that `options` keep the architecture, and add those of its unfinished run."""
    design = model.architecture
    units = design.source_tokens if design.source_tokens == design.target_tokens else None
    fixed = dataclasses.asdict(design) | {"tokens": units, "vocabulary": None, "min_count": None}
    given = options.given()
    for name, value in given.items():
        if fixed.get(name, value) != value:
            raise InputError(f"A resumed model keeps its {name.replace('_', '-')}. Leave that out.")
    if model.unfinished is None or options.epochs or options.minutes:
        return options
    return dataclasses.replace(model.unfinished.options, **given)


def _work_per_pair(model: Seq2SeqModel, corpus: PairCorpus) -> float:
    """Estimate the arithmetic of one pair, forward and backward."""
    source_length, target_length = _mean_lengths(corpus)
    target_length += 1
    work = 100 * source_length * target_length * model.architecture.dim  # attention
    for name, weight in model.weights.items():
        if name != "source_embeddings":
            length = source_length if name.startswith("encoder") else target_length
            work += (3 if name == "embeddings" else 6) * weight.size * length
    return work


def _default_batch(pairs: int, small: bool, long: bool) -> int:
    if small or long:
        return 32
    return 64 if pairs < 50_000 else 256


def _default_epochs(pairs: int, batch: int, work: float, fewest: int, is_timed: bool) -> int:
    """Every run gets 300 to 700 updates, if it can afford them. `work` is that of one pair."""
    enough = max(fewest, math.ceil(min(300 + pairs, 700) / math.ceil(pairs / batch)))
    if is_timed:
        return max(enough, 100)  # so that the clock ends the run
    affordable = max(1, round(DEFAULT_WORK / (work * pairs)))
    return min(enough, affordable)


def make_plan(model: Seq2SeqModel, corpus: PairCorpus, options: Options) -> Plan:
    pairs, work = len(corpus), _work_per_pair(model, corpus)
    small, long = _is_small(corpus), _mean_lengths(corpus)[0] > LONG_SOURCE
    batch = options.batch or _default_batch(pairs, small, long)
    outputs = len(model.target_vocabulary)
    spelled = "char" in (model.architecture.source_tokens, model.architecture.target_tokens)
    # A small vocabulary of words needs fewer epochs.
    fewest = 6 if small and ALPHABET < outputs <= LARGE_VOCABULARY and not spelled else 20
    epochs = options.epochs or _default_epochs(pairs, batch, work, fewest, bool(options.minutes))
    busy = int(min(min(batch, pairs) / 8, min(batch, pairs) * work / WORK_PER_THREAD))
    traits = ["small file" if small else "large file", "long sources" if long else "short sources"]
    if spelled and not options.tokens:
        traits.append("words seldom recur")
    return Plan(
        model.architecture,
        epochs=epochs,
        minutes=options.minutes,
        optimizer=options.optimizer or "soap",
        lr=options.lr or round(math.sqrt(min(batch, 256) / model.architecture.hidden) / 160, 5),
        batch=batch,
        dropout=(0.3 if long else 0.1) if options.dropout is None else options.dropout,
        draws=(64 if outputs > LARGE_VOCABULARY else 0) if options.draws is None else options.draws,
        threads=max(1, min(options.threads or usable_cores(), busy)),
        seed=options.seed or 0,
        reason=", ".join(traits),
    )
