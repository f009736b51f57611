"""How many labels the Label view's order saves, and how soon a key brings the next row.

A script stands in for the person and answers with the true labels.
"""

import itertools
import random
import re
import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchmarks.app_latency import Terminal
from benchmarks.harness import SCRATCH, data_file, header, parser, row

import fasttext_engine
from fasttext_engine.api.data import CachedSource, Source
from fasttext_engine.api.labelling import open_labelling
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import PREFIX, text_line
from fasttext_engine.workflows.labelling.session import Labelling

GOALS = {"banking77": 0.85, "clinc150": 0.85}  # precision at 1 on the test file
FIRST_LABELS = 300
RETRAIN_EVERY = 20  # labels; the app retrains more often
SCORE_EVERY = 100
CHECKED_AT, UNSEEN = (300, 400, 900), 2000
ROWS, KEYS = 100_000, 100


def write_lines(name: str, lines: list[str], labelled: int) -> Path:
    path = SCRATCH / name
    texts = (text_line(line).strip() for line in lines[labelled:])
    path.write_text("\n".join([*lines[:labelled], *texts]), encoding="utf-8")
    return path


def start_labelling(lines: list[str], name: str) -> Labelling:
    data = CachedSource(Source(write_lines(name, lines, FIRST_LABELS)))
    return open_labelling(data, PREFIX, SCRATCH / f"{name}.decisions")


def precision_of(lines: list[str], test: str | Path) -> float:
    """Return that of the model that `train` gives. A line with a label that it lacks is missed."""
    path = write_lines("so-far.txt", lines, len(lines))
    few = write_lines("few.txt", lines[:10], 10)  # with a file to score on, it trains only once
    model = fasttext_engine.train(path, valid=few, epoch=12, lr=2.5, thread=1)
    scored, precision, _ = model.test(test)
    return precision * scored / len(Path(test).read_bytes().splitlines())


def view_order(labelling: Labelling, lines: list[str]) -> Iterator[str]:
    """Yield the labelled lines in the order in which the view asks for them."""
    yield from lines[:FIRST_LABELS]
    for count in itertools.count():
        if count % RETRAIN_EVERY == 0:
            labelling.learner.learn(Monitor())
        if (question := labelling.next_question()) is None:
            return
        line = lines[question.line]
        labelling.decide(question.line, [word for word in line.split() if word.startswith(PREFIX)])
        yield line


def labels_needed(order: Iterator[str], test: str, goal: float) -> float:
    """Return where the precision of `train` first reaches the goal, between two scorings."""
    lines, before = list(itertools.islice(order, FIRST_LABELS)), 0.0
    while more := list(itertools.islice(order, SCORE_EVERY)):
        lines += more
        if (precision := precision_of(lines, test)) >= goal:
            return len(lines) - len(more) * (precision - goal) / (precision - before)
        before = precision
    return float("inf")


def compare_orders(folder: Path, rounds: int) -> None:
    header("Set", "Precision", "Labels, in the view's order", "In random order", "Saved")
    for name, goal in GOALS.items():
        lines = Path(data_file(folder, f"{name}/train.txt")).read_text("utf-8").splitlines()
        test, chosen, drawn = data_file(folder, f"{name}/test.txt"), [], []
        for seed in range(rounds):
            random.Random(seed).shuffle(lines)
            labelling = start_labelling(lines, f"{name}-{seed}.txt")
            chosen.append(labels_needed(view_order(labelling, lines), test, goal))
            drawn.append(labels_needed(iter(lines), test, goal))
        counts = (", ".join(f"{count:.0f}" for count in each) for each in (chosen, drawn))
        row(name, goal, *counts, f"{1 - sum(chosen) / sum(drawn):.0%}")


def check_scores(folder: Path, rounds: int) -> None:
    """Compare the view's score with that on lines of the same file that it was never given."""
    lines = Path(data_file(folder, "banking77/train.txt")).read_text("utf-8").splitlines()
    found: dict[int, list[tuple[float, float]]] = {count: [] for count in CHECKED_AT}
    for seed in range(rounds):
        random.Random(seed).shuffle(lines)
        test, given = write_lines("unseen.txt", lines[-UNSEEN:], UNSEEN), []
        labelling = start_labelling(lines[:-UNSEEN], f"scores-{seed}.txt")
        for line in itertools.islice(view_order(labelling, lines), max(CHECKED_AT)):
            given.append(line)
            if len(given) in found:
                labelling.learner.measure(Monitor())
                found[len(given)].append(
                    (labelling.learner.score.precision, precision_of(given, test))
                )
    header("Labels", "The view's score, mean", "On unseen lines, mean")
    for count, pairs in found.items():
        row(f"{count:,}", *(f"{statistics.mean(each):.3f}" for each in zip(*pairs, strict=True)))


def key_waits(path: Path, flags: list[str]) -> tuple[float, list[float]]:
    """Return the seconds from the tab's key to the first row, and from each Enter to the next."""
    terminal = Terminal([str(path), *flags], 80, 24, None)
    try:
        terminal.wait_for("Done")
        terminal.press("8", 1)
        first, waits = terminal.wait_for(r"line [\d,]+ "), []
        for count in range(1, KEYS + 1):
            terminal.press("\r", random.uniform(0.05, 0.2))  # too soon for retraining to end
            waits.append(terminal.wait_for(re.escape(f" {count} decision"), r"line [\d,]+ "))
        return first, waits
    finally:
        terminal.process.kill()


def time_keys(folder: Path, flags: list[str]) -> None:
    lines = Path(data_file(folder, "banking77/train.txt")).read_text("utf-8").splitlines()
    rng = random.Random(0)
    lines = [f"{rng.choice(lines)} ticket {number}" for number in range(ROWS)]
    header("Rows", "Labelled", "First row", "Key to next row: median", "Slowest")
    for labelled in (FIRST_LABELS, ROWS // 2):
        path = write_lines(f"{labelled}-labelled.txt", lines, labelled)
        first, waits = key_waits(path, flags)
        times = (f"{1000 * wait:.0f} ms" for wait in (statistics.median(waits), max(waits)))
        row(f"{ROWS:,}", f"{labelled:,}", f"{first:.1f} s", *times)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=("order", "score", "keys"))
    args, app_flags = arguments.parse_known_args()
    warnings.simplefilter("ignore")
    if args.only in (None, "order"):
        compare_orders(args.data, args.rounds)
    if args.only in (None, "score"):
        check_scores(args.data, 4 * args.rounds)
    if args.only in (None, "keys"):
        time_keys(args.data, app_flags)
