"""The line of tabs and status at the top, and the line of keys at the bottom."""

from collections.abc import Container, Iterable, Sequence

from rich.style import Style
from rich.text import Text

from fasttext_engine.compute.activity import is_compiling
from fasttext_explorer.figures import percent
from fasttext_explorer.shell.jobs import Job
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.workspace.run import ModelRun
from fasttext_explorer.workspace.state import Workspace

COMPILING = "compiling…"
# Formats of a tab's name, from the widest to the narrowest: for a tab in use and for an idle one.
TAB_FORMS = ((" {} ", " {} "), (" {}", " {}"), ("{}", "{}"), ("{}", ""), (" ", " "))
SHORTEST_STATUS = len(" run 1 ")


def on_click(action: str) -> Style:
    return Style(meta={"@click": f"app.{action}"})


def idle_tabs(state: Workspace) -> frozenset[str]:
    """Return the tabs that have nothing to show of the open models."""
    if not state.runs:
        return frozenset()
    run, decoder = state.run, state.decoder
    classifies = run is not None and run.kind == "labels"
    applies = {
        "explain": classifies,
        "subwords": run is not None,
        "huffman": run is not None,
        "errors": classifies or (decoder is not None and decoder is state.selected),
        "beam": decoder is not None,
        "graph": decoder is not None and decoder.has_settings,
        "label": classifies and run is not None and bool(run.data or run.unlabelled),
        "filter": classifies and run is not None and run.documents is not None,
    }
    return frozenset(name for name, has_use in applies.items() if not has_use)


def tab_line(
    names: Sequence[str], current: str, idle: Container[str], status: Text, width: int
) -> Text:
    """Other tabs lose their spacing, and then their names, before an urgent status is cut."""
    wanted = status.cell_len + 2 if status.style != "dim" else SHORTEST_STATUS
    for form, idle_form in TAB_FORMS:
        line = Text()
        for number, name in enumerate(names, 1):
            if name == current:
                title = form.format(name.title()).rstrip() or f" {name.title()}"
                gap = " " if line and not form.endswith(" ") else ""
                tab = Text.assemble(gap, (f" {number}{title} ", "bold reverse blue"))
            else:
                shown, style = (idle_form, "dim") if name in idle else (form, "")
                tab = Text.assemble((f" {number}", "dim"), (shown.format(name.title()), style))
            tab.stylize(on_click(f"tab('{name}')"))
            line += tab
        if line.cell_len + wanted <= width:
            break
    room = max(width - line.cell_len - 2, 1)
    if status.cell_len > room:
        status = status.split(",", allow_blank=True)[0]  # drops ", unsaved"
    status = status.copy()
    status.truncate(room, overflow="ellipsis")
    return Text.assemble(line, " " * (width - line.cell_len - status.cell_len - 1), status)


def status_of(run: ModelRun | None, runs: Iterable[ModelRun], jobs: Iterable[Job]) -> Text:
    if is_compiling():
        return Text(COMPILING, "yellow")
    if job := next((job for job in jobs if job.title), None):
        done = f" {percent(job.progress.fraction)}" if job.progress else "…"
        return literal(job.title + done, "yellow")
    if busy := next((each for each in runs if each.active), None):
        done = f" {busy.progress.fraction:.0%}" if busy.progress else "…"
        stage = "starting" if busy.stage == "waiting" else busy.stage
        return Text(("paused" if busy.monitor.paused else stage) + done, "yellow")
    if run is None:
        return Text("", "dim")
    return literal(f"{run.name}, unsaved" if run.unsaved else run.name, "dim")


def key_line(keys: Sequence[tuple[str, str, str]], width: int) -> Text:
    """Show as many of (key, its display, what it does) as fit, and always the last."""
    parts = [
        Text.assemble(" ", (shown, "bold blue"), f" {about} ", style=on_click(f"press({key!r})"))
        for key, shown, about in keys
    ]
    line, last = Text(), parts.pop() if parts else Text()
    for part in parts:
        if line.cell_len + part.cell_len + last.cell_len <= width:
            line += part
    return Text.assemble(line, " " * (width - line.cell_len - last.cell_len), last)
