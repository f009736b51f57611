"""`train` with no flags, beside a linear SVM on TF-IDF, and beside Omikuji for very many labels."""

import statistics
import warnings
from pathlib import Path

import numpy as np
from benchmarks import harness
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import fasttext_engine
from fasttext_engine.api.training import Training
from fasttext_engine.runs.monitor import Monitor
from fasttext_explorer.samples import sample_path

DOCUMENTS = ("20news", "ohsumed")
BESIDE_SVM = (
    *("trec", "trec-fine", "sst2", "sst5", "tweeteval-offensive", "waimai10k", "dbpedia-small"),
    *DOCUMENTS,
    *("banking77", "clinc150"),
)
OTHERS = ("cooking", "goemotions", "tatoeba-langid")
RECASED = ("banking77", "clinc150")
MANY_LABELS = "tib-sid"
VARIANTS = {"--normalize": {"normalize": True}, "--pooling weighted": {"pooling": "weighted"}}
WORDS = {"token_pattern": r"\w+|[^\w\s]", "sublinear_tf": True}

Lines = tuple[list[str], list[list[str]]]  # texts, and the labels of each


def read_lines(path: str) -> Lines:
    lines = [line.split(" ") for line in Path(path).read_text("utf-8").split("\n")[:-1]]
    texts = [" ".join(word for word in line if not word.startswith("__label__")) for line in lines]
    return texts, [[word for word in line if word.startswith("__label__")] for line in lines]


def svm_precision(name: str, train: Lines, test: Lines) -> float:
    if name in DOCUMENTS:
        svm = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2, **WORDS), LinearSVC(C=1))
    else:
        lengths = (1, 3) if name == "waimai10k" else (2, 5)
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=lengths, sublinear_tf=True)
        features = make_union(TfidfVectorizer(ngram_range=(1, 2), **WORDS), characters)
        svm = make_pipeline(features, LinearSVC(C=0.5))
    return svm.fit(train[0], np.ravel(train[1])).score(test[0], np.ravel(test[1]))


def precision_and_calibration_error(model, texts: list[str], gold: list) -> tuple[float, float]:
    """The error is over the top label, in 10 bins. A line with only unseen labels is a miss."""
    found, probabilities = (array[:, 0] for array in model.predict_batch(texts))
    hits = np.array([label in labels for label, labels in zip(found, gold, strict=True)])
    bins = np.minimum((probabilities * 10).astype(int), 9)
    return hits.mean(), np.abs(np.bincount(bins, hits - probabilities)).sum() / len(hits)


def saved_megabytes(model) -> float:
    model.save_model(path := harness.SCRATCH / "model")
    return path.stat().st_size / 1e6


def measure(name: str, path: str, test: Lines, settings: dict) -> dict[str, float]:
    def train() -> Training:
        training = Training(path, settings)
        training.run()
        return training

    seconds, training = harness.timed(train)
    precision, error = precision_and_calibration_error(training.model, *test)
    figures = {"seconds": seconds, "precision": precision, "error": error}
    figures["megabytes"] = saved_megabytes(training.model)
    if name in BESIDE_SVM:
        small = training.quantized(Monitor())
        figures["ftz"] = precision_and_calibration_error(small, *test)[0]
        figures["ftz megabytes"] = saved_megabytes(small)
    if name in RECASED:
        for case in (str.lower, str.title, str.upper):
            recased = [case(text) for text in test[0]], test[1]
            figures[case.__name__] = precision_and_calibration_error(training.model, *recased)[0]
    return figures


def compare_set(name: str, args) -> dict[str, float]:
    path, test_path = (harness.data_file(args.data, f"{name}/{p}.txt") for p in ("train", "test"))
    test, seeds = (
        read_lines(test_path),
        [{"seed": n, "thread": args.threads} for n in range(args.rounds)],
    )
    runs = [measure(name, path, test, settings) for settings in seeds]
    found = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
    if name in BESIDE_SVM:
        found["svm"] = svm_precision(name, read_lines(path), test)
        for variant, changes in VARIANTS.items():
            models = (fasttext_engine.train(path, **settings, **changes) for settings in seeds)
            precisions = [precision_and_calibration_error(model, *test)[0] for model in models]
            found[variant] = statistics.median(precisions)
    return found


def print_row(name: str, found: dict[str, float]) -> None:
    styles = dict.fromkeys(["precision", "svm", *VARIANTS, "ftz", "error"], ".4f")
    styles |= dict.fromkeys(["seconds", "megabytes", "ftz megabytes"], ".1f")
    harness.row(name, *(format(found[key], s) if key in found else "" for key, s in styles.items()))


def omikuji_precision(train: Lines, test: Lines, threads: int) -> float:
    """One tree, on TF-IDF of words."""
    import omikuji

    vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True)
    features = vectorizer.fit_transform(train[0])
    ids = {label: n for n, label in enumerate(sorted({x for labels in train[1] for x in labels}))}
    with open(path := harness.SCRATCH / "omikuji.txt", "w") as file:
        print(*features.shape, len(ids), file=file)
        for row, labels in zip(features, train[1], strict=True):
            pairs = (f"{n}:{x:.4f}" for n, x in sorted(zip(row.indices, row.data, strict=True)))
            print(",".join(str(ids[label]) for label in labels), *pairs, file=file)
    settings = omikuji.Model.default_hyper_param()
    settings.n_trees = 1
    model, hits = omikuji.Model.train_on_data(str(path), settings, threads), []
    for row, labels in zip(vectorizer.transform(test[0]), test[1], strict=True):
        best = model.predict(
            list(zip(row.indices.tolist(), row.data.tolist(), strict=True)), top_k=1
        )
        hits.append(best[0][0] in [ids.get(label) for label in labels])
    return float(np.mean(hits))


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=[*BESIDE_SVM, *OTHERS, MANY_LABELS])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for changes in ({}, *VARIANTS.values()):  # load the compiled kernels
        fasttext_engine.train(sample_path("train.txt"), **changes)
    seconds = harness.timed(lambda: fasttext_engine.train(sample_path("train.txt")))[0]
    print(f"The sample trains in {seconds:.2f} s.")
    figures = "Calibration error", "Seconds", "MB", "MB as .ftz"
    harness.header("Precision at 1", "`train`", "SVM", *VARIANTS, ".ftz", *figures)
    results = {}
    for name in args.sets:
        results[name] = compare_set(name, args)
        print_row(name, results[name])
    if compared := [results[name] for name in BESIDE_SVM if name in results]:
        keys = "precision", "svm", *VARIANTS, "ftz"
        means = {key: statistics.mean(found[key] for found in compared) for key in keys}
        means["megabytes"] = statistics.geometric_mean(found["megabytes"] for found in compared)
        print_row(f"Mean of the {len(compared)} beside the SVM", means)
    for name in results.keys() & RECASED:
        print(name, *(f"{case}: {results[name][case]:.4f}" for case in ("lower", "title", "upper")))
    if MANY_LABELS in results:
        paths = (harness.data_file(args.data, f"{MANY_LABELS}/{p}.txt") for p in ("train", "test"))
        train, test = map(read_lines, paths)
        seconds, precision = harness.timed(lambda: omikuji_precision(train, test, args.threads))
        print(f"Omikuji on {MANY_LABELS}: {precision:.4f}, in {seconds:.0f} s with TF-IDF and test")


if __name__ == "__main__":
    main()
