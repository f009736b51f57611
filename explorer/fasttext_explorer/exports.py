"""Files and commands that leave the program. Users' text stays text in each of them."""

import csv
import html
import io
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, split_graphemes
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text

from fasttext_engine.storage.atomic import PathLike, atomic_write
from fasttext_engine.text.formulas import escape_formula
from fasttext_explorer import PROGRAM
from fasttext_explorer.safe_text import visible
from fasttext_explorer.widgets.palettes import named_colours

PAGE_COLUMNS = 110
PAPER = named_colours(dark=False)
PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ margin: 2rem auto; padding: 0 1rem; width: fit-content; color: #1f2328; background: #fff; }}
h1 {{ font: 600 1.25rem system-ui, sans-serif; max-width: 55rem; overflow-wrap: anywhere; }}
pre {{ font: 14px/1.2 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }}
svg {{ display: block; max-width: 100%; }}
.wide {{ display: inline-block; width: 2ch; text-align: center; }}
</style>
</head>
<body>
<h1>{title}</h1>
<pre>{body}</pre>
</body>
</html>
"""


@dataclass(frozen=True, slots=True)
class Export:
    """What a view shows, as a page and, if it has a header, as a table too."""

    title: str
    page: Sequence[RenderableType]
    header: Sequence[str] = ()
    rows: Iterable[Sequence[object]] = ()


@dataclass(frozen=True, slots=True)
class Picture:
    """A part of a page that is drawn. Whoever makes `svg` escapes any text in it."""

    svg: str

    def __rich__(self) -> str:
        return ""


def unwrapped(line: Text) -> Text:
    """Return a line of a picture, which may be wider than the page."""
    return Text.assemble(line, no_wrap=True, overflow="ignore")


def html_page(title: str, *renderables: RenderableType) -> str:
    """Return a page that holds no script and no link, and loads nothing."""
    console = Console(
        file=io.StringIO(),
        width=PAGE_COLUMNS,
        color_system="truecolor",
        legacy_windows=False,
        markup=False,
        emoji=False,
        highlight=False,
    )
    body = "".join(_html(part, console) for part in renderables)
    return PAGE.format(title=html.escape(visible(title)), body=body)


def _html(part: RenderableType, console: Console) -> str:
    if isinstance(part, Picture):
        return part.svg
    segments = Segment.simplify(console.render(part))
    return "".join(_span(segment) for segment in segments if not segment.control)


def _span(segment: Segment) -> str:
    text = "\n".join(_in_cells(visible(line)) for line in segment.text.split("\n"))
    style = segment.style.get_html_style(PAPER) if segment.style else ""
    return f'<span style="{style}">{text}</span>' if style else text


def _in_cells(text: str) -> str:
    """Escape text, and give Chinese and emoji two columns, as a terminal does and fonts do not."""
    if text.isascii() or cell_len(text) == len(text):
        return html.escape(text)
    parts = (
        (html.escape(text[start:end]), width) for start, end, width in split_graphemes(text)[0]
    )
    return "".join(f'<span class="wide">{part}</span>' if n == 2 else part for part, n in parts)


def save_html(path: PathLike, title: str, *renderables: RenderableType) -> None:
    page = html_page(title, *renderables)
    with atomic_write(path) as file:
        file.write(page.encode())


def save_csv(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Save a table for a spreadsheet. Pass numbers as numbers: the string "-1" is saved as text."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    with atomic_write(path) as file:
        file.write(table.getvalue().encode("utf-8-sig"))  # without a BOM, Excel garbles UTF-8


def _cell(value: object) -> object:
    return escape_formula(visible(value)) if isinstance(value, str) else value


def command_line(*words: object) -> str:
    """Return `fasttext-explore` with these arguments, quoted for this system's shell."""
    arguments = [PROGRAM, *map(str, words)]
    if os.name == "nt":
        return " ".join(map(_quote_for_windows, arguments))
    return " ".join(map(_quote, arguments))


def _quote(word: str) -> str:
    if visible(word) == word:
        return shlex.quote(word)
    # Control characters must not reach the terminal raw. bash and zsh read this form.
    return "$'" + "".join(f"\\x{byte:02x}" for byte in word.encode(errors="surrogateescape")) + "'"


def _quote_for_windows(word: str) -> str:
    """Quote for PowerShell, in whose single quotes only a single quote has a meaning."""
    if re.fullmatch(r"[\w./\\:-]+", word):
        return word
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", visible(word)) + "'"
