"""The lines above and below the charts: what a run is, and how far it has come."""

from rich.text import Text

from fasttext_engine.compute.activity import is_compiling
from fasttext_engine.errors import describe
from fasttext_explorer.figures import minutes_and_seconds, short_count, short_time
from fasttext_explorer.views.base import COMPILING
from fasttext_explorer.views.train.charts import colour_of
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from fasttext_explorer.workspace.run import NO_LABELS, ModelRun

STARTING = "Loading the engine. The very first run also compiles it for this processor."
NEXT_STEPS = {
    "labels": ("2", "explain a sentence"),
    "text": ("3", "look up a word's nearest neighbours"),
    "pairs": ("6", "step through a beam search"),
}


def heading(run: ModelRun, width: int) -> list[Text]:
    data, valid = run.data, run.valid
    name = literal(data.name if data and run.stage != "opened" else run.name, "bold")
    scored = f", scored on {valid.name}" if valid else ""
    lines = [Text.assemble(name, literal(f"   {run.facts}{scored}", "dim"))]
    if data and data.decision:
        columns = literal(data.decision, "dim")
        fits = lines[0].cell_len + 3 + columns.cell_len <= width
        lines = [Text.assemble(lines[0], "   ", columns)] if fits else [*lines, columns]
    start, why = ("auto: ", f"  ({run.reasons[0][1]})") if run.reasons else ("", "")
    return [*lines, Text.assemble((start, "dim"), literal(run.summary), (why, "dim"))]


def findings(run: ModelRun) -> list[Text]:
    return [literal(line) for line in run.findings] if isinstance(run, FastTextRun) else []


def progress_line(run: ModelRun, width: int) -> Text:
    if run.error is not None:
        return literal(describe(run.error), "bold red")
    if not run.active:
        return _outcome(run)
    if is_compiling():
        return Text(COMPILING, "yellow")
    if run.stage == "preparing":
        return Text("Choosing settings, holding lines out and making the model…", "yellow")
    if (progress := run.progress) is None:
        queued = run.stage == "waiting" and run.number > 1
        return Text("Waiting for the run before it." if queued else STARTING, "yellow")
    parts = ["learning the held-out lines too" if run.stage == "refitting" else run.stage]
    if run.stage == "training" and progress.epoch is not None and progress.epochs:
        parts = [f"epoch {progress.epoch:.1f} of {round(progress.epochs, 1):,.10g}"]
    if progress.speed and run.stage == "training":
        unit = "pairs" if run.kind == "pairs" else "words"
        parts.append(f"{short_count(progress.speed)} {unit}/s")
    if progress.seconds_left is not None:
        parts.append(f"{minutes_and_seconds(progress.seconds_left)} left")
    about = "   ".join([parts[0], "paused: press space"] if run.monitor.paused else parts)
    room = max(width - 48, 4)
    done = round(progress.fraction * room)
    colour = "yellow" if run.monitor.paused else colour_of(run)
    return Text.assemble(("━" * done, colour), ("─" * (room - done), "dim"), "  ", about)


def _outcome(run: ModelRun) -> Text:
    if run.stage == "cancelled":
        return Text("Cancelled before training began. Press r to train again.", "dim")
    if run.stage == NO_LABELS:
        return Text("The data has no labels yet. Press 8 to label some rows.", "yellow")
    steps = [NEXT_STEPS[run.kind]]
    if isinstance(run, FastTextRun) and run.stage == "done":
        if run.has_unlabelled_rows:
            steps = [("8", "label more rows")]
        if run.suggested_teacher:
            steps.append(("t", "get a teacher's help"))
    what = Text("Opened" if run.stage == "opened" else run.stage.title(), "bold green")
    took = f" in {short_time(run.seconds)}" if run.seconds is not None else ""
    offers = (Text.assemble((key, "bold blue"), f" to {step}") for key, step in steps)
    return Text.assemble(what, took, ". Press ", Text(", or ").join(offers), ".")
