"""Time `evaluate` and `evaluate --sweep`, whole, on the first 1,000 sources of tatoeba-en-fr.

python -m benchmarks.decoder_sweep DATA MODEL    # a model saved by seq2seq_quality --save
"""

import json
import resource
import subprocess
import sys
from functools import partial

from benchmarks import harness

from fasttext_engine.text.pairs import read_pairs

SOURCES = 1000


def first_sources(data):
    pairs = read_pairs(data / "tatoeba-en-fr/test.tsv.gz")
    kept = set(list(dict.fromkeys(source for source, _ in pairs))[:SOURCES])
    lines = (f"{source}\t{target}\n" for source, target in pairs if source in kept)
    (path := harness.SCRATCH / "test.tsv").write_text("".join(lines), encoding="utf-8")
    return path


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("model")
    args = parser.parse_args()
    command = [sys.executable, "-m", "fasttext_explorer", "evaluate", args.model]
    flags = ["--json", "--threads", str(args.threads)]
    run = partial(subprocess.run, check=True, capture_output=True)
    run([*command, "-", *flags], input=b"Hello.\tBonjour.\n")  # so that compiling is not timed
    harness.header("command", "seconds", "processor seconds", "BLEU", "search errors", "ship")
    for sweep in ([], ["--sweep"]):
        before = processor_seconds()
        words = [*command, first_sources(args.data), *flags, *sweep]
        seconds, result = harness.timed(partial(run, words))
        found, used = json.loads(result.stdout), processor_seconds() - before
        ship = "width {width}, penalty {length_penalty:g}: BLEU {bleu:.1f}"
        harness.row(
            " ".join(["evaluate", *sweep]),
            f"{seconds:.1f}",
            f"{used:.1f}",
            f"{found['bleu']:.1f}",
            found["search_errors"],
            ship.format(**found["ship"]) if sweep else "",
        )


if __name__ == "__main__":
    main()
