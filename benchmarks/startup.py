"""Whole-process times: the first run's compile, later commands, and one explanation."""

import os
import statistics
import subprocess
import sys

from benchmarks import harness

import fasttext_engine


def run(*words: str, stdin: bytes = b"") -> float:
    command = [sys.executable, "-m", "fasttext_explorer", *words]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(harness.SCRATCH / "kernels")}
    options = {"input": stdin, "env": environment, "check": True, "capture_output": True}
    return harness.timed(lambda: subprocess.run(command, **options))[0]


def main() -> None:
    args = harness.parser(__doc__).parse_args()
    data, model = (
        harness.data_file(args.data, "banking77/train.txt"),
        str(harness.SCRATCH / "m.bin"),
    )
    text = "my new card still hasn't arrived"
    commands = {
        "`train` on banking77": lambda: run("train", data, "-output", model),
        "`predict`, one line": lambda: run("predict", model, "-", stdin=text.encode()),
        "`explain`": lambda: run("explain", model, text),
        "`--help`": lambda: run("--help"),
    }
    harness.header("Whole process", "First ever run, seconds", "Afterwards")
    for name, command in commands.items():
        first, later = command(), statistics.median(command() for _ in range(args.rounds))
        harness.row(name, f"{first:.2f}", f"{later:.2f}")
    loaded = fasttext_engine.load_model(model)
    seconds = statistics.median(harness.timed(lambda: loaded.explain(text))[0] for _ in range(200))
    print(f"\nOne explanation in the engine: {1000 * seconds:.2f} ms")


if __name__ == "__main__":
    main()
