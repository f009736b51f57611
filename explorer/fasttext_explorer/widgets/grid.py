"""A canvas of equal cells, one of which has the cursor."""

from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from fasttext_explorer.widgets.canvas import Canvas


class Grid(Canvas, can_focus=True):
    """Cells are numbered row by row. A subclass draws them and says where they are."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "move(-1, 0)", show=False),
        Binding("right", "move(1, 0)", show=False),
        Binding("up", "move(0, -1)", show=False),
        Binding("down", "move(0, 1)", show=False),
        Binding("enter", "choose", show=False),
    ]
    cursor = 0
    cells = 0

    @dataclass
    class Event(Message):
        grid: "Grid"

        @property
        def control(self) -> "Grid":
            return self.grid

    class Highlighted(Event):
        """The user moved the cursor."""

    class Chosen(Event):
        """Enter, or a click on the cell that has the cursor."""

    @property
    def across(self) -> int:
        raise NotImplementedError

    def cell_at(self, x: int, y: int) -> int | None:
        raise NotImplementedError

    def update(self) -> None:
        raise NotImplementedError

    def move_to(self, cell: int) -> None:
        if 0 <= cell < self.cells and cell != self.cursor:
            self.cursor = cell
            self.update()
            self.post_message(self.Highlighted(self))

    def action_move(self, right: int, down: int) -> None:
        self.move_to(self.cursor + right + down * self.across)

    def action_choose(self) -> None:
        if self.cells:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (cell := self.cell_at(*offset)) is not None:
            if cell == self.cursor:
                self.action_choose()
            else:
                self.move_to(cell)
