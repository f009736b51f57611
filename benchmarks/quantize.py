"""Time `quantize` beside fastText and fasttext-new, on one model that fastText trained."""

from benchmarks import harness
from benchmarks.harness import FASTTEXT, OURS, RUST, each

WAYS = {
    "whole": {},
    "cutoff 50,000, retrained, qnorm": {"cutoff": 50_000, "retrain": True, "qnorm": True},
}


def train(library, data: str, path: str) -> dict:
    # With 12 threads it initialises every row, so none is a cheap row of zeros.
    settings = {"wordNgrams": 2, "bucket": 100_000, "thread": 12, "verbose": 0}
    library.train_supervised(data, **settings).save_model(path)
    return {}


def quantize(library, path: str, train_file: str, test_file: str, settings: dict) -> dict:
    if library.__name__ == OURS:  # compile the kernels, or load them
        library.load_model(path).quantize(test_file, **settings)
    model = library.load_model(path)
    seconds, _ = harness.timed(lambda: model.quantize(train_file, **settings))
    return {"seconds": seconds, "precision": model.test(test_file)[1]}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(rounds=1)
    args = parser.parse_args()
    files = [harness.data_file(args.data, f"sgd-acts/{part}.txt") for part in ("train", "test")]
    path = str(harness.SCRATCH / "model.bin")
    harness.in_fresh_process(train, FASTTEXT, files[0], path)
    harness.header("Ours / fastText / fasttext-new", "Seconds", "Lead", "Precision at 1")
    for name, way in WAYS.items():
        settings = way | {"thread": args.threads, "verbose": 0, "epoch": 5, "lr": 0.05}
        results = harness.race(
            quantize, (OURS, FASTTEXT, RUST), args.rounds, path, *files, settings
        )
        times = each(results, "seconds", ".1f"), harness.lead(results)
        harness.row(name, *times, each(results, "precision", ".3f"))


if __name__ == "__main__":
    main()
