"""Compare 15 s of our autotune with 60 s of fastText's, tuned on a tenth of the training file."""

import random
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import FASTTEXT, OURS

SECONDS = {OURS: 15, FASTTEXT: 60}


def tune(library, train_file: str, valid_file: str, test_file: str, threads: int) -> dict:
    goal = {"autotuneValidationFile": valid_file, "autotuneDuration": SECONDS[library.__name__]}
    model = library.train_supervised(train_file, thread=threads, verbose=0, **goal)
    return {"precision": model.test(test_file)[1]}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(rounds=1)
    args = parser.parse_args()
    harness.header("Set", "Test precision at 1: ours in 15 s / fastText in 60 s")
    for name in harness.CLASSIFICATION_SETS[:3]:
        lines = (
            Path(harness.data_file(args.data, f"{name}/train.txt")).read_bytes().splitlines(True)
        )
        random.Random(0).shuffle(lines)  # fastText does not, and two of the sets are sorted
        files = [str(harness.SCRATCH / part) for part in ("train.txt", "valid.txt")]
        Path(files[0]).write_bytes(b"".join(lines[len(lines) // 10 :]))
        Path(files[1]).write_bytes(b"".join(lines[: len(lines) // 10]))
        files.append(harness.data_file(args.data, f"{name}/test.txt"))
        results = harness.race(tune, SECONDS, args.rounds, *files, args.threads)
        harness.row(name, harness.each(results, "precision", ".3f"))


if __name__ == "__main__":
    main()
