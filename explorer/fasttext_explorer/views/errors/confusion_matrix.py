"""A confusion matrix of as many labels as fit: all of them, or else the most confused."""

from collections.abc import Iterator

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text

from fasttext_engine.analysis.evaluation import Evaluation
from fasttext_engine.analysis.report import Matrix
from fasttext_explorer.exports import unwrapped
from fasttext_explorer.figures import short_count
from fasttext_explorer.safe_text import visible
from fasttext_explorer.widgets.canvas import set_title, title_of
from fasttext_explorer.widgets.columns import shortened
from fasttext_explorer.widgets.grid import Grid
from fasttext_explorer.widgets.marks import literal, tint

CELL, WIDEST_CELL = 4, 8  # columns
NUMBER, NAME, LONGEST_NAME = 5, 19, 40
MOST_MEASURED = 500
AXES = "labels down, answers across"


def _errors(matrix: Matrix) -> np.ndarray:
    errors = matrix.lines.copy()
    np.fill_diagonal(errors, 0)
    return errors


class ConfusionMatrix(Grid):
    _evaluation: Evaluation | None = None
    _matrix: Matrix | None = None
    _most = 0
    _names = NAME  # the least width for the labels' names
    _margin = NAME  # their width as drawn
    _cell = CELL

    def open(self, evaluation: Evaluation | None) -> None:
        if evaluation is not self._evaluation:
            self._evaluation, self._most = evaluation, 0
            names = evaluation.model.label_names if evaluation else ()
            self._names = min(max(map(cell_len, names[:MOST_MEASURED]), default=0), NAME) + NUMBER
        self.on_resize()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.update()

    def on_resize(self) -> None:
        most = max(min(self.size.height - 1, (self.size.width - self._names) // CELL), 2)
        if self._evaluation is None:
            self._matrix, self.cells = None, 0
        elif most != self._most and self.size:
            self._most, self._matrix = most, self._evaluation.matrix(most)
            errors = _errors(self._matrix)
            self.cells, self.cursor = errors.size, int(errors.argmax())
        self.update()

    @property
    def across(self) -> int:
        return len(self._matrix.labels) if self._matrix else 1

    @property
    def pair(self) -> tuple[str, str]:
        """The label and the answer under the cursor."""
        assert self._matrix is not None
        row, column = divmod(self.cursor, self.across)
        return self._matrix.labels[row], self._matrix.labels[column]

    def cell_at(self, x: int, y: int) -> int | None:
        column = (x - self._margin) // self._cell
        return (y - 1) * self.across + column if y > 0 and 0 <= column < self.across else None

    def update(self) -> None:
        if self._matrix is None or self._evaluation is None:
            self.show()
            return
        matrix, size = self._matrix, len(self._evaluation.model.label_names)
        title = "Matrix" if self.across == size else f"The {self.across} most confused of {size:,}"
        label, predicted = self.pair
        cell = f"{label} → {predicted}: {matrix.lines.flat[self.cursor]:,}"
        set_title(self, title, f"{cell} · {AXES}" if self.has_focus else AXES)
        dark = self.app.current_theme.dark
        cursor = self.cursor if self.has_focus else None
        self.draw(lambda width, _: list(self._lines(matrix, width, dark, cursor)))

    def page(self) -> list[Text]:
        """Return the same matrix for a page, which is light and has no cursor."""
        if self._matrix is None:
            return []
        title = Text.assemble("\n", (str(title_of(self)), "bold"), (f"  {AXES}", "dim"))
        return [title, *map(unwrapped, self._lines(self._matrix, self.size.width, False, None))]

    def _lines(self, matrix: Matrix, width: int, dark: bool, cursor: int | None) -> Iterator[Text]:
        size = self.across
        longest = max(cell_len(visible(name)) for name in matrix.labels)
        self._margin = min(longest + NUMBER, LONGEST_NAME, max(width - size * CELL, NUMBER + 1))
        self._cell = cell = max(min((width - self._margin) // size, WIDEST_CELL), CELL)
        at_row, at_column = (-1, -1) if cursor is None else divmod(cursor, size)
        head = Text(" " * self._margin)
        for column in range(size):
            head.append(f"{column + 1} ".rjust(cell), "bold blue" if column == at_column else "dim")
        yield head
        worst = int(_errors(matrix).max())
        for row, counts in enumerate(matrix.lines.tolist()):
            name = literal(matrix.labels[row], "bold blue" if row == at_row else "")
            if name.cell_len > (room := self._margin - NUMBER):
                name = shortened(name, room, keep_end=True)
            line = Text.assemble((f"{row + 1:3} ", "dim"), name, " " * (room + 1 - name.cell_len))
            for column, count in enumerate(counts):
                style: Style | str = "dim"
                if (row, column) == (at_row, at_column):
                    style = "bold reverse blue"
                elif count:
                    strength = 0.3 if row == column else -0.2 - 0.8 * count / worst
                    style = tint(strength, dark)
                shown = short_count(count) if count else "·"
                line.append(set_cell_size(shown.rjust(cell - 1), cell), style)
            yield line
