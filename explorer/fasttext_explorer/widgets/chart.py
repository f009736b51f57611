"""Line charts in braille dots, eight to a cell. It needs only Rich."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import fmean

from rich.text import Text

from fasttext_explorer.widgets.marks import in_runs

DOTS = ((1, 2, 4, 64), (8, 16, 32, 128))  # the bit of each column and row of a cell
BRAILLE = 0x2800
MOST_POINTS = 2000
MOST_TICKS = 12
LOG_TICKS = (1, 5, 2, 3, 4, 7)  # in each decade, the roundest first
SLACK = 1.2  # finer ticks are used unless they widen the range by more than this factor


@dataclass(frozen=True, slots=True)
class Series:
    points: Sequence[tuple[float, float]]  # in order of x
    colour: str
    tag: str = ""  # written beside its last point


@dataclass(frozen=True, slots=True)
class Scale:
    low: float
    high: float
    name: Callable[[float], str]  # of a tick
    log: bool = False


def round_steps(smallest: float, firsts: Sequence[float] = (1, 2, 5)) -> list[float]:
    """Return some round numbers, from the first that is at least `smallest`."""
    power = 10.0 ** math.floor(math.log10(smallest))
    steps = (power * decade * first for decade in (1, 10, 100) for first in firsts)
    return [step for step in steps if step >= smallest]


def y_scale(low: float, high: float, rows: int) -> tuple[float, float, int]:
    """Return the bottom row's value, a round step between ticks, and the rows from tick to tick.

    Ticks then stand evenly, in the middle of their rows, and little room is wasted.
    """
    span, scales = max(high - low, abs(high) / 100, 1e-9), []
    for step in round_steps(span / min(rows, MOST_TICKS), (1, 2, 2.5, 5)):
        bottom = math.floor(low / step + 1e-9) * step
        apart = min(int(step * (rows - 0.6) / max(high - bottom, span)), rows - 1)
        if apart >= min(2, rows - 1):
            scales.append((step / apart, bottom, step, apart))
    tight = [scale[1:] for scale in scales if scale[0] <= SLACK * min(scales)[0]]
    return tight[0] if tight else (low, span, rows - 1)


def _linear_ticks(scale: Scale, rows: int) -> tuple[float, float, dict[int, float]]:
    """Return the bottom row's value, a row's height, and the ticks by their row from the bottom."""
    bottom, step, apart = y_scale(scale.low, scale.high, rows)
    return bottom, step / apart, {up: bottom + step * (up // apart) for up in range(0, rows, apart)}


def _log_ticks(scale: Scale, rows: int) -> tuple[float, float, dict[int, float]]:
    """The same, with the first two as logarithms. Only figures that fall on a row get a tick."""
    low, high = math.log10(scale.low), math.log10(scale.high)
    decade = max(rows - 1.25, 1) / (high - low)  # in rows
    decade = math.floor(decade) or 1 / math.ceil(1 / decade)
    lowest = math.floor(low * decade + 0.375)
    ticks: dict[int, float] = {}
    for first in LOG_TICKS:
        for power in range(math.floor(low) - 1, math.ceil(high) + 1):
            place = (power + math.log10(first)) * decade - lowest
            up = round(place)
            is_clear = not ticks.keys() & {up - 1, up, up + 1}
            if 0 <= up < rows and abs(place - up) <= 0.25 and is_clear:
                ticks[up] = first * 10.0**power
    return lowest / decade, 1 / decade, ticks


def _logarithms(series: Series) -> Series:
    return replace(series, points=[(x, math.log10(y)) for x, y in thinned(series) if y > 0])


def thinned(series: Series) -> list[tuple[float, float]]:
    return [*series.points[:: len(series.points) // MOST_POINTS + 1], *series.points[-1:]]


class _Grid:
    def __init__(self, width: int, height: int, last_x: float, low: float, high: float) -> None:
        self.width, self.height, self.last_x, self.low, self.high = width, height, last_x, low, high
        self.cells: dict[tuple[int, int], tuple[str, str]] = {}  # a character and its style
        self._tags: list[tuple[float, int]] = []  # the value and the row of each

    def x(self, value: float) -> int:
        return round(min(value / self.last_x, 1) * (2 * self.width - 1))

    def y(self, value: float) -> int:
        share = (self.high - value) / (self.high - self.low)
        return round(min(max(share, -1), 2) * (4 * self.height - 1))

    def plot(self, series: Series) -> None:
        finite = (point for point in thinned(series) if math.isfinite(point[1]))
        columns = groupby(finite, lambda point: self.x(point[0]))
        path = [(x, self.y(fmean(value for _, value in some))) for x, some in columns]
        dots: dict[tuple[int, int], int] = {}  # a cell has one colour, so it shows one series
        for (x0, y0), (x1, y1) in pairwise([*path[:1], *path]):
            steps = max(x1 - x0, abs(y1 - y0), 1)
            for step in range(steps + 1):
                x = round(x0 + (x1 - x0) * step / steps)
                y = round(y0 + (y1 - y0) * step / steps)
                place = x // 2, y // 4
                dots[place] = dots.get(place, 0) | DOTS[x % 2][y % 4]
                self.cells[place] = chr(BRAILLE + dots[place]), series.colour

    def tag(self, series: Series) -> None:
        (end, value), size = series.points[-1], len(series.tag)
        x, y = self.x(end) // 2, self.y(value) // 4
        start = x + 2 if x + 2 + size <= self.width else self.width - size
        for row in (y, y - 1, y + 1, y - 2, y + 2, y + 3):
            places = [(start + n, row) for n in range(size)]
            is_free = 0 <= row < self.height and not any(place in self.cells for place in places)
            if is_free and all((value - other) * (row - at) <= 0 for other, at in self._tags):
                self._tags.append((value, row))  # so that a lower figure never stands higher
                style = f"bold {series.colour}"
                self.cells.update(zip(places, ((char, style) for char in series.tag), strict=True))
                return

    def row(self, y: int) -> Text:
        return in_runs(self.cells.get((x, y), (" ", "")) for x in range(self.width))


def chart(
    series: Sequence[Series], size: tuple[int, int], last_x: float, scale: Scale
) -> list[Text]:
    """Return the lines of a chart. Later series are on top; what is outside the range is cut."""
    height = size[1] - 1
    if size[0] < 16 or height < 2:
        return []
    if scale.log:
        bottom, row, ticks = _log_ticks(scale, height)
        series = [_logarithms(each) for each in series]
    else:
        bottom, row, ticks = _linear_ticks(scale, height)
    names = {height - 1 - up: scale.name(tick) for up, tick in ticks.items()}
    margin = max(map(len, names.values()), default=0)
    limits = bottom - 0.375 * row, bottom + (height - 0.625) * row  # the lowest and highest dots
    grid = _Grid(max(size[0] - margin - 2, 1), height, last_x or 1, *limits)
    for each in series:
        grid.plot(each)
    for each in reversed(series):
        if each.tag and each.points and math.isfinite(each.points[-1][1]):
            grid.tag(each)
    lines = [
        Text.assemble(
            (f"{names.get(y, ''):>{margin}} {'┤' if y in names else '│'}", "dim"), grid.row(y)
        )
        for y in range(height)
    ]
    return [*lines, Text(_x_axis(grid, margin + 2), "dim")]


def _x_axis(grid: _Grid, margin: int) -> str:
    axis = "epoch"
    step = round_steps(grid.last_x / max(min(grid.width // 7, 10), 1))[0]
    for mark in (step * n for n in range(1, 11)):
        name = f"{mark:g}"
        start = margin + grid.x(mark) // 2 + 1 - len(name)
        if start > len(axis) and mark <= grid.last_x * 1.001:
            axis = axis.ljust(start) + name
    return axis
