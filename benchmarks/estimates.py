"""Whether `train`'s score, interval and thresholds hold on the lines that a sample left out."""

import warnings

import numpy as np
from benchmarks import harness
from benchmarks.recipe import read_lines

from fasttext_engine.api.training import Training

SETS = ("banking77", "cooking")  # the second has a long tail of rare labels
SIZES = (300, 3000)
PRECISIONS = (0.95, 0.8)


def try_sample(
    texts: list[str], labels: list[list[str]], size: int, seed: int, threads: int
) -> dict:
    order = np.random.default_rng(seed).permutation(len(texts))
    sample, rest = order[:size], order[size:]
    data = [texts[at] for at in sample], [labels[at] for at in sample]
    trained = Training(data, {"thread": threads}).run()
    found, probabilities = (
        each[:, 0] for each in trained.model.predict_batch([texts[at] for at in rest])
    )
    hits = np.array([label in labels[at] for label, at in zip(found, rest, strict=True)])
    low, high = trained.outcome.precision_interval
    result = {"held": low <= hits.mean() <= high, "error": trained.outcome.precision - hits.mean()}
    for precision in PRECISIONS:
        if cutoff := trained.evaluation.cutoff_for(precision):
            result[precision] = hits[probabilities >= cutoff.threshold].mean() >= precision
    return result


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--samples", type=int, default=40)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    delivered = [
        f"Threshold for {precision:.0%}: delivered, of offered" for precision in PRECISIONS
    ]
    harness.header(
        "Lines", "Interval holds", "Mean error, points", "Mean size of error", *delivered
    )
    for name in SETS:
        texts, labels = read_lines(harness.data_file(args.data, f"{name}/train.txt"))
        for size in SIZES:
            runs = [
                try_sample(texts, labels, size, seed, args.threads) for seed in range(args.samples)
            ]
            errors = 100 * np.array([run["error"] for run in runs])
            offers = [
                [run[precision] for run in runs if precision in run] for precision in PRECISIONS
            ]
            harness.row(
                f"{name}, {size:,}",
                f"{sum(run['held'] for run in runs)} of {len(runs)}",
                f"{errors.mean():+.1f}",
                f"{np.abs(errors).mean():.1f}",
                *(f"{sum(each)} of {len(each)}" for each in offers),
            )


if __name__ == "__main__":
    main()
