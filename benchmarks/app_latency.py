"""How soon the app answers, seen from a pseudo-terminal: its first frame, and each key in Explain.

Give the files that the app should open. With --cold, the kernel cache starts empty.
"""

import argparse
import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator

SENTENCE = "my new card still has not come and I would like to know where it is right now please"
CONTROL = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")
PATIENCE = 300


class Terminal:
    def __init__(self, files: list[str], columns: int, lines: int, cache: str | None) -> None:
        self.port, other = pty.openpty()
        fcntl.ioctl(other, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        env = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        env |= {"NUMBA_CACHE_DIR": cache} if cache else {}
        command = [sys.executable, "-m", "fasttext_explorer", *files]
        self.began = time.perf_counter()
        self.process = subprocess.Popen(command, stdin=other, stdout=other, stderr=other, env=env)
        self.drawn = b""  # since the last key
        os.close(other)

    def wait_for(self, *patterns: str) -> float:
        """Return the seconds from the last key, or the start, until all have been drawn."""
        while not all(re.search(each.encode(), CONTROL.sub(b"", self.drawn)) for each in patterns):
            if not select.select([self.port], [], [], PATIENCE)[0]:
                raise TimeoutError(patterns)
            self.drawn += os.read(self.port, 1 << 20)
        return time.perf_counter() - self.began

    def press(self, keys: str, pause: float = 0.15) -> None:
        """Wait as a quick typist does, and then send the keys."""
        until = time.perf_counter() + pause
        while (left := until - time.perf_counter()) > 0:
            if select.select([self.port], [], [], left)[0]:
                os.read(self.port, 1 << 20)
        self.began, self.drawn = time.perf_counter(), b""
        os.write(self.port, keys.encode())


def typing_waits(terminal: Terminal, pause: float) -> list[float]:
    """Type a sentence into Explain, and time the first key of each word."""
    terminal.press("\x15", pause)  # Ctrl-U empties the box
    waits = []
    for count, word in enumerate(SENTENCE.split(), 1):
        terminal.press(word[0])
        waits.append(terminal.wait_for(f"of {count} word|nothing here", r"\? it"))
        for key in f"{word[1:]} ":
            terminal.press(key)
    return waits


def measure(terminal: Terminal, cold: bool) -> Iterator[tuple[str, str]]:
    yield "first frame", f"{terminal.wait_for('Explain'):.2f} s"
    if cold:
        yield "says that it is compiling", f"{terminal.wait_for('ompiling'):.2f} s"
    yield "trained or opened", f"{terminal.wait_for('Done|words? known'):.2f} s"
    terminal.press("2", 1)
    waits = [1000 * wait for wait in typing_waits(terminal, 30 if cold else 3)]
    typing = f"{statistics.median(waits):.0f} ms (slowest {max(waits):.0f})"
    yield "from a key to its explanation", typing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--size", type=int, nargs=2, default=(120, 36), help="columns and lines")
    parser.add_argument("--cold", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        terminal = Terminal(args.files, *args.size, cache if args.cold else None)
        try:
            for what, time_taken in measure(terminal, args.cold):
                print(f"{what:32}{time_taken}", flush=True)
        finally:
            terminal.process.kill()


if __name__ == "__main__":
    main()
