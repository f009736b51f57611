"""What a user should hear about how a classifier's training went."""

import math
from typing import NamedTuple

import numpy as np

from fasttext_engine.analysis.scores import Scores
from fasttext_engine.fasttext.model import FastTextModel

FAR_FROM_TRAINED = 0.6  # the final loss, as a share of that of guessing


class BaselineLosses(NamedTuple):
    untrained: float  # with every logit 0
    guessing: float  # by the labels' counts


def baseline_losses(model: FastTextModel, lines: int) -> BaselineLosses | None:
    """Return what the training loss can be compared with, if anything."""
    settings, counts = model.settings, model.target_counts
    # The scaled optimizer's logits have no meaningful size until they are calibrated.
    if not settings.supervised or settings.loss == "ns" or settings.optimizer == "scaled":
        return None
    if settings.loss == "ova":
        shares = np.minimum(counts / lines, 1 - 1e-9)
        guessing = -shares @ np.log(shares) - (1 - shares) @ np.log1p(-shares)
        return BaselineLosses(math.log(2) * len(counts), float(guessing))
    shares = counts / counts.sum()
    return BaselineLosses(math.log(len(counts)), float(-shares @ np.log(shares)))


def undertraining_notices(loss: float, baselines: BaselineLosses) -> tuple[str, ...]:
    if not loss > FAR_FROM_TRAINED * baselines.guessing > 0:
        return ()
    return (
        f"The model is far from trained: its loss is {loss:.2f}, and guessing gives "
        f"{baselines.guessing:.2f}. `fasttext-explore train` chooses settings that suit the data.",
    )


def missed_label_notices(model: FastTextModel, scores: Scores) -> tuple[str, ...]:
    gold, hits = scores.gold, scores.hits
    missed = np.flatnonzero((gold >= 4) & (hits * 5 < gold) & (gold * 10 < gold.max()))
    if model.settings.balance or len(missed) == 0 or len(gold) > 20:
        return ()
    names = ", ".join(model.label_names[label] for label in missed[:3])
    return (f"Rare labels are mostly missed ({names}). --balance gives them more weight.",)
