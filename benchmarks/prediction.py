"""Time prediction and loading beside fastText and fasttext-new, on the same model files."""

from pathlib import Path

from benchmarks import harness
from benchmarks.harness import FASTTEXT, OURS, RUST, each

import fasttext_engine

DOCUMENT_WORDS = 1000


def read_texts(path: str, documents: bool) -> list[str]:
    lines = Path(path).read_text(encoding="utf-8").split("\n")[:-1]
    words = [[word for word in line.split() if not word.startswith("__label__")] for line in lines]
    if not documents:
        return [" ".join(line) for line in words]
    flat = [word for line in words for word in line]
    return [" ".join(flat[at : at + DOCUMENT_WORDS]) for at in range(0, len(flat), DOCUMENT_WORDS)]


def predict_all(library, model, texts: list[str], threads: int):
    if library.__name__ == FASTTEXT:  # it has no threads for this
        return model.predict(texts)
    return model.predict_batch(texts, threads=threads)


def predict_batch(library, model_file: str, data: str, documents: bool, threads: int) -> dict:
    given = library, library.load_model(model_file), read_texts(data, documents), threads
    return {"seconds": min(harness.timed(lambda: predict_all(*given))[0] for _ in range(3))}


def predict_strings(library, model_file: str, data: str) -> dict:
    model, texts = library.load_model(model_file), read_texts(data, False)[:20_000]
    if library.__name__ == FASTTEXT:  # its wrapper fails under NumPy 2, in this one argument
        import numpy as np

        library.FastText.np = type("np", (), {"array": lambda values, copy: np.array(values)})
    seconds = min(harness.timed(lambda: list(map(model.predict, texts)))[0] for _ in range(3))
    return {"microseconds": 1e6 * seconds / len(texts)}


def load_and_predict(library, model_file: str) -> dict:
    load_model = library.load_model  # importing is not timed
    seconds, _ = harness.timed(lambda: load_model(model_file).predict(["Book a table for two."]))
    return {"seconds": seconds, "megabytes": harness.peak_megabytes()}


def main() -> None:
    args = harness.parser(__doc__).parse_args()
    libraries = (OURS, FASTTEXT, RUST)
    dialogue = harness.data_file(args.data, "sgd-acts/train.txt")
    languages = harness.data_file(args.data, "tatoeba-langid/train.txt")
    models = {"lid.176.ftz": (str(args.data / "lid176" / "lid.176.ftz"), languages)}
    for name, settings in {"words": {}, "bigrams": {"wordNgrams": 2}}.items():
        path = str(harness.SCRATCH / f"{name}.bin")
        fasttext_engine.train_supervised(dialogue, **settings).save_model(path)
        models[f"dense, {name}"] = path, dialogue
    harness.header("Batch: ours / fastText / fasttext-new", "Seconds", "Lead")
    for name, files in models.items():
        for documents, size in enumerate(("short lines", "1,000-word documents")):
            results = harness.race(
                predict_batch, libraries, args.rounds, *files, documents, args.threads
            )
            harness.row(f"{name}, {size}", each(results, "seconds", ".3f"), harness.lead(results))
    harness.header("One string: ours / fastText", "Microseconds", "Lead")
    for name, files in models.items():
        results = harness.race(predict_strings, libraries[:2], args.rounds, *files)
        harness.row(
            name, each(results, "microseconds", ".1f"), harness.lead(results, "microseconds")
        )
    harness.header("Ours / fastText / fasttext-new", "Seconds", "Lead", "Peak MB")
    results = harness.race(load_and_predict, libraries, args.rounds, models["dense, bigrams"][0])
    figures = (
        each(results, "seconds", ".2f"),
        harness.lead(results),
        each(results, "megabytes", ".0f"),
    )
    harness.row("Load an 800 MB .bin and predict one line", *figures)


if __name__ == "__main__":
    main()
