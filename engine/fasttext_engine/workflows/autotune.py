"""Searching for better settings against a validation file, starting from the automatic recipe."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fasttext_engine.analysis.curves import Meter
from fasttext_engine.analysis.scores import score
from fasttext_engine.errors import Cancelled, DivergedError, InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.workflows.calibration import HeldOutScorer, calibrate
from fasttext_engine.workflows.held_out import HeldOut
from fasttext_engine.workflows.quantize import quantize_to_fit
from fasttext_engine.workflows.training import TrainingRun

Metric = Callable[[Predictor, Corpus, int], float]
METRIC = re.compile(r"(?:f1|(precisionAtRecall|recallAtPrecision):(\d+(?:\.\d*)?))(?::(.+))?")
SIZE = re.compile(r"(\d+(?:\.\d+)?)([kmg]?)b?")
UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
CHARACTER_NGRAMS = ((0, 0), (1, 2), (1, 3), (1, 4), (2, 4), (2, 5), (3, 5), (3, 6))


@dataclass(frozen=True, slots=True)
class Goal:
    metric: str = "f1"
    predictions: int = 1
    duration: float = 300  # seconds; the first trial always finishes
    model_size: str = ""  # such as "2M"; the model is then quantized to fit


@dataclass(frozen=True, slots=True)
class Tuned:
    model: FastTextModel
    score: float
    trials: int
    notices: tuple[str, ...]


def autotune(
    corpus: Corpus,
    valid: Corpus,
    goal: Goal,
    changes: Mapping[str, Any],
    monitor: Monitor | None = None,
) -> Tuned:
    """Settings in `changes` are left alone."""
    plan = TrainingRun(corpus, changes, valid=valid)
    assert plan.held_out is not None
    search = _Tuner(corpus, plan.held_out, goal, monitor or Monitor(), _metric(goal.metric, plan))
    best, dsub = plan.new_trainer(search.monitor).settings, 2
    while not search.run_trial(best, dsub):  # nothing fits yet
        if best.dim <= 2 or "dim" in changes:
            raise InputError(f"No model of this data fits in {goal.model_size}.")
        best = replace(best, dim=best.dim // 2)
    random = np.random.default_rng(best.seed)
    fixed = set(changes)
    if "minn" in changes:
        fixed.add("maxn")
    if best.optimizer == "scaled" and best.dim >= plan.profile.labels:  # more columns add nothing
        fixed.add("dim")
    free = [name for name in MOVES if name not in fixed]
    while free and not search.is_over:
        trial, trial_dsub = best, int(random.choice([dsub, 2, 4]))
        for name in random.permutation(free)[: random.integers(1, 4)]:
            trial = _moved(trial, MOVES[name](asdict(trial), random.normal(), random))
        try:
            if trial != best and search.run_trial(trial, trial_dsub):
                best, dsub = trial, trial_dsub
        except (DivergedError, MemoryError):
            continue
        except Cancelled:
            if search.monitor.cancelled:
                raise
    assert search.best is not None
    return Tuned(search.best, search.best_score, search.trials, plan.notices)


def _clip(value: float, lowest: float, highest: float) -> float:
    return min(max(value, lowest), highest)


# Each takes the settings, a standard normal number and a generator.
MOVES: dict[str, Callable[..., dict[str, Any]]] = {
    "epoch": lambda s, z, _: {"epoch": round(_clip(s["epoch"] * 2**z, 1, 200))},
    "lr": lambda s, z, _: {"lr": float(f"{_clip(s['lr'] * 2 ** (0.7 * z), 0.01, 20):.2g}")},
    "dropout": lambda s, z, _: {
        "dropout": round(_clip(1 - (1 - s["dropout"]) * 2 ** (0.7 * z), 0, 0.95), 2)
    },
    "dim": lambda s, z, _: {"dim": int(_clip(s["dim"] * (2 if z > 0 else 0.5), 2, 256))},
    "word_ngrams": lambda s, z, _: {"word_ngrams": int(_clip(s["word_ngrams"] + np.sign(z), 1, 5))},
    "bucket": lambda s, z, _: {"bucket": int(_clip(s["bucket"] * 2**z, 10_000, 4_000_000))},
    "maxn": lambda s, z, random: dict(
        zip(("minn", "maxn"), random.choice(CHARACTER_NGRAMS), strict=True)
    ),
}


def _moved(settings: Settings, changes: dict[str, Any]) -> Settings:
    try:
        return settings.with_changes(**changes)
    except InputError:  # such as n-grams when the user asked for no buckets
        return settings


class _Tuner:
    def __init__(
        self, corpus: Corpus, valid: HeldOut, goal: Goal, monitor: Monitor, metric: Metric
    ) -> None:
        self.corpus, self.valid, self.goal, self.metric = corpus, valid, goal, metric
        self.monitor, self.began, self.size = monitor, monitor.clock(), _size(goal.model_size)
        self.best: FastTextModel | None = None
        self.best_score, self.trials = -math.inf, 0

    @property
    def seconds_left(self) -> float:
        return self.goal.duration - (self.monitor.clock() - self.began)

    @property
    def is_over(self) -> bool:
        return not self.seconds_left > 0 or self.monitor.stopped

    def _relay(self, progress: Progress) -> None:
        left = max(self.seconds_left, 0)
        best = self.best_score if self.best else None
        fraction = 1 - left / self.goal.duration if left else 1.0
        self.monitor.report(Progress("tuning", fraction, valid_score=best, seconds_left=left))
        too_slow = 0.1 < progress.fraction < 1 and (progress.seconds_left or 0) > 1.5 * left
        if self.best and (self.is_over or too_slow):
            raise Cancelled

    def run_trial(self, settings: Settings, dsub: int) -> bool:
        """Return whether it is the best so far."""
        trainer, monitor = Trainer(self.corpus, settings), Monitor(self._relay)
        trainer.run(monitor)
        calibrate([HeldOutScorer(trainer, self.valid, calibrated=True)])
        model: FastTextModel | None = trainer.model
        if self.size:
            model = quantize_to_fit(trainer.model, self.size, dsub, self.corpus, monitor)
        if model is None:
            return False
        result = self.metric(Predictor(model), self.valid.corpus, self.goal.predictions)
        result = float(np.nan_to_num(result))
        self.trials += 1
        is_best = result > self.best_score
        if is_best:
            self.best, self.best_score = model, result
        return is_best


def _size(text: str) -> int:
    if not text:
        return 0
    if not (match := SIZE.fullmatch(str(text).lower())) or float(match[1]) == 0:
        raise InputError(f"A model size is a number with K, M or G, such as 2M, not {text}.")
    return math.ceil(float(match[1]) * UNITS[match[2]])


def _metric(text: str, plan: TrainingRun) -> Metric:
    if not (match := METRIC.fullmatch(text)) or float(match[2] or 0) > 100:
        raise InputError(
            f"Unknown metric {text}. Use f1, precisionAtRecall:PERCENT or "
            "recallAtPrecision:PERCENT, each with an optional :LABEL."
        )
    kind, percent, label = match.groups()
    assert plan.held_out is not None
    if len(plan.held_out.lines) == 0:
        raise InputError(f"{plan.held_out.corpus.name} has no labelled line to validate on.")

    def metric(predictor: Predictor, valid: Corpus, k: int) -> float:
        if kind is None:
            scores = score(predictor, valid, k)
            return scores.label_f1[predictor.model.find_label(label)] if label else scores.f1
        meter = Meter.measure(predictor, valid, k)
        at = meter.precision_at_recall if kind == "precisionAtRecall" else meter.recall_at_precision
        return at(float(percent) / 100, label)

    return metric
