"""What the Train view draws: curves, progress and the comparison of runs."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.text import Text

from fasttext_engine.compute.activity import is_compiling
from fasttext_engine.errors import describe
from fasttext_explorer.views.base import COMPILING
from fasttext_explorer.widgets.chart import Series, chart
from fasttext_explorer.widgets.columns import Cell, Column, table_lines
from fasttext_explorer.widgets.marks import bar, literal, percent, short_count, short_time
from fasttext_explorer.workspace.run import Run

COLOURS = ("blue", "yellow", "magenta", "cyan", "green", "red")
TRAINING_COLOUR = "white"  # which the themes make grey
MOST_OVERLAID = 5
NARROWEST_SCORES = 0.1  # a closer view would make noise look like news
STARTING = "Loading the engine. The very first run also compiles it for this processor."
MAIN_SETTINGS = {
    "labels": ("loss", "pooling"),
    "text": ("model", "loss"),
    "pairs": ("cell", "attention"),
}
NEXT_STEPS = {
    "labels": ("2", "type a sentence and see why it gets its label"),
    "text": ("3", "look up a word's nearest neighbours"),
    "pairs": ("6", "step through a beam search"),
}
RUN_COLUMNS = (
    Column("settings", 8, share=1),
    Column("held-out", 8, right=True),
    Column("loss", 6, right=True, needs=64),
    Column("time", 7, right=True),
    Column("size", 6, right=True, needs=56),
    Column("", 9, needs=72),
)


def run_columns(runs: Sequence[Run]) -> list[Column]:
    return [Column("run", 2 + min(max(len(run.name) for run in runs), 16)), *RUN_COLUMNS]


def colour_of(run: Run) -> str:
    return COLOURS[(run.number - 1) % len(COLOURS)]


def rivals(run: Run, runs: Sequence[Run]) -> list[Run]:
    """Return the latest other runs on the same data, and then `run`."""
    others = [each for each in runs if each.data is run.data and each.curves.loss]
    return [*[each for each in others if each is not run][-MOST_OVERLAID:], run]


def _last_epoch(runs: Sequence[Run]) -> float:
    planned = [run.progress.epochs or 0 for run in runs if run.stage == "training" and run.progress]
    return max([*planned, *(run.curves.loss[-1][0] for run in runs if run.curves.loss)], default=1)


def _losses(points: Sequence[tuple[float, float]], colour: str) -> Series:
    points = points[:]  # the run's thread goes on adding to them
    return Series(points, colour, f"{points[-1][1]:.2f}" if points else "")


def loss_chart(runs: Sequence[Run], width: int, height: int) -> list[Text]:
    *others, run = runs
    series = [Series((r.curves.valid_loss or r.curves.loss)[:], colour_of(r)) for r in others]
    colour = TRAINING_COLOUR if run.curves.valid_loss else colour_of(run)
    series.append(_losses(run.curves.loss, colour))
    series.append(_losses(run.curves.valid_loss, colour_of(run)))
    # A run that explodes must not flatten the others, so the scale goes by how each began.
    high = max((value for each in series for _, value in each.points[:20]), default=1.0)
    high = max([high * 0.95, *(value for _, value in series[-2].points[-1:] if value < 1e30)])
    low = min((value for each in series for _, value in each.points), default=0.0)
    y_range = (low if low > high / 3 else 0), high
    return chart(series, (width, height), _last_epoch(runs), y_range, "{:g}".format)


def loss_legend(run: Run) -> Text:
    if not run.curves.valid_loss:
        return Text("loss")
    return Text.assemble("loss ", (" ━ train", TRAINING_COLOUR), ("  ━ held-out", colour_of(run)))


def score_chart(runs: Sequence[Run], width: int, height: int) -> list[Text]:
    series = [
        Series(run.curves.valid_score[:], colour_of(run), percent(latest_score(run), 1))
        for run in runs
    ]
    # Among several runs the first climb is left off the scale, so that a point's lead shows.
    # So is the untrained model's score, at epoch 0, as soon as there is a later one.
    skip = 1 / 8 if len(runs) > 1 else 0
    trained = [[score for epoch, score in each.points if epoch > 0] for each in series]
    settled = [score for scores in trained for score in scores[int(len(scores) * skip) :]]
    settled = settled or [score for each in series for _, score in each.points]
    low, high = min(settled, default=0.0), max(settled, default=1.0)
    y_range = max(min(low, high - NARROWEST_SCORES), 0), max(high, NARROWEST_SCORES)
    return chart(series, (width, height), _last_epoch(runs), y_range, _score_name)


def _score_name(score: float) -> str:
    return f"{100 * score:g}%" * (score < 1.001)


def count_chart(names: Sequence[str], counts: Sequence[int], width: int, height: int) -> list[Text]:
    columns = Column(share=1), Column(width=5, right=True), Column(share=1)
    rows = (
        [name, short_count(count), lambda room, count=count: bar(count / (counts[0] or 1), room)]
        for name, count in zip(names, counts[:height], strict=False)
    )
    return table_lines(columns, rows, width)  # type: ignore[arg-type]


def heading(run: Run, width: int) -> list[Text]:
    data, valid = run.data, run.valid
    name = literal(data.name if data and run.stage != "opened" else run.name, "bold")
    scored = f", scored on {valid.name}" if valid else ""
    lines = [Text.assemble(name, literal(f"   {run.facts}{scored}", "dim"))]
    if data and data.columns:
        columns = literal(str(data.columns), "dim")
        fits = lines[0].cell_len + 3 + columns.cell_len <= width
        lines = [Text.assemble(lines[0], "   ", columns)] if fits else [*lines, columns]
    start, why = ("auto: ", f"  ({run.reasons[0][1]})") if run.reasons else ("", "")
    return [*lines, Text.assemble((start, "dim"), literal(run.summary), (why, "dim"))]


def status(run: Run, width: int) -> Text:
    if run.error is not None:
        return literal(describe(run.error), "bold red")
    if not run.active:
        return _outcome(run)
    if is_compiling():
        return Text(COMPILING, "yellow")
    if (progress := run.progress) is None:
        queued = run.stage == "waiting" and run.number > 1
        return Text("Waiting for the run before it." if queued else STARTING, "yellow")
    parts = [{"refitting": "learning the held-out lines too"}.get(run.stage, run.stage)]
    if run.stage == "training" and progress.epoch is not None and progress.epochs:
        parts = [f"epoch {progress.epoch:.1f} of {progress.epochs:.3g}"]
    if progress.speed and run.stage == "training":
        parts.append(
            f"{short_count(progress.speed)} {'pairs' if run.kind == 'pairs' else 'words'}/s"
        )
    if progress.seconds_left is not None:
        parts.append("{}:{:02} left".format(*divmod(round(progress.seconds_left), 60)))
    about = "   ".join([parts[0], "paused: space goes on"] if run.monitor.paused else parts)
    room = max(width - 48, 4)
    done = round(progress.fraction * room)
    colour = "yellow" if run.monitor.paused else colour_of(run)
    return Text.assemble(("━" * done, colour), ("─" * (room - done), "dim"), "  ", about)


def _outcome(run: Run) -> Text:
    if run.stage == "cancelled":
        return Text("Cancelled before it had learned anything. r trains again.", "dim")
    key, step = NEXT_STEPS[run.kind]
    what = Text("Opened" if run.stage == "opened" else run.stage.title(), "bold green")
    took = f" in {short_time(run.seconds)}" if run.seconds is not None else ""
    return Text.assemble(what, took, ". Press ", (key, "bold blue"), f" to {step}.")


def differing(runs: Sequence[Run], name_of: Callable[[str], str]) -> dict[Run, str]:
    """Describe each run by the settings in which it differs from the first on its data."""
    described = {}
    for run in runs:
        peers = [each for each in runs if each.data is run.data and each.settings]
        values: dict[str, Any] = run.settings or run.changes
        names = [n for n in values if len({str(each.settings.get(n)) for each in peers}) > 1]
        names.sort(key=lambda name: not any(name in each.changes for each in peers))
        names = names or [name for name in MAIN_SETTINGS[run.kind] if name in values]
        parts = [_setting(name_of(name), values[name]) for name in names]
        several = run.data is not None and any(each.data is not run.data for each in runs)
        described[run] = ", ".join([run.data.name, *parts] if several and run.data else parts)
    return described


def _setting(name: str, value: object) -> str:
    if isinstance(value, bool):
        return name if value else f"no {name}"
    return value if isinstance(value, str) else f"{name} {value:g}" if value is not None else ""


def latest_score(run: Run) -> float | None:
    points = run.curves.valid_score
    return points[-1][1] if run.score is None and points else run.score


def run_cells(run: Run, described: str, best: bool) -> list[Cell]:
    losses = run.curves.valid_loss or run.curves.loss
    state = "paused" if run.active and run.monitor.paused else run.stage
    state = {"done": "unsaved" if run.unsaved else "saved"}.get(state, state)
    took = short_time(run.seconds) if run.seconds is not None else "…" if run.active else ""
    return [
        Text.assemble(("━ ", colour_of(run)), literal(run.name)),
        described,
        Text("failed", "red") if run.error else Text(percent(latest_score(run), 1), "bold" * best),
        f"{losses[-1][1]:.3f}" if losses else "",
        took,
        f"{short_count(run.size)}B" if run.size else "",
        Text(state, "dim"),
    ]
