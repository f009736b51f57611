"""The Beam view's keys, most useful first: the bottom line shows as many as fit."""

from dataclasses import replace

from textual.binding import Binding

from fasttext_explorer.views.pair_view import PAIR_KEYS

FAR = 1 << 30  # more steps than any search has


def _key(key: str, action: str, about: str, caption: str = "") -> Binding:
    """A key with a caption is shown in the bottom line."""
    return Binding(key, action, caption or about, show=bool(caption), tooltip=about)


def _pair(
    keys: str, display: str, action: str, amount: float, about: str, caption: str = ""
) -> tuple[Binding, Binding]:
    """Two keys with opposite effects, which are listed as one."""
    more, less = keys.split()
    return (
        replace(_key(more, action.format(amount), about, caption), key_display=display),
        Binding(less, action.format(-amount), show=False),
    )


KEYS = (
    *_pair("right left", "←→", "step({})", 1, "Step back and forward", "Step"),
    _key("f", "force", "Force the chosen candidate, or stop forcing it", "Force"),
    _key("b", "ban(False)", "Ban the chosen token at this step, or allow it again", "Ban"),
    *_pair("plus,equals_sign minus", "+-", "turn('width', {})", 1, "Change the width", "Width"),
    *PAIR_KEYS,
    _key("w", "sweep", "Show the winner at other widths", "Sweep"),
    _key("space", "play", "Play the steps, or pause", "Play"),
    _key(
        "d",
        "failure",
        "Go to the step that loses the expected output, or a higher-scoring one",
        "Lost at",
    ),
    _key("m", "mistake", "Go to the next example that the model gets wrong", "Next mistake"),
    *_pair("down up", "↑↓", "move({})", 1, "Choose a candidate"),
    *_pair("end home", "home end", "step({})", FAR, "Go to the first step, or to the last"),
    _key("F", "prefix", "Type a prefix to force"),
    _key("B", "ban(True)", "Ban the chosen token at every step"),
    _key("L", "lengthen", "Double the maximum length"),
    _key("r", "reset", "Go back to the model's own settings"),
    *_pair("] [", "[ ]", "turn('length_penalty', {})", 0.2, "Change the length penalty"),
    *_pair("} {", "{ }", "turn('coverage_penalty', {})", 0.1, "Change the coverage penalty"),
    _key("v", "side", "Switch between the tree, the attention and the outputs"),
    _key("z", "zoom", "Give that pane the whole screen, or go back"),
    *_pair("pagedown pageup", "pgup pgdn", "page({})", 1, "Scroll that pane"),
)
