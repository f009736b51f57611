"""Choosing the scaled optimizer's rate on the held-out lines.

Noisy labels need a lower rate than clean ones, and no statistic of the file tells them apart.
So a short trial goes on learning until its held-out loss rises.
"""

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.workflows.calibration import HeldOutScorer
from fasttext_engine.workflows.held_out import HeldOut
from fasttext_engine.workflows.recipe import MANY_LABELS, TOTAL_RATE, rate_for

TRIAL_RATE = 2.0
TRIAL_EPOCHS = (2, 2, 3)  # after each of these the held-out loss is measured
MOST_TRIAL_LINES = 20_000
MOST_TRIAL_TOKENS = 1_000_000
FEWEST_HELD_OUT = 200  # the loss of fewer lines is too noisy to go by


def choose_rate(trainer: Trainer, lines: Ints, held_out: HeldOut, monitor: Monitor) -> float:
    """Return the rate at which `trainer` should learn `lines`. The trainer is not changed."""
    settings = trainer.settings
    # With so many labels that they are sampled, a trial's few lines say nothing of the whole.
    if len(held_out.lines) < FEWEST_HELD_OUT or trainer.head.n_targets > MANY_LABELS:
        return settings.lr
    affordable = len(trainer.corpus) * MOST_TRIAL_TOKENS // len(trainer.corpus.tokens) + 1
    if len(lines) > (most := min(affordable, MOST_TRIAL_LINES)):
        lines = np.random.default_rng(settings.seed).choice(lines, most, replace=False)
    trial = trainer.restarted(lines)
    scorer, lowest, total = HeldOutScorer(trial, held_out, calibrated=True), np.inf, 0.0
    for done, epochs in enumerate(TRIAL_EPOCHS):
        monitor.report(Progress("choosing the rate", done / len(TRIAL_EPOCHS)))
        trial.run(epochs=epochs, rate=TRIAL_RATE)
        loss = scorer.score()[0]
        if loss > lowest:
            return rate_for(total, settings)
        lowest, total = loss, total + epochs * TRIAL_RATE / 2
    return rate_for(TOTAL_RATE, settings)
