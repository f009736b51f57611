"""The automatic recipe's test precision and training time, with each pooling and no other flags."""

import statistics
import warnings

from benchmarks import harness

import fasttext_engine
from fasttext_engine.fasttext.settings import POOLINGS


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--poolings", nargs="+", default=POOLINGS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for pooling in args.poolings:  # load the compiled kernels
        fasttext_engine.train([f"a {n}" for n in range(60)], ["x", "y"] * 30, pooling=pooling)
    harness.header("Precision at 1 (lowest), seconds", *args.poolings, "MB on disk")
    for name in harness.CLASSIFICATION_SETS:
        train, test = (
            harness.data_file(args.data, f"{name}/{part}.txt") for part in ("train", "test")
        )
        cells, size = [], 0
        for pooling in args.poolings:
            seconds, precisions = [], []
            for seed in range(args.rounds):
                settings = {"pooling": pooling, "thread": args.threads, "seed": seed}
                took, model = harness.timed(
                    lambda s=settings, t=train: fasttext_engine.train(t, **s)
                )
                seconds.append(took)
                precisions.append(model.test(test)[1])
                size = size or model.core.file_size()
            typical = statistics.median(precisions)
            cells.append(
                f"{typical:.3f} ({min(precisions):.3f}), {statistics.median(seconds):.1f} s"
            )
        harness.row(name, *cells, f"{size / 1e6:.0f}")


if __name__ == "__main__":
    main()
