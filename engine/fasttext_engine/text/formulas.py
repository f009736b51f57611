"""Keeping a spreadsheet from running the text of a CSV cell as a formula, in a way that is undone.

An apostrophe goes before the formula. Text that already has apostrophes there gets one more.
"""

import re

SIGNS = "=+\\-@＝＋－＠"
# A spreadsheet that splits at semicolons starts a cell after each one, whatever the quotes.
FORMULA = re.compile(rf"""\A(?='*[\s"]*[{SIGNS}])|(?<=;)(?='*"*[{SIGNS}])""")
ESCAPE = re.compile(rf"""\A'(?='*[\s"]*[{SIGNS}])|(?<=;)'(?='*"*[{SIGNS}])""")
MAY_BE_ESCAPE = re.compile(rf"""'[\s"]*+[{SIGNS}]""")  # quick to look for in a whole block
# A signed number or amount, or a dash for "none". A spreadsheet runs neither.
HARMLESS = re.compile(r"'*\s*(?:[+-][$€£]?(?:[.,]?\d[\d.,]*+(?:e[+-]?\d+)?|inf) ?[%€]?|-+)", re.I)


def escape_formula(text: str) -> str:
    return FORMULA.sub("'", text)


def escape_cell(text: str) -> str:
    """Escape a cell of a table that has no types, where "-1.5" stands for a number."""
    found = FORMULA.search(text) if ";" in text else FORMULA.match(text)  # matching is far quicker
    return escape_formula(text) if found and not HARMLESS.fullmatch(text) else text


def unescape_cell(text: str) -> str:
    return ESCAPE.sub("", text) if "'" in text and not HARMLESS.fullmatch(text) else text
