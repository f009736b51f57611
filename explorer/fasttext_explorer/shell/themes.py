"""The dark and the light theme. Views use named colours, which each theme makes readable."""

from textual.theme import Theme

from fasttext_explorer.widgets.palettes import PALETTES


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
