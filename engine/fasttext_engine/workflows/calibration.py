"""Scoring a model on held-out lines, and temperature scaling (Guo et al., 2017).

A scale multiplies the logits, so it is 1 / the temperature.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.analysis.scores import find_hits, gold_labels
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.random import State, new_state
from fasttext_engine.compute.rows import dots
from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.training.heads import (
    OVA,
    ChosenRows,
    Head,
    choose_rows,
    loss_of_logits,
)
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.workflows.held_out import HeldOut, affordable_lines

Result = TypeVar("Result")
BRIER_WEIGHT = 3.0  # makes the Brier score weigh about as much as a log loss against the prior
MOST_PRODUCTS = 5_000_000  # lines × labels, for each point of the curve
FEWEST_SCORED = 500
PARTS = 4  # of the lines, which are scored in parallel
LOG_STEP = 0.35  # between the scales that are tried together
MOST_SEARCHES = 20
LOG_SCALE_SPREAD = 0.7  # of a prior about scale 1, or a few easy lines would make it infinite


class HeldOutScorer:
    """Scores a model, as it learns, on as many held-out lines as are quick to predict."""

    def __init__(self, trainer: Trainer, held_out: HeldOut, calibrated: bool) -> None:
        """If `calibrated`, each loss is that at the best scale for the weights of the moment."""
        self.trainer, self._predictor = trainer, Predictor(trainer.model)
        self._head, self._calibrated, self.scale = trainer.head, calibrated, 1.0
        corpus = held_out.corpus
        corpus = corpus if held_out.is_separate_file else corpus.select(held_out.lines)
        gold = gold_labels(self._predictor, corpus)
        lines = np.flatnonzero(gold.lengths)
        if len(lines) == 0:
            raise InputError(f"{corpus.name} has no line with a label that the training data has.")
        most = max(MOST_PRODUCTS // self._head.n_targets, FEWEST_SCORED)
        if held_out.is_separate_file:
            most = min(most, 2 * affordable_lines(corpus, lines))
        lines = np.random.default_rng(0).permutation(lines)[:most] if len(lines) > most else lines
        parts, self.n_lines = np.array_split(lines, min(PARTS, len(lines))), len(lines)
        self._texts = [list(corpus.blocks(part)) for part in parts]
        self._gold = [gold.select(part) for part in parts]

    def score(self) -> tuple[float, float]:
        """Return the loss and the precision at 1."""
        hidden = self._embed()
        if self._calibrated:
            self.scale, loss = _best_scale(lambda scales: self._losses(hidden, scales), self.scale)
        else:
            loss = self._losses(hidden, np.ones(1))[0]
        return float(loss) / self.n_lines, float(self._answers(hidden, 1.0)[1].mean())

    def calibration_losses(self) -> Callable[[Floats], Floats]:
        """Return what `calibrate` minimises, as a function of the scales."""
        hidden = self._embed()
        if self._head.kind == OVA:  # each of its labels has a probability of its own
            return lambda scales: self._losses(hidden, scales)

        def brier_score(scale: float) -> float:
            probabilities, hits = self._answers(hidden, scale)
            return BRIER_WEIGHT * float(((probabilities - hits) ** 2).sum())

        return lambda scales: np.array([brier_score(scale) for scale in scales])

    def _in_parts(self, work: Callable[[int], Result]) -> list[Result]:
        return map_in_order(work, range(len(self._texts)), self.trainer.settings.thread)

    def _embed(self) -> list[Floats]:
        self.trainer.update_spellings()
        return self._in_parts(lambda part: self._predictor.embed(self._texts[part], threads=1))

    def _answers(self, hidden: list[Floats], scale: float) -> tuple[Floats, NDArray[np.bool_]]:
        """Return the probability of each line's best label, and whether that label is right."""
        found = self._in_parts(lambda part: self._predictor.rank(hidden[part] * scale))
        hits = [find_hits(answers, gold) for answers, gold in zip(found, self._gold, strict=True)]
        return np.vstack([answers.probabilities for answers in found]), np.vstack(hits)

    def _losses(self, hidden: list[Floats], scales: Floats) -> Floats:
        def of_part(part: int) -> Floats:
            gold, sums = self._gold[part], np.zeros(len(scales))
            chosen = ChosenRows.for_head(self._head, int(gold.lengths.max()), np.float32)
            lines = hidden[part], gold.starts, gold.values
            output = self._predictor.output
            sum_losses(self._head, output, *lines, scales, chosen, new_state(0), sums)
            return sums

        return np.sum(self._in_parts(of_part), axis=0)


def calibrate(scorers: Sequence[HeldOutScorer]) -> float:
    """Scale the scorers' models, so that a best label's probability is the chance that it is right.

    Returns the scale, which is one for them all.
    """
    parts = [scorer.calibration_losses() for scorer in scorers]
    scale, _ = _best_scale(
        lambda scales: np.sum([part(scales) for part in parts], axis=0), scorers[0].scale
    )
    for scorer in scorers:
        scorer.trainer.scale_logits(scale)
    return scale


def _best_scale(losses_at: Callable[[Floats], Floats], start: float) -> tuple[float, float]:
    """Return the scale with the lowest summed loss, and that loss, by a parabola through a grid."""
    centre = math.log(start)
    for _ in range(MOST_SEARCHES):
        logs = centre + LOG_STEP * np.arange(-2, 3)
        losses = losses_at(np.exp(logs))
        costs = losses + (logs / LOG_SCALE_SPREAD) ** 2 / 2
        best = int(np.argmin(costs))
        centre = logs[best]
        if 0 < best < len(logs) - 1:
            near = slice(best - 1, best + 2)
            curvature, slope, _ = np.polyfit(logs[near], costs[near], 2)
            centre = -slope / (2 * curvature)
            loss = np.polyval(np.polyfit(logs[near], losses[near], 2), centre)
            return math.exp(centre), float(loss)
    return math.exp(centre), losses[best]


@kernel
def sum_losses(
    head: Head,
    output: Floats,
    hidden: Floats,
    gold_starts: Ints,
    gold: Ints,
    scales: Floats,
    chosen: ChosenRows,
    random: State,
    sums: Floats,
) -> None:
    """Add up the head's loss at each scale. Every line needs a gold label."""
    for line in range(len(hidden)):
        targets = gold[gold_starts[line] : gold_starts[line + 1]]
        count, n_taken = choose_rows(head, targets, chosen, random)
        dots(output, chosen.rows, count, hidden[line], chosen.logits)
        for at in range(len(scales)):
            for n in range(count):
                chosen.probabilities[n] = chosen.logits[n] * np.float32(scales[at])
            sums[at] += loss_of_logits(head, chosen, count, n_taken)
