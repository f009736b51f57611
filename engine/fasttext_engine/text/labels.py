"""Between labels and texts as people hold them, and the lines of fastText's format."""

import re
from collections.abc import Iterable

PREFIX = "__label__"
# A label is one token, so its spaces are stored as this sign. Stock fastText reads it as a letter.
SPACE = "␣"
SEPARATORS = "\0\t\n\v\f\r "
TO_SPACE_SIGN = str.maketrans(dict.fromkeys(SEPARATORS, SPACE))


def display_label(token: str, prefix: str = PREFIX) -> str:
    """Return the label that a token stands for, as the user typed it."""
    return (token.removeprefix(prefix) or token).replace(SPACE, " ")


def label_tokens(label: object, prefix: str = PREFIX) -> list[str]:
    """Return the tokens for a string, a number or a list of them. None, NaN and "" have none."""
    if isinstance(label, Iterable) and not isinstance(label, str | bytes):
        return list(dict.fromkeys(token for one in label for token in label_tokens(one, prefix)))
    if label is None or (isinstance(label, float) and label != label):
        return []
    name = as_text(label).strip()
    if name.startswith(prefix) and all(word.startswith(prefix) for word in name.split()):
        return name.split()
    return [prefix + name.translate(TO_SPACE_SIGN)] if name else []


def as_text(value: object) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def text_line(text: str, prefix: str = PREFIX) -> str:
    """Return `text` as one line with no label in it.

    A word that starts with the prefix is left out, as it is whenever a model predicts.
    """
    if prefix in text:
        text = re.sub(f"(?<![^{SEPARATORS}]){re.escape(prefix)}[^{SEPARATORS}]*", "", text)
    return text.replace("\r\n", " ").replace("\n", " ")
