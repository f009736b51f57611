"""Time skipgram and cbow beside fastText, fasttext-new and gensim, and score their vectors."""

import numpy as np
from benchmarks import harness
from benchmarks.harness import FASTTEXT, GENSIM, OURS, RUST, each

SIMILARITY_SETS = ("wordsim353.tsv", "simlex999.txt")  # gensim ships them


def spearman(vector_of, name: str) -> float:
    from gensim.test.utils import datapath
    from scipy.stats import spearmanr

    with open(datapath(name)) as file:
        pairs = [line.lower().split("\t") for line in file if not line.startswith("#")]
    ends = [np.array([vector_of(pair[side]) for pair in pairs]) for side in (0, 1)]
    lengths = np.linalg.norm(ends[0], axis=1) * np.linalg.norm(ends[1], axis=1)
    cosines = (ends[0] * ends[1]).sum(axis=1) / np.maximum(lengths, 1e-12)
    return spearmanr(cosines, [float(pair[2]) for pair in pairs]).statistic


def train(library, corpus: str, model: str, threads: int) -> dict:
    if library.__name__ == GENSIM:
        settings = {"sg": model == "skipgram", "workers": threads, "alpha": 0.05, "sample": 1e-4}
        seconds, trained = harness.timed(
            lambda: library.models.FastText(corpus_file=corpus, ns_exponent=0.5, **settings).wv
        )
    else:
        if library.__name__ == OURS:  # load the compiled kernels
            library.train_unsupervised((["a b"], None), model, minCount=1, bucket=9)
        seconds, trained = harness.timed(
            lambda: library.train_unsupervised(corpus, model, thread=threads, verbose=0)
        )
    figures = {"seconds": seconds, "megabytes": harness.peak_megabytes()}
    return figures | {name: spearman(trained.__getitem__, name) for name in SIMILARITY_SETS}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(rounds=1)
    parser.add_argument("--corpus", default="gcide.txt", help="plain text in the data folder")
    parser.add_argument("--models", nargs="+", default=["skipgram", "cbow"])
    parser.add_argument("--peers", nargs="+", default=[FASTTEXT, RUST, GENSIM])
    args = parser.parse_args()
    corpus, libraries = harness.data_file(args.data, args.corpus), (OURS, *args.peers)
    harness.header(" / ".join(["Ours", *args.peers]), "Seconds", "Lead", "WordSim353", "SimLex")
    for model in args.models:
        results = harness.race(train, libraries, args.rounds, corpus, model, args.threads)
        scores = (each(results, name, ".3f") for name in SIMILARITY_SETS)
        harness.row(model, each(results, "seconds", ".1f"), harness.lead(results), *scores)


if __name__ == "__main__":
    main()
