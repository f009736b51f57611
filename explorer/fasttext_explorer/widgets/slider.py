"""A slider from 0 to 1."""

from rich.text import Text

from fasttext_explorer.widgets.grid import Grid

STEPS = 100
MARGIN = 7  # columns, for the value


class Slider(Grid):
    """Left and right move it by a hundredth, and up and down by five."""

    cells = STEPS + 1

    @property
    def value(self) -> float:
        return self.cursor / STEPS

    @property
    def across(self) -> int:
        return 5

    @property
    def _length(self) -> int:
        return max(self.size.width - MARGIN - 2, 1)

    def action_move(self, right: int, down: int) -> None:
        self.move_to(max(min(self.cursor + right + down * self.across, STEPS), 0))

    def cell_at(self, x: int, y: int) -> int | None:
        return max(min(round((x - MARGIN) / self._length * STEPS), STEPS), 0)

    def update(self) -> None:
        def line(width: int, height: int) -> list[Text]:
            before = round(self.value * self._length)
            track = ("━" * before + "●", "blue"), ("─" * (self._length - before), "dim")
            return [Text.assemble((f" {self.value:.2f}".ljust(MARGIN), "bold"), *track)]

        self.draw(line)
