"""fastText's test, test-label, predict and predict-prob, with their output formats."""

import argparse
import functools
import math
import sys
from typing import TYPE_CHECKING

from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.output import note, write_bytes
from fasttext_explorer.cli.parser import Parser

if TYPE_CHECKING:
    from fasttext_engine.analysis.scores import Scores
    from fasttext_engine.fasttext.predictor import Predictions, Predictor

PREDICTIONS_AT_ONCE = 1 << 20


def _start(
    command: str, description: str, argv: list[str]
) -> tuple[argparse.Namespace, "Predictor"]:
    parser = Parser(command, description)
    parser.add_argument("model")
    parser.add_argument("file", help="the data, or - for standard input")
    parser.add_argument(
        "k", nargs="?", type=int, default=1, help="labels for each line; -1 for all"
    )
    parser.add_argument("threshold", nargs="?", type=float, default=0.0, help="lowest probability")
    add_column_flags(parser, labelled=command.startswith("test"))
    args = parser.read(argv)
    from fasttext_engine.fasttext.formats.files import load_model
    from fasttext_engine.fasttext.predictor import Predictor

    predictor = Predictor(load_model(args.model))
    predictor.wanted(args.k)
    return args, predictor


def _score(args: argparse.Namespace, predictor: "Predictor") -> "Scores":
    from fasttext_engine.analysis.scores import score
    from fasttext_engine.text.reading import read_corpus

    corpus = read_corpus(source_from(args, args.file), prefix=predictor.model.settings.label)
    scores = score(predictor, corpus, args.k, args.threshold)
    if scores.skipped:
        note(scores.skipped)
    return scores


def _print_totals(scores: "Scores", k: int, style: str) -> None:
    print(f"N\t{scores.lines}\nP@{k}\t{scores.precision:{style}}\nR@{k}\t{scores.recall:{style}}")


def test(argv: list[str]) -> None:
    args, predictor = _start("test", "Print the precision and recall on a labelled file.", argv)
    _print_totals(_score(args, predictor), args.k, ".3g")


def test_label(argv: list[str]) -> None:
    args, predictor = _start("test-label", "Print each label's F1, precision and recall.", argv)
    scores, dictionary = _score(args, predictor), predictor.model.dictionary
    columns = scores.label_f1, scores.label_precision, scores.label_recall
    for label, *ratios in zip(dictionary.table.tokens(dictionary.n_words), *columns, strict=True):
        shown = tuple(b"-" * 8 if math.isnan(ratio) else b"%.6f" % ratio for ratio in ratios)
        write_bytes(b"F1-Score : %b  Precision : %b  Recall : %b   " % shown + label + b"\n")
    _print_totals(scores, args.k, ".3f")


def _predict(command: str, argv: list[str]) -> None:
    args, predictor = _start(command, "Print the likeliest labels of each line.", argv)
    from fasttext_engine.text.blocks import cut_lines
    from fasttext_engine.text.source import read_blocks
    from fasttext_engine.text.tokens import EOS_BYTES, LITERAL_EOS

    dictionary, warned = predictor.model.dictionary, False
    labels = dictionary.table.tokens(dictionary.n_words)
    source = source_from(args, args.file)
    most_bytes = PREDICTIONS_AT_ONCE // predictor.wanted(args.k)
    for block in read_blocks(source, prefix=predictor.model.settings.label, labelled=False):
        if not warned and EOS_BYTES in block:
            note(LITERAL_EOS)
            warned = True
        for part in cut_lines(block, most_bytes):
            found = predictor.predict([part], args.k, args.threshold)
            write_bytes(_lines(found, labels, command == "predict-prob"))
        sys.stdout.flush()  # a pipe gets each answer as its line arrives


def _lines(found: "Predictions", labels: list[bytes], with_probabilities: bool) -> bytes:
    ids, k = found.ids.ravel().tolist(), found.ids.shape[1]
    cells = list(map([*labels, b""].__getitem__, ids))
    if with_probabilities:
        from fasttext_engine.fasttext.formats.vec_format import format_rows

        numbers = format_rows(found.probabilities.reshape(-1, 1), 6)
        cells = [cell and cell + b" " + number for cell, number in zip(cells, numbers, strict=True)]
    if k > 1:
        cells = [b" ".join(cells[at : at + k]).rstrip(b" ") for at in range(0, len(cells), k)]
    return b"\n".join([*cells, b""])


predict = functools.partial(_predict, "predict")
predict_prob = functools.partial(_predict, "predict-prob")
