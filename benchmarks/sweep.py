"""Look for a size or a setting at which a peer is faster, with one epoch of each."""

import functools
import itertools
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import FASTTEXT, OURS, RUST, timed
from benchmarks.prediction import predict_all, read_texts

BIGRAMS = {"wordNgrams": 2, "bucket": 200_000}
CLASSIFIERS = {
    "200 lines": ("small", BIGRAMS),
    "22,000 lines": ("usual", BIGRAMS),
    "220,000 lines": ("large", BIGRAMS),
    "1,000-word documents": ("documents", BIGRAMS),
    "Thousands of labels": ("tags", {}),
    "Thousands of labels, hs": ("tags", {"loss": "hs"}),
    "Thousands of labels, ova": ("tags", {"loss": "ova"}),
    "dim 16": ("large", BIGRAMS | {"dim": 16}),
    "dim 300": ("large", BIGRAMS | {"dim": 300}),
    "1 thread": ("large", BIGRAMS | {"thread": 1}),
    "16 threads": ("large", BIGRAMS | {"thread": 16}),
    "hs": ("large", BIGRAMS | {"loss": "hs"}),
    "ns": ("large", BIGRAMS | {"loss": "ns"}),
    "ova": ("large", BIGRAMS | {"loss": "ova"}),
}
VECTORS = {
    "200 lines": ("small", {}),
    "22,000 lines": ("usual", {}),
    "220,000 lines": ("large", {}),
    "1,000-word documents": ("documents", {}),
    "dim 16": ("large", {"dim": 16}),
    "dim 300": ("large", {"dim": 300}),
    "1 thread": ("large", {"thread": 1}),
    "16 threads": ("large", {"thread": 16}),
    "hs": ("large", {"loss": "hs"}),
    "No subwords": ("large", {"maxn": 0}),
    "cbow": ("large", {"model": "cbow"}),
}


@functools.cache
def make_file(data: Path, kind: str) -> str:
    """Cut or regroup the dialogue turns; or, for tags, label abstracts with their titles' words."""
    source = "acl-titles/train.tsv" if kind == "tags" else "sgd-acts/train.txt"
    lines = Path(harness.data_file(data, source)).read_text(encoding="utf-8").split("\n")[:-1]
    if kind == "tags":
        pairs = (line.split("\t") for line in lines[:5000])
        lines = [
            " ".join([*(f"__label__{w}" for w in title.split()), text]) for text, title in pairs
        ]
    elif kind == "documents":
        turns = sorted((line.partition(" ") for line in lines), key=lambda turn: turn[0])
        lines = []
        for label, group in itertools.groupby(turns, lambda turn: turn[0]):
            words = [word for turn in group for word in turn[2].split() if "__label__" not in word]
            lines += [
                " ".join([label, *words[at : at + 1000]]) for at in range(0, len(words), 1000)
            ]
    path = harness.SCRATCH / f"{kind}.txt"
    chosen = lines[: {"small": 200, "usual": 22_000, "large": 220_000}.get(kind)]
    path.write_text("\n".join(chosen) + "\n", encoding="utf-8")
    return str(path)


def classify(library, file: str, settings: dict) -> dict:
    texts, saved = read_texts(file, False), str(harness.SCRATCH / "model.bin")
    if library.__name__ == OURS:  # load the compiled kernels
        first = library.train_supervised((["a b", "c"], ["x", "y"]), **settings | {"bucket": 9})
        first.test((["a"], ["x"])), first.predict_batch(["a"]), first.save_model(saved)
    Path(saved).unlink(missing_ok=True)  # replacing a file, we would also wait for the disk
    seconds, model = timed(lambda: library.train_supervised(file, **settings))
    return {
        "Train": seconds,
        "Predict": timed(lambda: predict_all(library, model, texts, settings["thread"]))[0],
        "Test": timed(lambda: model.test(file))[0],
        "Save": timed(lambda: model.save_model(saved))[0],
        "Load": timed(lambda: library.load_model(saved))[0],
    }


def embed(library, file: str, settings: dict) -> dict:
    texts = read_texts(file, False)[:200]
    words = " ".join(texts).split()[:2000]

    def use(model) -> dict:
        calls = {
            "Word vector": (model.get_word_vector, words),
            "Sentence vector": (model.get_sentence_vector, texts),
            "Word id": (model.get_word_id, words),
            "Subwords": (model.get_subwords, words),
            "Neighbours": (model.get_nearest_neighbors, words[:200]),
        }
        for call, inputs in list(calls.values())[:-1]:  # neighbours' setting up is part of the work
            call(inputs[0])
        return {
            name: timed(functools.partial(list, map(call, inputs)))[0]
            for name, (call, inputs) in calls.items()
        }

    if library.__name__ == OURS:  # load the compiled kernels
        use(library.train_unsupervised((["a b"], None), **settings | {"minCount": 1, "bucket": 9}))
    seconds, model = timed(lambda: library.train_unsupervised(file, **settings))
    return {"Train": seconds} | use(model)


def cell(results: dict, operation: str) -> str:
    milliseconds = 1000 * results[OURS][operation]
    return f"{milliseconds:,.{int(milliseconds < 10)}f}, {harness.lead(results, operation)}"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(rounds=1)
    parser.add_argument("--only", default="", help="text that a case's name must contain")
    args = parser.parse_args()
    common = {"epoch": 1, "thread": args.threads, "verbose": 0, "bucket": 200_000}
    for title, work, cases in (("Classifier", classify, CLASSIFIERS), ("Vectors", embed, VECTORS)):
        chosen = [name for name in cases if args.only in f"{title} {name}"]
        for name in chosen:
            kind, settings = cases[name]
            inputs = make_file(args.data, kind), common | settings
            results = harness.race(work, (OURS, FASTTEXT, RUST), args.rounds, *inputs)
            if name == chosen[0]:
                harness.header(f"{title}: our ms, and the lead", *results[OURS])
            harness.row(name, *(cell(results, operation) for operation in results[OURS]))


if __name__ == "__main__":
    main()
