"""The table of runs, which lists each by the settings in which it differs."""

from collections.abc import Sequence
from typing import Any

from rich.text import Text

from fasttext_explorer.figures import short_count, short_time
from fasttext_explorer.views.train.charts import colour_of, latest_score, main_losses
from fasttext_explorer.views.train.settings import name_of, value_text
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.workspace.run import ModelRun

MAIN_SETTINGS = {
    "labels": ("loss", "pooling"),
    "text": ("model", "loss"),
    "pairs": ("cell", "attention"),
}
RUN_COLUMNS = (
    Column("settings", 8, share=1, wants=40),
    Column("held-out", 8, right=True),
    Column("loss", 6, right=True, needs=64),
    Column("time", 7, right=True),
    Column("size", 6, right=True, needs=56),
    Column("", 9, needs=72),
)


def run_columns(runs: Sequence[ModelRun]) -> list[Column]:
    longest = 2 + max(len(run.name) for run in runs)
    return [Column("run", min(longest, 14), wants=longest), *RUN_COLUMNS]


def differing(runs: Sequence[ModelRun]) -> dict[ModelRun, str]:
    """Describe each run by the settings in which it differs from the first on its data."""
    described = {}
    for run in runs:
        peers = [each for each in runs if each.data is run.data and each.settings]
        values: dict[str, Any] = run.settings or run.changes
        names = [name for name in values if _was_varied(name, peers)]
        names = names or [name for name in MAIN_SETTINGS[run.kind] if name in values]
        parts = [_setting(name_of(name), values[name]) for name in names]
        if run.data and any(each.data is not run.data for each in runs):
            parts.insert(0, run.data.title)
        described[run] = ", ".join(parts)
    return described


def _was_varied(name: str, runs: Sequence[ModelRun]) -> bool:
    """Leave out a setting that only followed from another change, or that a file lacks."""
    values = {str(run.settings[name]) for run in runs if run.settings.get(name) is not None}
    is_chosen = any(name in run.changes for run in runs)
    return len(values) > 1 and (is_chosen or any(run.stage == "opened" for run in runs))


def _setting(name: str, value: object) -> str:
    if name == "teacher":
        return str(value).rpartition("/")[2] or "no teacher"
    if isinstance(value, bool):
        return name if value else f"no {name}"
    if value is None:
        return ""
    return value if isinstance(value, str) else f"{name} {value_text(value)}"


def run_cells(run: ModelRun, described: str, best: bool) -> list[Cell]:
    losses = main_losses(run)
    state = "paused" if run.active and run.monitor.paused else run.stage
    if state == "done":
        state = "unsaved" if run.unsaved else "saved"
    took = "…" if run.active else ""
    if run.seconds is not None:
        took = short_time(run.seconds)
    score = Text(run.score_text(latest_score(run)), "bold" if best else "")
    return [
        Text.assemble(("━ ", colour_of(run)), literal(run.name)),
        described,
        Text("failed", "red") if run.error else score,
        f"{losses[-1][1]:.3f}" if losses else "",
        took,
        f"{short_count(run.size)}B" if run.size else "",
        Text(state, "dim"),
    ]
