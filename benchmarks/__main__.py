"""Run the benchmarks in turn: python -m benchmarks DATA [NAME ...]"""

import argparse
import subprocess
import sys

NAMES = (
    *(
        "supervised",
        "recipe",
        "estimates",
        "teacher",
        "labelling",
        "prediction",
        "word_vectors",
        "quantize",
        "autotune",
        "startup",
    ),
    *("audit", "commands", "sweep", "limits", "analysis_calls", "views", "seq2seq_speed"),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of data sets; see docs/benchmarks.md")
    parser.add_argument("names", nargs="*", default=NAMES, help=f"any of {', '.join(NAMES)}")
    args = parser.parse_args()
    for name in args.names:
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", args.data], check=True)
