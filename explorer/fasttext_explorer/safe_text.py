"""The one way by which users' text reaches a terminal."""

import unicodedata

JOINERS = "\u200c\u200d"  # invisible, but part of Persian words and of emoji


def visible(text: str) -> str:
    """Spell out control characters and undecodable bytes, so that text cannot drive a terminal."""
    return text if text.isprintable() else "".join(map(_spell, text))


def _spell(char: str) -> str:
    if "\udc80" <= char <= "\udcff":  # a byte that surrogateescape stood in for
        return f"\\x{ord(char) - 0xDC00:02x}"
    if char.isprintable() or char in JOINERS or unicodedata.category(char) in ("Zs", "Cn"):
        return char
    return ascii(char)[1:-1]
