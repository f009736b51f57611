"""Between texts and the bytes that models see. Importing this does not import numba."""

import re
from collections.abc import Iterable

SEPARATORS = b"\0\t\n\v\f\r "  # what fastText splits words at
# Half of an emoji, as JSON may hold when a message was cut off. U+DC80 to U+DCFF stand for bytes.
HALF_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")
# Signs that text pasted from the web or saved on a Mac has, as patterns for their bytes.
UNPLAIN_SIGNS = {
    rb"\xcc[\x80-\xbf]": "accents stored as separate characters",
    rb"\xc2\xa0": "a no-break space",
}


def encode(text: str) -> bytes:
    """Return the bytes that `text` stands for, those that were not UTF-8 included."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return HALF_CHARACTER.sub("\ufffd", text).encode("utf-8", "surrogateescape")


def decode(data: bytes, errors: str = "surrogateescape") -> str:
    return data.decode("utf-8", errors)


def encode_lines(lines: Iterable[str]) -> bytes:
    return encode("\n".join([*lines, ""]))
