"""What this machine can do at best, and how near training and prediction come to it."""

import warnings

import numpy as np
from benchmarks import harness
from benchmarks.supervised import FEATURES
from threadpoolctl import threadpool_limits

import fasttext_engine
from fasttext_engine.compute.arrays import aligned_zeros, padded
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.matrix import product
from fasttext_engine.compute.rows import combine, prefetch_row, scatter
from fasttext_engine.compute.threads import in_parallel
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.epoch_plan import count_visits
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.text.reading import read_corpus

WIDTH = padded(100)
VISITS = 1_000_000
SMALL, LARGE = 512, 1_000_000  # rows: for a core's own cache, and for main memory
ROWS, DEPTH, COLUMNS, PRODUCTS = 300, 256, 1024, 200


@kernel
def touch(matrix, rows, ones, vector, write):
    for start in range(0, len(rows) - 8, 1 if write else 256):
        if write:
            prefetch_row(matrix, rows[start + 8])
            scatter(matrix, rows[start:], ones, 0, 1, vector)
        else:
            combine(matrix, rows[start:], ones, 0, min(256, len(rows) - start), vector)


def best(work, rounds=5) -> float:
    return min(harness.timed(work)[0] for _ in range(rounds))


def row_seconds(size: int, write: bool, shared: bool, threads: int) -> float:
    """Return the time of one random row, with all threads at work and nothing else to do."""
    matrices = [aligned_zeros((size, WIDTH)) for _ in range(1 if shared else threads)]
    for matrix in matrices:
        matrix += 1
    rows = np.random.default_rng(0).integers(size, size=(threads, VISITS), dtype=np.int32)

    def work(thread):
        buffers = aligned_zeros(256), aligned_zeros(WIDTH)
        touch(matrices[thread % len(matrices)], rows[thread], *buffers, write)

    return best(lambda: in_parallel(work, threads)) / VISITS / threads


def gigaflops(multiply, threads: int) -> float:
    """Return the speed of a product of the size that seq2seq's layers have, on every thread."""
    a, b = aligned_zeros((ROWS, DEPTH)) + 1, aligned_zeros((DEPTH, COLUMNS)) + 1

    def work(_):
        out = aligned_zeros((ROWS, COLUMNS))
        for _ in range(PRODUCTS):
            multiply(a, b, out)

    with threadpool_limits(1):
        seconds = best(lambda: in_parallel(work, threads))
    return threads * PRODUCTS * 2 * ROWS * DEPTH * COLUMNS / seconds / 1e9


def training_rows(path: str, settings: Settings) -> dict[str, float]:
    """Return how many rows of each kind a run must touch."""
    trainer = Trainer(corpus := read_corpus(path), settings)
    lexicon, lines = trainer.thread_group._data.lexicon, np.flatnonzero(corpus.lines.lengths > 1)
    if settings.supervised:
        visits, is_cached = count_visits(corpus, settings, lexicon), lexicon.entries["slot"] >= 0
        ngrams = (visits.sum() - len(lines)) * (settings.word_ngrams - 1)
        shared = visits @ (lexicon.entries["size"] * ~is_cached) + ngrams
        rows = {"read": len(lines) * trainer.head.n_targets, "own": visits @ is_cached}
    else:
        batches, pairs, shared = trainer._cut_epoch(1)[0], 0, 0
        for batch in np.array_split(np.random.default_rng(0).permutation(trainer._lines), batches):
            trainer.thread_group.prepare(batch)
            pairs += len(trainer.thread_group.pairs.targets)
            shared += trainer.thread_group.pairs.runs["size"].sum()
        rows, shared = {"own": pairs * settings.neg}, shared + pairs
    return {kind: count * settings.epoch for kind, count in (rows | {"shared": shared}).items()}


def main() -> None:
    args = harness.parser(__doc__).parse_args()
    warnings.simplefilter("ignore")
    threads = args.threads
    costs = {
        "read": row_seconds(SMALL, False, False, threads),
        "own": row_seconds(SMALL, True, False, threads),
        "far": row_seconds(LARGE, False, True, threads),
        "shared": row_seconds(LARGE, True, True, threads),
    }
    ours, numpys = gigaflops(product, threads), gigaflops(np.matmul, threads)
    print(f"Matrix products: {ours:.0f} GFLOP/s, and NumPy's {numpys:.0f}.")
    print("Nanoseconds a row, on each thread:")
    print({kind: round(1e9 * cost * threads, 1) for kind, cost in costs.items()})
    harness.header("Work", "Seconds", "For its rows alone", "Share")

    def compare(name, work, rows):
        seconds, floor = best(work, 3), sum(costs[kind] * count for kind, count in rows.items())
        harness.row(name, f"{seconds:.3g}", f"{floor:.2g}", f"{floor / seconds:.0%}")

    dialogue = harness.data_file(args.data, "sgd-acts/train.txt")
    languages = harness.data_file(args.data, "tatoeba-langid/train.txt")
    for path, name in ((dialogue, "words"), (dialogue, "bigrams"), (languages, "chars 3-6")):
        given = path, FEATURES[name] | {"thread": threads}
        model = fasttext_engine.train_supervised(given[0], **given[1])
        rows = training_rows(path, model.core.settings)
        compare(name, lambda g=given: fasttext_engine.train_supervised(g[0], **g[1]), rows)
    text = harness.data_file(args.data, "gcide.txt")
    rows = training_rows(text, Settings.defaults("skipgram").with_changes(thread=threads))
    compare("skipgram", lambda: fasttext_engine.train_unsupervised(text, thread=threads), rows)


if __name__ == "__main__":
    main()
