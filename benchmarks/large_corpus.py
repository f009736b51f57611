"""Train a huge file in the app, in a pseudo-terminal: how soon keys are answered, and the memory.

python -m benchmarks.large_corpus DATA [--gigabytes 2] [--seconds 30]

Training is stopped after --seconds, and then the other views are opened. It needs Linux.
"""

import statistics
import threading
import time
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path

import psutil
from benchmarks import harness
from benchmarks.app_latency import Terminal, typing_waits

LINES_A_WORD = 100
TABS = {"6": "No seq2seq model", "1": "retrain"}
VIEWS = {"Errors": ("5", "most confident first"), "Subwords": ("3", "of the buckets")}


def huge_file(data, size):
    """Repeat a data set, with a new word in every few lines, so that texts and words are many."""
    lines = Path(harness.data_file(data, "sgd-acts/train.txt")).read_bytes().splitlines(True)
    parts = [b"".join(lines[at : at + LINES_A_WORD]) for at in range(0, len(lines), LINES_A_WORD)]
    with open(path := harness.SCRATCH / "huge.txt", "wb") as file:
        for number, part in zip(count(), cycle(parts)):
            file.write(part.replace(b"\n", b" ref%d\n" % number))
            if file.tell() >= size:
                return path


class WatchedTerminal(Terminal):
    """It also follows the app's memory. Own memory leaves out mapped files."""

    def __init__(self, path):
        super().__init__([str(path)], 120, 36, None)
        self.most_own = self.most_resident = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.process.pid)
            while True:
                use = process.memory_info()
                self.most_own = max(self.most_own, use.rss - use.shared)
                self.most_resident = max(self.most_resident, use.rss)
                time.sleep(0.02)


def report(terminal, phase, waits):
    times = (f"{1000 * each:.0f}" for each in (statistics.median(waits), max(waits)))
    sizes = (f"{each / 1e9:.2f}" for each in (terminal.most_own, terminal.most_resident))
    harness.row(phase, len(waits), *times, *sizes)


def switch_tabs(terminal, until):
    """Return the wait for each frame. Switching tabs redraws the whole screen."""
    waits = []
    while not waits or not until():
        for key, sign in TABS.items():
            terminal.press(key, 0.3)
            waits.append(terminal.wait_for(sign))
    return waits


def measure(terminal, seconds):
    terminal.wait_for("reading")
    report(terminal, "reading", switch_tabs(terminal, lambda: b"words/s" in terminal.drawn))
    end = time.monotonic() + seconds / 2
    report(terminal, "training", switch_tabs(terminal, lambda: time.monotonic() > end))
    terminal.press("2")
    terminal.wait_for("known")
    report(terminal, "typing in Explain, while training", typing_waits(terminal, pause=0))
    terminal.press("\x1b")
    terminal.press("\x03", max(end + seconds / 2 - time.monotonic(), 0.3))
    report(terminal, "stopping, until similar lines", [terminal.wait_for(r"same|\s[01]\.\d\d  \w")])
    for view, (key, sign) in VIEWS.items():
        terminal.press(key)
        report(terminal, f"opening {view}", [terminal.wait_for(sign)])


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--seconds", type=float, default=30)
    args = parser.parse_args()
    terminal = WatchedTerminal(huge_file(args.data, args.gigabytes * 1e9))
    harness.header("while", "keys", "median, ms", "slowest, ms", "peak own GB", "peak resident GB")
    try:
        measure(terminal, args.seconds)
    finally:
        terminal.process.kill()


if __name__ == "__main__":
    main()
