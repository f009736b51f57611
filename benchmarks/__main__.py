"""Run the benchmarks in turn: python -m benchmarks DATA [NAME ...]"""

import argparse
import subprocess
import sys

# The others take a model or a file, or need something installed first; see each one's first lines.
NAMES = (
    "supervised",
    "word_vectors",
    "quantize",
    "seq2seq_speed",
    "prediction",
    "past_memory",
    "limits",
    "sweep",
    "commands",
    "jobs",
    "recipe",
    "estimates",
    "teacher",
    "labelling",
    "deploying",
    "autotune",
    "audit",
    "startup",
    "analysis_calls",
    "views",
    "large_corpus",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of data sets; see docs/benchmarks.md")
    parser.add_argument("names", nargs="*", default=NAMES, help=f"any of {', '.join(NAMES)}")
    args = parser.parse_args()
    for name in args.names:
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", args.data], check=True)
