"""Time `model.predict` and loading beside fastText and its forks, on the same model files.

fasttext-turbo installs under fastText's name, so give it a folder of its own:
`pip install --target DIR fasttext-turbo`, and then `--turbo DIR`.
"""

import random
import zlib
from pathlib import Path

import numpy as np
from benchmarks import harness
from benchmarks.harness import FASTTEXT, OURS, RUST, each

import fasttext_engine

DOCUMENT_WORDS = 1000
GLOTLID = {"dim": 256, "minn": 2, "maxn": 5, "bucket": 1_000_000, "minCount": 5, "epoch": 2}
MODELS = {  # each one's training data, settings and texts
    "two": ("two", {"wordNgrams": 2}, ["documents"]),
    "45-words": ("45", {"epoch": 15}, ["lines", "documents"]),
    "45-bigrams": ("45", {"epoch": 15, "wordNgrams": 2}, ["lines", "documents"]),
    "lid.176.ftz": (None, {}, ["multilingual lines", "multilingual documents", "documents"]),
    "glotlid": ("2000", GLOTLID, ["multilingual lines", "multilingual documents"]),
}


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


def lines_of(data: Path, *names: str) -> list[str]:
    paths = (Path(harness.data_file(data, name)) for name in names)
    return [line for path in paths for line in path.read_text(encoding="utf-8").split("\n")[:-1]]


def saved(name: str, lines: list[str]) -> str:
    path = harness.SCRATCH / f"{name}.txt"
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return str(path)


def training_lines(data: Path, name: str) -> list[str]:
    if name == "2000":  # each of 113 languages, split 18 ways
        lines = lines_of(data, "tatoeba-langid/train.txt")
        return [line.replace(" ", f"_{zlib.crc32(line.encode()) % 18} ", 1) for line in lines]
    if name == "45":
        return lines_of(data, "20news/train.txt", "ohsumed/train.txt", "sst2/train.txt")
    sources = {"lq": "20news/train.txt", "hq": "ohsumed/train.txt"}
    return [
        f"__label__{label} {text}"
        for label, source in sources.items()
        for text in read_texts(harness.data_file(data, source), False)
    ]


def model_file(data: Path, name: str) -> str:
    source, settings, _ = MODELS[name]
    if source is None:
        return str(data / "lid176" / name)
    lines, path = training_lines(data, source), str(harness.SCRATCH / "model.bin")
    random.Random(0).shuffle(lines)
    fasttext_engine.train_supervised(saved("train", lines), lr=0.5, **settings).save_model(path)
    return path


def text_files(data: Path) -> dict[str, tuple[str, bool]]:
    """Return each kind of text's file, and whether its lines are to be joined into documents."""
    abstracts = [line.split("\t")[0] for line in lines_of(data, "acl-titles/train.tsv")]
    documents = lines_of(data, "20news/test.txt", "ohsumed/test.txt") + abstracts
    lines = lines_of(data, "goemotions/train.txt", "cooking/train.txt", "clinc150/train.txt")
    languages = harness.data_file(data, "tatoeba-langid/train.txt")
    return {
        "documents": (saved("documents", documents), False),
        "lines": (saved("lines", lines), False),
        "multilingual lines": (languages, False),
        "multilingual documents": (languages, True),
    }


def predict_list(library, model_file: str, data: str, documents: bool, folder: Path) -> dict:
    """The first call also reads our model's pages, which the peers do when they load it."""
    model, texts = library.load_model(model_file), read_texts(data, documents)
    model.predict(texts[:10])
    first, (labels, probabilities) = harness.timed(lambda: model.predict(texts))
    answers = np.array([each[0] for each in labels]), np.concatenate(probabilities)
    np.savez(folder / f"answers-{library.__name__}", *answers)
    repeats = 0 if first > 2 else 3
    later = [harness.timed(lambda: model.predict(texts))[0] for _ in range(repeats)]
    return {"seconds": min([first, *later]), "first": first}


def saved_answers(library: str) -> list[np.ndarray]:
    """Return the labels and probabilities that `predict_list` last saved."""
    return list(np.load(harness.SCRATCH / f"answers-{library}.npz").values())


def agreement(some: list[np.ndarray], others: list[np.ndarray]) -> str:
    labels, largest = np.sum(some[0] != others[0]), np.abs(some[1] - others[1]).max()
    return f"{labels} labels differ, and probabilities by up to {largest:.0e}"


def compare_shrunk(model: str, texts: tuple[str, bool]) -> None:
    """Compare fastText's answers from the shrunk model with those that it last gave."""
    before, small = saved_answers(FASTTEXT), harness.SCRATCH / "shrunk.bin"
    fasttext_engine.load_model(model).shrunk().save_model(small)
    harness.in_fresh_process(predict_list, FASTTEXT, str(small), *texts, harness.SCRATCH)
    sizes = f"{Path(model).stat().st_size / 1e6:.0f} MB to {small.stat().st_size / 1e6:.1f}"
    harness.row("two, shrunk", "", "", f"{sizes}; {agreement(before, saved_answers(FASTTEXT))}")


def predict_strings(library, model_file: str, data: str) -> dict:
    model, texts = library.load_model(model_file), read_texts(data, False)[:10_000]
    if library.__name__ == FASTTEXT:  # its wrapper fails under NumPy 2, in this one argument
        library.FastText.np = type(
            "np", (), {"array": lambda values, copy: np.array(values), "asarray": np.asarray}
        )
    seconds = min(harness.timed(lambda: list(map(model.predict, texts)))[0] for _ in range(3))
    return {"microseconds": 1e6 * seconds / len(texts)}


def load_and_predict(library, model_file: str) -> dict:
    load_model = library.load_model  # importing is not timed
    seconds, _ = harness.timed(lambda: load_model(model_file).predict(["Book a table for two."]))
    return {"seconds": seconds, "megabytes": harness.peak_megabytes()}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    parser.add_argument("--turbo", metavar="DIR", help="where fasttext-turbo is installed")
    args = parser.parse_args()
    turbo = [f"{FASTTEXT}@{args.turbo}"] if args.turbo else []
    libraries = [OURS, *turbo, FASTTEXT, RUST]  # fastText's answers replace turbo's
    files = text_files(args.data)
    harness.header("Ours / fasttext-turbo / fastText / fasttext-new", "Time", "Lead", "Also")
    for name in args.models:
        model, kinds = model_file(args.data, name), MODELS[name][2]
        for kind in kinds:
            given = model, *files[kind], harness.SCRATCH
            results = harness.race(predict_list, libraries, args.rounds, *given)
            same = agreement(saved_answers(OURS), saved_answers(FASTTEXT))
            also = f"first call {results[OURS]['first']:.3f} s; {same}"
            times = each(results, "seconds", ".3f") + " s"
            harness.row(f"{name}, {kind}", times, harness.lead(results), also)
        if "lines" in kinds[0]:
            results = harness.race(
                predict_strings, libraries, args.rounds, model, files[kinds[0]][0]
            )
            times = each(results, "microseconds", ".1f") + " µs"
            harness.row(f"{name}, one string", times, harness.lead(results, "microseconds"), "")
        if name == "two":
            compare_shrunk(model, files["documents"])
            results = harness.race(load_and_predict, libraries, args.rounds, model)
            times, memory = each(results, "seconds", ".2f"), each(results, "megabytes", ".0f")
            harness.row(f"{name}, loading", f"{times} s", harness.lead(results), f"{memory} MB")


if __name__ == "__main__":
    main()
