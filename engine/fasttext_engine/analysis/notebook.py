"""A text with each word tinted by its contribution, as HTML that a notebook shows."""

import html
from collections.abc import Sequence

MOST_WORDS = 2000
MOST_LETTERS = 1000  # of one word
FOR, AGAINST = "17, 122, 78", "196, 54, 42"  # red, green and blue
DEEPEST_TINT = 0.5  # opacity, which keeps the text readable in a light or a dark theme


def tinted_html(heading: str, words: Sequence[tuple[str, float]]) -> str:
    """Words that count against the label are underlined too, so colour is not the only sign."""
    shown = words[:MOST_WORDS]
    largest = max((abs(contribution) for _, contribution in shown), default=0) or 1
    spans = []
    for text, contribution in shown:
        opacity = DEEPEST_TINT * abs(contribution) / largest
        colour = FOR if contribution >= 0 else AGAINST
        style = f"padding: 0.15em; background: rgba({colour}, {opacity:.2f})"
        if contribution < -0.1 * largest:
            style += "; text-decoration: underline"
        word = _escape(text[:MOST_LETTERS])
        spans.append(f'<span title="{contribution:+.3f}" style="{style}">{word}</span>')
    if len(words) > len(shown):
        spans.append(f"… and {len(words) - len(shown):,} more")
    # These two classes keep MathJax from reading a user's dollar signs as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_escape(heading)}</b></p>'
        f'<p style="line-height: 2">{" ".join(spans)}</p></div>'
    )


def _escape(text: str) -> str:
    """A notebook is saved as UTF-8, so undecodable bytes are spelled out."""
    return html.escape(text.encode(errors="backslashreplace").decode())
