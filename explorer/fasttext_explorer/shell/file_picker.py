"""Choosing a file, by typing its path or by walking through folders."""

import os

from rich.text import Text
from textual import on
from textual.widgets import Input

from fasttext_engine.workflows.decoders import HF_PREFIX
from fasttext_explorer.figures import short_count
from fasttext_explorer.shell.dialogs import SearchDialog
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.text_box import TextBox

UP = os.pardir + os.sep
WHOLE_FOLDER = "(all of this folder)"


class FilePicker(SearchDialog):
    """Answers with a path. A folder's name ends in a separator."""

    def __init__(self, heading: str = "Open data or a model") -> None:
        columns = Column(), Column(width=8, right=True)
        super().__init__(heading, "", (), self._cells, columns, large=True)
        self._folder = ""

    def on_mount(self) -> None:
        self.query_one(TextBox).placeholder = "type a path, or hf:NAME"
        self.items = self.found("")

    def found(self, typed: str) -> list[str]:
        self._folder, start = os.path.split(os.path.expanduser(typed))
        try:
            with os.scandir(self._folder or os.curdir) as entries:
                names = [each.name + os.sep if each.is_dir() else each.name for each in entries]
        except (OSError, ValueError):
            return []
        names = [name for name in names if start.startswith(".") or not name.startswith(".")]
        names = [name for name in names if start.casefold() in name.casefold()]
        names.sort(key=lambda name: (name != start, not name.startswith(start), name.casefold()))
        return names if start else [*names, UP, WHOLE_FOLDER]

    def _cells(self, name: str) -> list[Cell]:
        if name == WHOLE_FOLDER:
            return [Text(name, "dim")]
        if name.endswith(os.sep):
            return [literal(name, "bold blue")]
        path = os.path.join(self._folder, name)
        size = f"{short_count(os.path.getsize(path))}B" if os.path.isfile(path) else ""
        return [name, Text(size, "dim")]

    @on(Input.Submitted)
    def _typed(self) -> None:
        typed = self.query_one(TextBox).text.strip()
        if typed.startswith(HF_PREFIX) or (typed and not self.table.items):
            self.action_answer(os.path.expanduser(typed))

    def choose(self, name: str) -> None:
        path = os.path.join(self._folder, name)
        if name == WHOLE_FOLDER:
            self.action_answer(os.path.normpath(self._folder))
        elif name.endswith(os.sep):
            path = os.path.join(os.path.normpath(path), "")
            self.query_one(TextBox).put(path)
            self.table.show(self.found(path), self._cells)
        else:
            self.action_answer(path)
