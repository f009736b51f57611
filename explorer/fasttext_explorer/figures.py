"""Shares, counts, times and sizes as text. Commands import this without loading Rich's console."""

import math
import os

from rich.filesize import decimal


def percent(share: float | None, digits: int = 0) -> str:
    """A share that would round to 0% or 100% is shown as <1% or >99%."""
    if share is None or not math.isfinite(share):
        return "–"
    step = 10**-digits
    if 0 < share * 100 < step / 2:
        return f"<{step:.{digits}f}%"
    if 100 - step / 2 <= share * 100 < 100:
        return f">{100 - step:.{digits}f}%"
    return f"{share:.{digits}%}"


def short_count(count: float) -> str:
    """Return at most four characters, such as 950, 1.2k or 34M."""
    for unit in ("", "k", "M", "G"):
        if unit and round(count, 1) < 10:
            return f"{count:.1f}{unit}"
        if round(count) < 1000:
            return f"{count:.0f}{unit}"
        count /= 1000
    return f"{count:.0f}T"


def minutes_and_seconds(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"


def short_time(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else minutes_and_seconds(seconds)


def file_size(path: str) -> str:
    return decimal(os.path.getsize(path))
