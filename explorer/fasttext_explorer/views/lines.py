"""The lines of the data that hold a feature. Each leads to its explanation."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, ClassVar, cast

from rich.cells import cell_len
from rich.text import Text
from textual.binding import BindingType

from fasttext_engine.analysis.corpus_index import Usage
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import display_label
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.listing import BESIDE_TEXT, name_column, number_column, so_many
from fasttext_explorer.safe_text import visible
from fasttext_explorer.shell.dialogs import ChoiceDialog
from fasttext_explorer.views.base import View
from fasttext_explorer.views.correcting import CORRECT, correct
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.workspace.fasttext_run import NO_DATA

EXCERPT = 500  # characters on each side of the feature


class LinesDialog(ChoiceDialog):
    BINDINGS: ClassVar[list[BindingType]] = [CORRECT]
    HINT = "enter explain · g give label · esc close"
    correct_line: Callable[[int], None]

    def action_correct(self) -> None:
        if self.table.items:
            self.correct_line(self.table.item)


def show_lines(view: View, feature: str, kind: str = "word") -> None:
    """List the training lines that hold a "word", "subword" or "word n-gram"."""
    run = view.run
    corpus, prefix = run.corpus, run.model.core.settings.label
    if corpus is None:
        view.shell.warn(NO_DATA)
        return
    pattern, origin = _pattern(feature, kind), cast(Any, corpus).origin

    @lru_cache(200)  # a line may be a whole corpus
    def cells(line: int) -> list[Cell]:
        labels = ", ".join(display_label(label, prefix) for label in corpus.labels(line, prefix))
        text = partial(_marked, _excerpt(corpus.text(line, prefix), pattern), pattern)
        return [Text(f"{origin.shown_number(line):,}", "dim"), literal(labels, "blue"), text]

    def explain(usage: Usage, line: int | None) -> None:
        if line is not None and run.kind == "labels":
            subject = {"label": None, "versus": None, "held_out": False}
            reopen = partial(show, usage, usage.lines.tolist().index(line))
            view.go("explain", text=corpus.text(line, prefix), on_return=reopen, **subject)

    def show(usage: Usage, cursor: int = 0) -> None:
        total = len(usage.lines)
        shares = (
            f"{display_label(name, prefix)} {percent(n / total)}" for name, n in usage.labels[:5]
        )
        heading = f"“{feature}” is in {so_many(total, run.corpus_name)}"
        if usage.searched < len(corpus):
            heading += f", of {usage.searched:,} searched"
        is_multi_label = sum(n for _, n in usage.labels) > total
        names = (display_label(name, prefix) for name, _ in usage.labels)
        labels = replace(
            name_column("label", names, most=BESIDE_TEXT), share=1 if is_multi_label else 0
        )
        last = origin.shown_number(len(corpus) - 1)
        columns = number_column("line", last), labels, Column("text", 30, share=6)
        dialog = LinesDialog(
            heading, " · ".join(shares), usage.lines.tolist(), cells, columns, large=True
        )
        dialog.table.cursor = cursor
        dialog.correct_line = lambda line: correct(view, corpus.text(line, prefix))
        view.app.push_screen(dialog, partial(explain, usage))

    def find(monitor: Monitor) -> Usage:
        return run.index(monitor).usage(feature, kind)

    view.ask_slowly("finding lines", find, show, key="lines")


def _pattern(feature: str, kind: str) -> re.Pattern[str]:
    """Return what marks the feature in a line's text."""
    core, starts, ends = visible(feature).removesuffix(" </s>"), True, True
    if kind == "subword":
        starts, ends = core.startswith("<"), core.endswith(">")
        core = core.removeprefix("<").removesuffix(">")
    before, after = r"(?<!\S)" if starts else "", r"(?!\S)" if ends else ""
    return re.compile(before + re.escape(core) + after)


def _excerpt(text: str, pattern: re.Pattern[str]) -> str:
    start = match.start() if len(text) > EXCERPT and (match := pattern.search(text)) else 0
    return visible(text[max(start - EXCERPT, 0) : start + EXCERPT])


def _marked(text: str, pattern: re.Pattern[str], width: int) -> Text:
    if (match := pattern.search(text)) and cell_len(text[: match.end()]) >= width:
        text = "…" + text[max(match.start() - width // 3, 0) :]
    marked = Text(text[: 2 * width])
    marked.highlight_regex(pattern, "bold underline yellow")
    return marked
