"""Time each question that the views ask of the engine, as the data grows.

python -m benchmarks.analysis_calls DATA [--sets NAME...]

Each figure is in milliseconds, from a second call, so that no loading of kernels counts.
"""

from itertools import cycle, islice
from pathlib import Path

from benchmarks import harness

from fasttext_engine.analysis.buckets import Census
from fasttext_engine.analysis.corpus_index import CorpusIndex
from fasttext_engine.analysis.edits import find_edits
from fasttext_engine.analysis.evaluation import evaluate
from fasttext_engine.analysis.explanation import explain
from fasttext_engine.analysis.neighbours import Neighbours
from fasttext_engine.analysis.subwords import break_down
from fasttext_engine.analysis.top_features import TopFeatures
from fasttext_engine.analysis.tree import Descent, LabelTree, path_to
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.workflows.training import TrainingRun

SETTINGS = {"dim": 64, "epoch": 1, "lr": 0.5, "minn": 2, "maxn": 5, "word_ngrams": 2}
SETTINGS |= {"bucket": 300_000}


def lines_of(data, name):
    return Path(harness.data_file(data, name)).read_text("utf-8").splitlines()


def turns(count):
    return lambda data: lines_of(data, "sgd-acts/train.txt")[:: 200_000 // count][:count]


def abstracts(lines, words, labels):
    """Cut the abstracts of papers into lines, of which neighbours share a label."""

    def make(data):
        text = " ".join(line.split("\t")[0] for line in lines_of(data, "acl-titles/train.tsv"))
        stream = cycle(text.split())
        return [
            " ".join([f"{PREFIX}{line * labels // lines}", *islice(stream, words)])
            for line in range(lines)
        ]

    return make


SETS = {
    "200-lines": turns(200),
    "20k-lines": turns(20_000),
    "200k-lines": turns(200_000),
    "1k-words": abstracts(100, 1000, 10),
    "10k-words": abstracts(100, 10_000, 10),
    "1k-labels": abstracts(2000, 20, 1000),
    "10k-labels": abstracts(20_000, 20, 10_000),
}


def written(name, data):
    (path := harness.SCRATCH / f"{name}.txt").write_text(
        "\n".join([*SETS[name](data), ""]), "utf-8"
    )
    return path


def measure(path):
    times = {}

    def timed(title, work):
        work()
        seconds, result = harness.timed(work)
        times[title] = f"{1000 * seconds:.{seconds < 0.01:d}f}"
        return result

    run = TrainingRun(corpus := read_corpus(path), SETTINGS, automatic=False)
    run.train()
    model, predictor, text = run.model, Predictor(run.model), corpus.text(0, PREFIX)
    found = timed("explain", lambda: explain(predictor, text))
    timed("one word's features", lambda: found.features_of([0]))
    timed("edits", lambda: find_edits(predictor, found))
    index = timed("index the corpus", lambda: CorpusIndex(model, corpus))
    timed("lines with a word", lambda: index.usage("the"))
    timed("lines with a subword", lambda: index.usage("e>", "subword"))
    neighbours = timed("embed the lines", lambda: Neighbours(predictor, corpus))
    timed("similar lines", lambda: neighbours.nearest(text, 20))
    census = timed("list the n-grams", lambda: Census(model, corpus))
    timed("a word's buckets", lambda: break_down(predictor, "information", census))
    top_features = timed("rank features", lambda: TopFeatures(predictor, census))
    timed("a label's features", lambda: top_features.ngrams(model.label_names[0], 40))
    tree = timed("build the tree", lambda: LabelTree(model))
    descent = timed("descend", lambda: Descent(predictor, tree, text))
    timed("path", lambda: (path_to(tree, 0, descent), descent.likeliest(tree.root, 100)))
    evaluation = timed("evaluate", lambda: evaluate(predictor, corpus, k=5))
    timed("report", lambda: evaluation.report(most=50))
    return times


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    args = parser.parse_args()
    columns = [measure(written(name, args.data)) for name in args.sets]
    harness.header("ms", *args.sets)
    for title in columns[0]:
        harness.row(title, *(times[title] for times in columns))


if __name__ == "__main__":
    main()
