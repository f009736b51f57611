"""A line chart for an exported page, where a font's braille dots would not line up."""

import html
import math
from collections.abc import Iterator, Sequence

from fasttext_explorer.exports import Picture
from fasttext_explorer.widgets.chart import LOG_TICKS, Scale, Series, round_steps, thinned
from fasttext_explorer.widgets.palettes import PALETTES

WIDTH, HEIGHT = 820, 280  # of the plot, in pixels
LEFT, TOP, RIGHT, BOTTOM = 56, 10, 56, 30  # margins
TICKS = 8
COLOURS = PALETTES[False]


def svg_chart(series: Sequence[Series], last_x: float, scale: Scale) -> Picture:
    """Later series are on top. What is outside the scale is cut."""
    stretch = math.log10 if scale.log else float
    low, high = stretch(scale.low), stretch(scale.high)
    spare = max(high - low, 1e-9) / 20
    low, high, last_x = low - spare, high + spare, last_x or 1

    def x(epoch: float) -> float:
        return epoch / last_x * WIDTH

    def y(value: float) -> float:
        return min(max((high - stretch(value)) / (high - low), -10), 10) * HEIGHT

    frame, lines = [], []
    for tick in _y_ticks(scale):
        if 0 <= y(tick) <= HEIGHT:
            frame.append(f'<path d="M0 {y(tick):.1f}H{WIDTH}" stroke="{COLOURS["bar"]}"/>')
            frame.append(_text(-8, y(tick) + 4, scale.name(tick), "end", COLOURS["white"]))
    frame.append(_text(0, HEIGHT + 20, "epoch", "end", COLOURS["white"]))
    for tick in _steps(0, last_x)[1:]:
        if tick <= last_x * 1.001:
            frame.append(_text(x(tick), HEIGHT + 20, f"{tick:g}", "middle", COLOURS["white"]))
    for each in series:
        points = [p for p in thinned(each) if math.isfinite(p[1]) and (p[1] > 0 or not scale.log)]
        path = " ".join(f"{x(epoch):.1f},{y(value):.1f}" for epoch, value in points)
        lines.append(f'<polyline points="{path}" stroke="{COLOURS[each.colour]}"/>')
        if points and each.tag and 0 <= (end := y(points[-1][1])) <= HEIGHT:
            frame.append(
                _text(x(points[-1][0]) + 6, end + 4, each.tag, "start", COLOURS[each.colour])
            )
    size = LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM
    return Picture(
        f'<svg role="img" width="{size[0]}" viewBox="{-LEFT} {-TOP} {size[0]} {size[1]}"'
        f' font-size="12">{"".join(frame)}'
        f'<path d="M0 0V{HEIGHT}H{WIDTH}" fill="none" stroke="{COLOURS["rule"]}"/>'
        f'<svg width="{WIDTH}" height="{HEIGHT}" fill="none" stroke-width="2">'
        f"{''.join(lines)}</svg></svg>"
    )


def _text(x: float, y: float, text: str, anchor: str, colour: str) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{html.escape(text)}</text>'


def _steps(low: float, high: float) -> list[float]:
    step = round_steps(max(high - low, 1e-9) / TICKS)[0]
    return [round(n * step, 12) for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _y_ticks(scale: Scale) -> Iterator[float]:
    if not scale.log:
        yield from _steps(scale.low, scale.high)
        return
    powers = range(math.floor(math.log10(scale.low)), math.ceil(math.log10(scale.high)) + 1)
    for first in LOG_TICKS[: 3 if len(powers) <= 4 else 1]:
        yield from (first * 10.0**power for power in powers)
