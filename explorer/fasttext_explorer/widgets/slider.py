"""A slider from 0 to 1."""

import math

from rich.text import Text

from fasttext_explorer.widgets.grid import Grid

STEPS = 100
MARGIN = 8  # columns, for the value


class Slider(Grid):
    """Left and right move it by a hundredth, and up and down by five."""

    cells = STEPS + 1
    value = 0.0  # it may be set between two steps

    def put(self, value: float) -> None:
        self.value, self.cursor = value, round(value * STEPS)
        self.update()

    def move_to(self, cell: int) -> None:
        if 0 <= cell <= STEPS and cell / STEPS != self.value:
            self.put(cell / STEPS)
            self.post_message(self.Highlighted(self))

    @property
    def across(self) -> int:
        return 5

    @property
    def _length(self) -> int:
        return max(self.size.width - MARGIN - 2, 1)

    def action_move(self, right: int, down: int) -> None:
        steps, place = right + down * self.across, round(self.value * STEPS, 6)
        start = math.floor(place) if steps > 0 else math.ceil(place)
        self.move_to(max(min(start + steps, STEPS), 0))

    def cell_at(self, x: int, y: int) -> int | None:
        return max(min(round((x - MARGIN) / self._length * STEPS), STEPS), 0)

    def update(self) -> None:
        def line(width: int, height: int) -> list[Text]:
            before = round(self.value * self._length)
            track = ("━" * before + "●", "blue"), ("─" * (self._length - before), "dim")
            is_on_step = self.value == self.cursor / STEPS
            shown = f"{self.value:.2f}" if is_on_step else f"{self.value:g}"
            return [Text.assemble((f" {shown}".ljust(MARGIN), "bold"), *track)]

        self.draw(line)
