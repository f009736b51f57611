"""Keeping a spreadsheet from running the text of a CSV cell as a formula, in a way that is undone.

An apostrophe goes before the formula. Text that already has apostrophes there gets one more.
"""

import re

SIGNS = "=+\\-@＝＋－＠"
AT_START = rf"""'*[\s"]*[{SIGNS}]"""
# A spreadsheet that splits at semicolons starts a cell after each one, whatever the quotes.
FORMULA = re.compile(rf"""\A(?={AT_START})|(?<=;)(?='*"*[{SIGNS}])""")
# The middle of a user's own cell is changed only before a call of a function or of a program.
CALL = rf"""'*"*[{SIGNS}][^;]*?[a-zA-Z0-9][(|]"""
CELL_FORMULA = re.compile(rf"\A(?={AT_START})|(?<=;)(?={CALL})")
ESCAPE = re.compile(rf"\A'(?={AT_START})|(?<=;)'(?={CALL})")
MAY_BE_ESCAPE = re.compile(rf"""'[\s"]*+[{SIGNS}]""")  # quick to look for in a whole block
# A signed number, amount or phone number, or a dash for "none". None can call or refer to anything.
HARMLESS = re.compile(
    r"'*\s*(?:[+-][$€£]?(?:[.,]?\d[\d.,]*+(?:e[+-]?\d+)?|inf) ?[%€]?|\+[\d ()./-]++|-+)", re.I
)


def escape_formula(text: str) -> str:
    return FORMULA.sub("'", text)


def escape_cell(text: str) -> str:
    """Escape a cell of a user's table, which has no types, so that "-1.5" stands for a number."""
    # Matching at the start alone is far quicker.
    found = CELL_FORMULA.search(text) if ";" in text else CELL_FORMULA.match(text)
    return CELL_FORMULA.sub("'", text) if found and not HARMLESS.fullmatch(text) else text


def unescape_cell(text: str) -> str:
    return ESCAPE.sub("", text) if "'" in text and not HARMLESS.fullmatch(text) else text
