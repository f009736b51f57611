"""Train on a corpus that is larger than a cap on the process's own memory. It needs Linux.

The corpus repeats real documents. In each repeat a quarter of the rare words get a new spelling,
so that the vocabulary grows as that of web pages does: to 8 million words in 4 GB.
"""

import os
import resource
import subprocess
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

from benchmarks import harness

SOURCES = {b"lq": "20news", b"hq": "ohsumed"}
RARE = 3  # occurrences
COMMANDS = {
    "train": ["train"],
    "supervised": ["supervised", "-wordNgrams", "2", "-minCount", "5", "-epoch", "1", "-input"],
}


def write_corpus(data: Path, path: Path, size: float) -> None:
    documents = [
        (label, line.split()[1:])
        for label, name in SOURCES.items()
        for part in ("train", "test")
        for line in Path(harness.data_file(data, f"{name}/{part}.txt")).read_bytes().splitlines()
    ]
    counts = Counter(word for _, words in documents for word in words)
    rare = [word for word, occurrences in counts.items() if occurrences <= RARE]
    marked = {word: word + b"\1" for word in rare[::4]}
    template = b"".join(
        b"__label__%b %b\n" % (label, b" ".join(marked.get(word, word) for word in words))
        for label, words in documents
    )
    with open(path, "wb") as file:
        for repeat in count():
            file.write(template.replace(b"\1", b"%d" % repeat))
            if file.tell() >= size:
                return


def run_capped(words: list[str], cap: int) -> tuple[int, float]:
    """Return the exit status, and the peak of the process's own memory in GB."""
    process = subprocess.Popen(
        [sys.executable, "-m", "fasttext_explorer", *words],
        stdout=sys.stderr,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    peak = 0
    while process.poll() is None:
        _, found, rest = Path(f"/proc/{process.pid}/status").read_text().partition("RssAnon:")
        peak = max(peak, int(rest.split()[0]) if found else 0)
        time.sleep(0.02)
    return process.returncode, peak * 1024 / 1e9


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--gigabytes", type=float, default=4)
    parser.add_argument("--cap", type=float, default=2, help="in GB")
    args = parser.parse_args()
    corpus, model = harness.SCRATCH / "corpus.txt", str(harness.SCRATCH / "model")
    write_corpus(args.data, corpus, args.gigabytes * 1e9)
    harness.header("Command", "Exit status", "Processor seconds", "Peak of own memory, GB")
    for name, words in COMMANDS.items():
        command, before = [*words, str(corpus), "-output", model], os.times()
        status, peak = run_capped(command, int(args.cap * 1e9))
        after = os.times()
        seconds = after.children_user + after.children_system
        seconds -= before.children_user + before.children_system
        harness.row(name, status, f"{seconds:.0f}", f"{peak:.2f}")


if __name__ == "__main__":
    main()
