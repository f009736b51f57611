"""Whole commands on 200 lines, on sgd-acts and on ten times that, beside the `fasttext` command."""

import csv
import gzip
import json
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks import harness

OURS = [sys.executable, "-m", "fasttext_explorer"]
PEER = shutil.which("fasttext")
FIRST_LABEL = re.compile(r"__label__(\S+) (?:__label__\S+ )*(.*)")
SIZES = ("200 lines", "usual", "ten times")
# A word in braces is a file. Each entry: the command, its standard input, and if fastText has it.
COMMANDS = {
    "test": ("test {bin} {txt}", None, True),
    "test, gzip": ("test {bin} {gz}", None, False),
    "test, CSV": ("test {bin} {csv}", None, False),
    "test, JSON Lines": ("test {bin} {jsonl}", None, False),
    "predict": ("predict {bin} {txt}", None, True),
    "predict-prob, k 5": ("predict-prob {bin} {txt} 5", None, True),
    "predict, CSV": ("predict {bin} {csv}", None, False),
    "score": ("score {bin} {txt} -output {out}", None, False),
    "score, JSON Lines": ("score {bin} {jsonl} -output {out}", None, False),
    "print-sentence-vectors": ("print-sentence-vectors {bin}", "txt", True),
    "print-word-vectors": ("print-word-vectors {bin}", "words", True),
    "audit": ("audit {txt}", None, False),
    "dump dict": ("dump {bin} dict", None, True),
    "dump input": ("dump {bin} input", None, True),
}
OF_THE_MODEL_ALONE = ("dump dict", "dump input")


def save_every_way(lines, stem):
    """Write the lines in each format, and return the files by suffix."""
    files = {kind: stem.with_suffix(f".{kind}") for kind in ("txt", "gz", "csv", "jsonl", "words")}
    rows = [(number, *FIRST_LABEL.match(line).groups()) for number, line in enumerate(lines)]
    names = "id", "label", "text"
    files["txt"].write_text("".join(f"{line}\n" for line in lines), "utf-8")
    files["gz"].write_bytes(gzip.compress(files["txt"].read_bytes(), 1))
    with open(files["csv"], "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([names, *rows])
    with open(files["jsonl"], "w", encoding="utf-8") as file:
        file.writelines(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows)
    files["words"].write_text("".join(f"{line.split()[-1]}\n" for line in lines), "utf-8")
    return files


def seconds(program, name, files, rounds):
    words, stdin, _ = COMMANDS[name]
    command = [*program, *(word.format(**files) for word in words.split())]

    def once():
        shutil.rmtree(files["out"], ignore_errors=True)
        with open(files[stdin or "txt"], "rb") as source:
            quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
            return harness.timed(lambda: subprocess.check_call(command, stdin=source, **quiet))[0]

    return f"{statistics.median(once() for _ in range(rounds)):.2f}"


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--no-peer", action="store_true", help="spare the minutes that it takes")
    args = parser.parse_args()
    data = harness.data_file(args.data, "sgd-acts/train.txt")
    shared = {"bin": harness.SCRATCH / "m.bin", "out": harness.SCRATCH / "out"}
    training = "-input", data, "-output", shared["bin"], "-wordNgrams", "2", "-bucket", "200000"
    subprocess.run([*OURS, "supervised", *training], check=True, capture_output=True)
    lines = Path(data).read_text("utf-8").split("\n")[:-1]
    sets = [
        shared | save_every_way(some, harness.SCRATCH / f"data{len(some)}")
        for some in (lines[:: len(lines) // 200][:200], lines, lines * 10)
    ]
    harness.header("Seconds, ours / fastText's", *SIZES)
    rounds = args.rounds, args.rounds, 1
    for name in args.only:
        has_peer = PEER and COMMANDS[name][2] and not args.no_peer
        programs = [OURS, [PEER]] if has_peer else [OURS]
        seconds(OURS, name, sets[0], 1)  # compiles what it needs
        cells = [
            " / ".join(seconds(program, name, files, times) for program in programs)
            if files is sets[1] or name not in OF_THE_MODEL_ALONE
            else ""
            for files, times in zip(sets, rounds, strict=True)
        ]
        harness.row(name, *cells)


if __name__ == "__main__":
    main()
