"""What every command prints: JSON on stdout, progress and notes on stderr."""

import dataclasses
import json
import math
import shutil
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from fasttext_engine.compute.activity import is_compiling
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.encoding import decode
from fasttext_engine.text.labels import LabelName
from fasttext_explorer.figures import minutes_and_seconds
from fasttext_explorer.safe_text import visible

REDRAW_SECONDS = 0.1
BAR_WIDTH = 20


def plain(value: Any) -> Any:
    """Turn an engine result into what JSON can hold; NaN and infinity become null.

    A label is given as the model stores it, with its prefix.
    """
    if isinstance(value, LabelName):
        return value.token
    if dataclasses.is_dataclass(value):
        return {part.name: plain(getattr(value, part.name)) for part in dataclasses.fields(value)}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: Any) -> None:
    print(json.dumps(plain(result), indent=1))


def write_bytes(data: bytes) -> None:
    """Print users' bytes as they are to a file or a pipe, and harmlessly to a terminal."""
    if sys.stdout.isatty():
        lines = decode(data).split("\n")
        sys.stdout.write("\n".join(map(visible, lines)))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)


def note(message: str) -> None:
    """Tell the user something that is not part of the result."""
    clear = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(clear + visible(message), file=sys.stderr)


def progress_line(progress: Progress, is_bleu: bool = False) -> str:
    filled = round(progress.fraction * BAR_WIDTH)
    parts = [f"{progress.stage} {'━' * filled}{'·' * (BAR_WIDTH - filled)} {progress.fraction:.0%}"]
    if progress.loss is not None:
        parts.append(f"loss {progress.loss:.4f}")
    if progress.valid_score is not None:
        score = progress.valid_score
        parts.append(f"held-out BLEU {100 * score:.1f}" if is_bleu else f"held-out {score:.1%}")
    if progress.seconds_left is not None:
        parts.append(f"{minutes_and_seconds(progress.seconds_left)} left")
    return "  ".join(parts)


@contextmanager
def progress_bar(is_bleu: bool = False) -> Iterator[Monitor]:
    """Yield a monitor whose reports are drawn on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        yield Monitor()
        return
    latest: Progress | None = None
    done = threading.Event()

    def remember(progress: Progress) -> None:
        nonlocal latest
        if latest and latest.stage == progress.stage and progress.valid_score is None:
            progress = dataclasses.replace(progress, valid_score=latest.valid_score)
        latest = progress

    def draw() -> None:
        while not done.wait(REDRAW_SECONDS):
            if is_compiling():
                line = "compiling for this processor (first run only)"
            else:
                line = progress_line(latest, is_bleu) if latest else ""
            sys.stderr.write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")
        sys.stderr.write("\r\x1b[K")
        sys.stderr.flush()

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield Monitor(remember)
    finally:
        done.set()
        drawer.join()
