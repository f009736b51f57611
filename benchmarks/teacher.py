"""`train --teacher` beside `train`, with few labels and with all. It downloads the encoder."""

import random
import statistics
from pathlib import Path

import numpy as np
from benchmarks import harness

FEW_LABELS = {"banking77": 300, "clinc150": 750, "trec": 1000, "sst2": 1000}


def train(library, path: str, teacher: str, threads: int, cache: Path) -> dict:
    """Time a whole run, with torch's import."""

    def work():
        if teacher:
            from fasttext_engine.hf import vector_cache

            vector_cache.FILE_NAME = str(cache)
        return library.train(path, teacher=teacher, thread=threads)

    seconds, model = harness.timed(work)
    model.save_model(Path(path).with_name("model.bin"))
    return {"seconds": seconds, "estimate": model.outcome.precision, "MB": harness.peak_megabytes()}


def measure(lines: list[str], test: list[str], teacher: str, threads: int) -> dict:
    """Train with whatever the encoder's cache holds, and score the saved file with fastText."""
    import fasttext

    import fasttext_engine

    (path := harness.SCRATCH / "train.txt").write_text("\n".join([*lines, ""]), "utf-8")
    cache = harness.SCRATCH / "encodings.sqlite"
    found = harness.in_fresh_process(train, harness.OURS, str(path), teacher, threads, cache)
    gold, texts = zip(*(line.split(" ", 1) for line in test), strict=True)
    saved = str(harness.SCRATCH / "model.bin")
    ours = np.ravel(fasttext_engine.load_model(saved).predict(list(texts))[0])
    theirs = np.ravel(fasttext.load_model(saved).predict(list(texts))[0])
    return found | {"precision": (ours == gold).mean(), "same": (ours == theirs).mean()}


def main() -> None:
    from fasttext_engine.api.training import ENGLISH_TEACHER

    parser = harness.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=list(FEW_LABELS))
    parser.add_argument("--teacher", default=ENGLISH_TEACHER)
    args = parser.parse_args()
    harness.header(
        *("Set, labelled lines", "`train`", "Teacher", "And the unlabelled lines", "Its estimate"),
        *("First run, s", "Later runs, s", "Peak MB", "All labelled: `train`; teacher"),
        "Same in fastText",
    )
    for name in args.sets:
        lines, test = (
            Path(harness.data_file(args.data, f"{name}/{part}.txt")).read_text("utf-8").splitlines()
            for part in ("train", "test")
        )
        (harness.SCRATCH / "encodings.sqlite").unlink(missing_ok=True)
        taught, plain, lent = [], [], []
        for seed in range(args.rounds):
            random.Random(seed).shuffle(lines)
            labelled = lines[: FEW_LABELS[name]]
            unlabelled = [line.split(" ", 1)[1] for line in lines[len(labelled) :]]
            taught.append(measure(labelled + unlabelled, test, args.teacher, args.threads))
            plain.append(measure(labelled, test, "", args.threads))
            lent.append(measure(labelled, test, args.teacher, args.threads))
        whole = [measure(lines, test, teacher, args.threads) for teacher in ("", args.teacher)]
        harness.row(
            f"{name}, {FEW_LABELS[name]:,}",
            *(f"{statistics.mean(r['precision'] for r in runs):.3f}" for runs in (plain, lent)),
            ", ".join(f"{run['precision']:.3f}" for run in taught),
            ", ".join(f"{run['estimate']:.3f}" for run in taught),
            f"{taught[0]['seconds']:.0f}",
            f"{taught[-1]['seconds']:.0f}",
            f"{max(run['MB'] for run in taught):,.0f}",
            "; ".join(f"{run['precision']:.3f}" for run in whole),
            f"{min(run['same'] for run in (*taught, *lent, *whole)):.2%}",
        )


if __name__ == "__main__":
    main()
