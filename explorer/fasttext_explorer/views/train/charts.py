"""The Train view's curves."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from rich.text import Text

from fasttext_explorer.exports import Picture
from fasttext_explorer.figures import short_count
from fasttext_explorer.printouts.listing import filled, name_column
from fasttext_explorer.printouts.svg_chart import svg_chart
from fasttext_explorer.widgets.chart import MOST_POINTS, Scale, Series, chart
from fasttext_explorer.widgets.columns import Column, table_lines
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from fasttext_explorer.workspace.run import ModelRun, Points

COLOURS = ("blue", "yellow", "magenta", "cyan", "green", "red")
TRAINING_COLOUR = "white"  # which the themes make grey
MOST_OVERLAID = 5
SMOOTHING = 0.04  # the share of a curve, on each side of a point, that is averaged with it
LOG_FROM = 3  # how many times the loss must fall to be drawn on a log scale
# The smallest ranges of the axes. Smaller ones would exaggerate noise.
NARROWEST_SCORES, NARROWEST_LOSSES = 0.1, 0.8  # a difference, and a ratio


def colour_of(run: ModelRun) -> str:
    return COLOURS[(run.number - 1) % len(COLOURS)]


def overlaid(run: ModelRun, runs: Sequence[ModelRun]) -> list[ModelRun]:
    """Return the latest other runs on the same data, and then `run`."""
    others = [each for each in runs if each.data is run.data and each.curves.loss]
    return [*[each for each in others if each is not run][-MOST_OVERLAID:], run]


def _last_epoch(runs: Sequence[ModelRun]) -> float:
    planned = [run.progress.epochs or 0 for run in runs if run.stage == "training" and run.progress]
    return max([*planned, *(run.curves.loss[-1][0] for run in runs if run.curves.loss)], default=1)


def smoothed(points: Points) -> Points:
    """Average each training loss with its neighbours; less so early on, where it falls fast."""
    points = points[:]  # the run's thread goes on adding to them
    if not points:
        return []
    sums = [0.0, *accumulate(loss for _, loss in points)]
    count = len(points)
    found = []
    for at in {*range(0, count, count // MOST_POINTS + 1), count - 1}:
        reach = min(at // 4, round(SMOOTHING * count))
        first, last = at - reach, min(at + reach + 1, count)
        found.append((points[at][0], (sums[last] - sums[first]) / (last - first)))
    return sorted(found)


def main_losses(run: ModelRun) -> Points:
    return run.curves.valid_loss[:] or smoothed(run.curves.loss)


def _losses(points: Points, colour: str) -> Series:
    return Series(points, colour, f"{points[-1][1]:.2f}" if points else "")


def _loss_series(runs: Sequence[ModelRun]) -> list[Series]:
    *others, run = runs
    series = [Series(main_losses(r), colour_of(r)) for r in others]
    colour = TRAINING_COLOUR if run.curves.valid_loss else colour_of(run)
    held_out = _losses(run.curves.valid_loss[:], colour_of(run))
    return [*series, _losses(smoothed(run.curves.loss), colour), held_out]


def _loss_scale(series: Sequence[Series]) -> Scale:
    """A log scale keeps the late losses apart, which is where overfitting shows."""
    # A run that diverges must not flatten the others, so the scale follows their first losses.
    high = max((value for each in series for _, value in each.points[:20]), default=1.0)
    high = max([high * 0.95, *(value for _, value in series[-2].points[-1:] if value < 1e30)])
    low = min((value for each in series for _, value in each.points if value > 0), default=0.0)
    low = min(low, NARROWEST_LOSSES * high)
    return Scale(low, high, "{:g}".format, log=0 < LOG_FROM * low < high < math.inf)


def loss_chart(runs: Sequence[ModelRun], width: int, height: int) -> list[Text]:
    series = _loss_series(runs)
    return chart(series, (width, height), _last_epoch(runs), _loss_scale(series))


def loss_picture(runs: Sequence[ModelRun]) -> Picture:
    series = _loss_series(runs)
    return svg_chart(series, _last_epoch(runs), _loss_scale(series))


def loss_note(runs: Sequence[ModelRun]) -> str:
    notes = ["log scale"] if _loss_scale(_loss_series(runs)).log else []
    if runs[-1].settings.get("dropout"):
        notes.append("train is with dropout")
    return " · ".join(notes)


def loss_legend(run: ModelRun) -> Text:
    if not run.curves.valid_loss:
        return Text("loss")
    return Text.assemble("loss ", (" ━ train", TRAINING_COLOUR), ("  ━ held-out", colour_of(run)))


def score_title(run: ModelRun) -> str:
    if isinstance(run, FastTextRun) and run.is_cross_validated:
        return f"{run.measure} on the first fold"
    return f"held-out {run.measure}"


def score_chart(runs: Sequence[ModelRun], width: int, height: int) -> list[Text]:
    series, scale = _score_curves(runs)
    return chart(series, (width, height), _last_epoch(runs), scale)


def score_picture(runs: Sequence[ModelRun]) -> Picture:
    series, scale = _score_curves(runs)
    return svg_chart(series, _last_epoch(runs), scale)


def _score_curves(runs: Sequence[ModelRun]) -> tuple[list[Series], Scale]:
    curves = ((run, run.curves.valid_score[:]) for run in runs)
    series = [
        Series(points, colour_of(run), run.score_text(points[-1][1]) if points else "")
        for run, points in curves
    ]
    # Among several runs the first climb is left off the scale, so that a point's lead shows.
    # So is the untrained model's score, at epoch 0, as soon as there is a later one.
    skip = 1 / 8 if len(runs) > 1 else 0
    trained = [[score for epoch, score in each.points if epoch > 0] for each in series]
    settled = [score for scores in trained for score in scores[int(len(scores) * skip) :]]
    settled = settled or [score for each in series for _, score in each.points]
    low, high = min(settled, default=0.0), max(settled, default=1.0)
    low = max(min(low, high - NARROWEST_SCORES), 0)
    high = max(high, NARROWEST_SCORES)
    return series, Scale(low, high, partial(_score_name, runs[-1].score_unit))


def _score_name(unit: str, score: float) -> str:
    return f"{100 * score:g}{unit}" if score < 1.001 else ""


def count_chart(names: Sequence[str], counts: Sequence[int], width: int, height: int) -> list[Text]:
    columns = name_column("", names[:height]), Column(width=5, right=True), Column()
    rows = (
        [name, short_count(count), filled(count / (counts[0] or 1), widest=width)]
        for name, count in zip(names, counts[:height], strict=False)
    )
    return table_lines(columns, rows, width)


def latest_score(run: ModelRun) -> float | None:
    points = run.curves.valid_score
    return points[-1][1] if run.score is None and points else run.score
