"""The dark and the light theme. Views use named colours, which each theme makes readable."""

from rich.color import Color
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

from fasttext_explorer.widgets.marks import PALETTES

NAMED = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")


def app_theme(dark: bool) -> Theme:
    palette = PALETTES[dark]
    return Theme(
        name="dark" if dark else "light",
        dark=dark,
        primary=palette["blue"],
        secondary=palette["cyan"],
        accent=palette["blue"],
        success=palette["green"],
        warning=palette["yellow"],
        error=palette["red"],
        foreground=palette["ink"],
        background=palette["paper"],
        surface=palette["paper"],
        panel=palette["bar"],
        variables={
            "border-blurred": palette["rule"],
            "scrollbar": palette["rule"],
            "scrollbar-background": palette["paper"],
            "input-selection-background": palette["blue"] + " 30%",
        },
    )


def named_colours(dark: bool) -> TerminalTheme:
    rgb: dict[str, tuple[int, int, int]] = {
        name: Color.parse(code).get_truecolor() for name, code in PALETTES[dark].items()
    }
    normal = [rgb[name] for name in NAMED]
    return TerminalTheme(rgb["paper"], rgb["ink"], normal, [rgb["white"], *normal[1:]])
