"""Between labels and texts as people hold them, and the lines of fastText's format."""

import re
import unicodedata
from collections.abc import Iterable

from fasttext_engine.text.encoding import SEPARATORS, decode

PREFIX = "__label__"
# A label is one token, so its spaces are stored as this sign. Stock fastText reads it as a letter.
SPACE = "␣"
BETWEEN_WORDS = decode(SEPARATORS)
TO_SPACE_SIGN = str.maketrans(dict.fromkeys(BETWEEN_WORDS, SPACE))
WHOLE_FLOAT = re.compile(r"(-?[0-9]+)\.0+")
MISSING = ("nan", "<NA>", "NaT")  # how NumPy's and pandas' empty cells print
# Full-width letters become ASCII's, and signs with no width go.
TO_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x200B: None, 0xFEFF: None}


class LabelName(str):
    """A label as people read it. Output for programs gives its `token`, which has the prefix."""

    __slots__ = ("token",)
    token: str


def display_label(token: str, prefix: str = PREFIX) -> LabelName:
    """Return the label that a token stands for, as the user typed it."""
    name = LabelName((token.removeprefix(prefix) or token).replace(SPACE, " "))
    name.token = token
    return name


def label_tokens(label: object, prefix: str = PREFIX) -> list[str]:
    """Return the tokens for a string, a number or a list of them. None, NaN and "" have none."""
    if isinstance(label, Iterable) and not isinstance(label, str | bytes):
        return list(dict.fromkeys(token for one in label for token in label_tokens(one, prefix)))
    if label is None or (not isinstance(label, str) and str(label) in MISSING):
        return []
    name = as_text(label).strip()
    if name.startswith(prefix) and all(word.startswith(prefix) for word in name.split()):
        return name.split()
    # pandas writes 4 as 4.0 once its column has a gap, and a spreadsheet turns that back into 4.
    if whole := WHOLE_FLOAT.fullmatch(name):
        name = whole[1]
    return [prefix + name.translate(TO_SPACE_SIGN)] if name else []


def spelling_key(name: str) -> str:
    """Return what the spellings of one label share, whatever their case, spacing and Unicode form.

    A full stop or a comma at the end does not count either. The case of a lone letter does.
    """
    name = unicodedata.normalize("NFC", name.translate(TO_NARROW))
    name = " ".join(name.replace(SPACE, " ").split())
    name = name.rstrip(".,; ") or name
    return name.casefold() if len(name) > 1 else name


def as_text(value: object) -> str:
    return decode(value) if isinstance(value, bytes) else str(value)


def text_line(text: str, prefix: str = PREFIX) -> str:
    """Return `text` as one line with no label in it.

    A word that starts with the prefix is left out, as it is whenever a model predicts.
    """
    if prefix in text:
        text = re.sub(f"(?<![^{BETWEEN_WORDS}]){re.escape(prefix)}[^{BETWEEN_WORDS}]*", "", text)
    return text.replace("\r\n", " ").replace("\n", " ")


def starts_with_label(line: str, prefix: str = PREFIX) -> bool:
    """Whether the line starts as fastText's format does, and not as CSV: `__label__a,text`."""
    return re.match(rf"{re.escape(prefix)}[^\s,;|]*\s", line) is not None
