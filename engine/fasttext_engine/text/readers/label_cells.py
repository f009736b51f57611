"""The labels that a table's cell holds."""

import ast
import functools
import re
import warnings
from typing import Any

from fasttext_engine.text.labels import label_tokens
from fasttext_engine.text.readers.options import NONE
from fasttext_engine.text.readers.table import cell_text

SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
MAX_LIST_CHARS = 20_000
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ITEM = re.compile(rf"(?:np\.\w+\()?(?:({QUOTED})|(-?[0-9]+\.?[0-9]*|True|False))\)?")


def cell_labels(cell: Any, prefix: str, separator: str | None) -> tuple[str, ...]:
    """Return the tokens of a cell's labels."""
    if isinstance(cell, list):
        return tuple(label_tokens([cell_text(each) for each in cell], prefix))
    return _text_labels(cell_text(cell), prefix, separator)


@functools.lru_cache(1 << 14)
def _text_labels(text: str, prefix: str, separator: str | None) -> tuple[str, ...]:
    text = text.strip()
    if text in SPREADSHEET_ERRORS:
        return ()
    names = [text]
    if separator != NONE and (items := _printed_list(text)) is not None:
        names = items
    elif separator not in (None, NONE):
        is_bracketed = text.startswith("[") and text.endswith("]")
        names = (text[1:-1] if is_bracketed else text).split(separator)
    return tuple(label_tokens(names, prefix))


def _printed_list(text: str) -> list[str] | None:
    """Read a list, a tuple or a set as Python and JSON print it, or NumPy does, with no commas."""
    if text[:1] + text[-1:] not in ("[]", "()", "{}") or len(text) > MAX_LIST_CHARS:
        return None
    items = ITEM.findall(text[1:-1])
    if ITEM.sub("", text[1:-1]).strip(", \t\r\n"):
        return None
    if text[0] != "[" and not (items and all(quoted for quoted, _ in items)):
        return None  # such as "(1)"
    return [_unquoted(quoted) if quoted else bare.rstrip(".") for quoted, bare in items]


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            text = str(ast.literal_eval(item.replace("\\/", "/")))
    except (ValueError, SyntaxError):
        return item[1:-1]
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # JSON's pairs
