"""The colours of the dark and the light theme. Exported pages use the light ones."""

from rich.color import Color
from rich.terminal_theme import TerminalTheme

_DARK_AND_LIGHT = {
    "paper": ("#14171c", "#fcfcfa"),
    "ink": ("#dde2ea", "#1f2328"),
    "bar": ("#222732", "#e8ebf0"),
    "rule": ("#3a4252", "#c2c8d2"),
    "cursor": ("#283650", "#d6e6fb"),
    "black": ("#14171c", "#1f2328"),
    "red": ("#f4806e", "#c4362a"),
    "green": ("#5fd0a0", "#117a4e"),
    "yellow": ("#e8c268", "#8f6400"),
    "blue": ("#6cb0f8", "#0a5fc8"),
    "magenta": ("#c79bf2", "#8246c8"),
    "cyan": ("#5ccfdc", "#0f7382"),
    "white": ("#8891a1", "#6e7680"),
}
PALETTES = {  # by whether the theme is dark
    True: {name: dark for name, (dark, _) in _DARK_AND_LIGHT.items()},
    False: {name: light for name, (_, light) in _DARK_AND_LIGHT.items()},
}
NAMED = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")


def named_colours(dark: bool) -> TerminalTheme:
    rgb: dict[str, tuple[int, int, int]] = {
        name: Color.parse(code).get_truecolor() for name, code in PALETTES[dark].items()
    }
    normal = [rgb[name] for name in NAMED]
    return TerminalTheme(rgb["paper"], rgb["ink"], normal, [rgb["white"], *normal[1:]])
