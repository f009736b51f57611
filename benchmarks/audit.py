"""Change 5% of the training labels at random, and see how many the audit ranks in its top 5%.

python -m benchmarks.audit DATA
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from benchmarks import harness

SETS = ("banking77", "clinc150")
NOISE = 0.05


def add_noise(source, target, seed):
    """Write a copy in which some lines have another label, and return their numbers."""
    rows = [line.split(b" ", 1) for line in Path(source).read_bytes().splitlines(keepends=True)]
    random, labels = np.random.default_rng(seed), sorted({label for label, _ in rows})
    changed = random.choice(len(rows), round(NOISE * len(rows)), replace=False)
    for line in changed:
        others = [label for label in labels if label != rows[line][0]]
        rows[line][0] = others[random.integers(len(others))]
    target.write_bytes(b"".join(map(b" ".join, rows)))
    return set((changed + 1).tolist())


def measure(source, seed):
    noisy = harness.SCRATCH / "noisy.txt"
    changed = add_noise(source, noisy, seed)
    command = [sys.executable, "-m", "fasttext_explorer", "audit", noisy, "--json"]
    seconds, printed = harness.timed(lambda: subprocess.check_output(command))
    suspects = json.loads(printed)["cross_validation"]["suspects"][: len(changed)]
    return sum(suspect["line"] in changed for suspect in suspects) / len(changed), seconds


def main():
    args = harness.parser(__doc__).parse_args()
    harness.header("set", "changed lines in the top 5%, by seed", "seconds, whole process")
    for name in SETS:
        source = harness.data_file(args.data, f"{name}/train.txt")
        shares, times = zip(*(measure(source, seed) for seed in range(args.rounds)), strict=True)
        shown = ", ".join(f"{share:.1%}" for share in shares)
        harness.row(name, shown, f"{statistics.median(times):.1f}")


if __name__ == "__main__":
    main()
