"""Time `train_supervised`, reading included, beside fastText and fasttext-new."""

from benchmarks import harness
from benchmarks.harness import FASTTEXT, OURS, RUST, each

FEATURES = {
    "words": {},
    "bigrams": {"wordNgrams": 2},
    "chars 3-6": {"minn": 3, "maxn": 6},
}


def train(library, train_file: str, test_file: str, settings: dict) -> dict:
    if library.__name__ == OURS:  # load the compiled kernels
        library.train_supervised((["a b"], ["x"]), **settings | {"bucket": 9})
    seconds, model = harness.timed(lambda: library.train_supervised(train_file, **settings))
    megabytes = harness.peak_megabytes()
    return {"seconds": seconds, "megabytes": megabytes, "precision": model.test(test_file)[1]}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=["sgd-acts", "tatoeba-langid"])
    parser.add_argument("--features", nargs="+", default=list(FEATURES), choices=FEATURES)
    parser.add_argument("--loss", default="softmax")
    parser.add_argument("--dim", type=int, default=100)
    args = parser.parse_args()
    harness.header("Ours / fastText / fasttext-new", "Seconds", "Lead", "Precision at 1", "Peak MB")
    for name in args.sets:
        files = [harness.data_file(args.data, f"{name}/{part}.txt") for part in ("train", "test")]
        for features in args.features:
            settings = {"thread": args.threads, "verbose": 0, "loss": args.loss, "dim": args.dim}
            settings |= FEATURES[features]
            results = harness.race(train, (OURS, FASTTEXT, RUST), args.rounds, *files, settings)
            quality = each(results, "precision", ".3f"), each(results, "megabytes", ".0f")
            times = each(results, "seconds", ".2f"), harness.lead(results)
            harness.row(f"{name}, {features}", *times, *quality)


if __name__ == "__main__":
    main()
