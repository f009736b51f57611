"""fastText's test, test-label, predict and predict-prob, with their output formats."""

import argparse
import functools
import math
import sys
from typing import TYPE_CHECKING

from fasttext_engine.errors import counted
from fasttext_explorer.cli.data_flags import add_data_flags, source_from
from fasttext_explorer.cli.output import note, progress_bar, write_bytes
from fasttext_explorer.cli.parser import Parser

if TYPE_CHECKING:
    from fasttext_engine.analysis.scores import Scores
    from fasttext_engine.api.model import Model


def _arguments(command: str, description: str, argv: list[str]) -> argparse.Namespace:
    parser = Parser(command, description)
    parser.add_argument("model")
    parser.add_argument("file", help="the data, or - for standard input")
    parser.add_argument("k", nargs="?", type=int, default=1, help="labels a line; -1 for all")
    parser.add_argument("threshold", nargs="?", type=float, default=0.0, help="lowest probability")
    is_test = command.startswith("test")
    if not is_test:
        parser.add_argument("-k", dest="most", type=int, metavar="K", help="k, as a flag")
        parser.add_argument(
            "--threshold", dest="least", type=float, metavar="P", help="threshold, as a flag"
        )
        parser.add_argument(
            "--output",
            "-o",
            metavar="FILE",
            help="write the rows back with their answers, as .csv, .tsv, .xlsx, .jsonl or .parquet",
        )
        parser.add_argument("--labels", metavar="A,B", help="choose only among these labels")
    add_data_flags(parser, labelled=is_test)
    args = parser.read(argv)
    if not is_test and args.most is not None:
        if args.k not in (1, args.most):
            parser.error("k is given twice")
        args.k = args.most
    if not is_test and args.least is not None:
        if args.threshold not in (0.0, args.least):
            parser.error("the threshold is given twice")
        args.threshold = args.least
    return args


def _score(args: argparse.Namespace) -> tuple["Model", "Scores"]:
    from fasttext_engine.api.model import Model

    model = Model(args.model)
    scores = model.scores(source_from(args, args.file), args.k, args.threshold)
    if scores.skipped:
        note(scores.skipped)
    return model, scores


def _print_totals(scores: "Scores", k: int, style: str) -> None:
    print(f"N\t{scores.lines}\nP@{k}\t{scores.precision:{style}}\nR@{k}\t{scores.recall:{style}}")


def test(argv: list[str]) -> None:
    args = _arguments("test", "Print the precision and recall on a labelled file.", argv)
    _, scores = _score(args)
    _print_totals(scores, args.k, ".3g")


def test_label(argv: list[str]) -> None:
    args = _arguments("test-label", "Print each label's F1, precision and recall.", argv)
    model, scores = _score(args)
    dictionary = model.core.dictionary
    columns = scores.label_f1, scores.label_precision, scores.label_recall
    for label, *ratios in zip(dictionary.table.tokens(dictionary.n_words), *columns, strict=True):
        shown = tuple(b"-" * 8 if math.isnan(ratio) else b"%.6f" % ratio for ratio in ratios)
        write_bytes(b"F1-Score : %b  Precision : %b  Recall : %b   " % shown + label + b"\n")
    _print_totals(scores, args.k, ".3f")


def _predict_table(args: argparse.Namespace) -> None:
    from fasttext_engine.api.model import Model

    model, source = Model(args.model), source_from(args, args.file)
    with progress_bar() as monitor:
        table = model.predict_table(
            source, args.output, args.k, args.threshold, labels=args.labels, monitor=monitor
        )
    note(f"Wrote {counted(table.rows, 'row')} to {table.path}, {table.answered:,} with a label.")


def _predict(command: str, argv: list[str]) -> None:
    args = _arguments(command, "Print the likeliest labels of each line.", argv)
    if args.output is not None:
        return _predict_table(args)
    from fasttext_engine.api.prediction import predict_lines

    for lines in predict_lines(
        args.model,
        source_from(args, args.file),
        args.k,
        args.threshold,
        with_probabilities=command == "predict-prob",
        chosen=args.labels,
        on_notice=note,
    ):
        write_bytes(lines)
        sys.stdout.flush()  # a pipe gets each answer as its line arrives


predict = functools.partial(_predict, "predict")
predict_prob = functools.partial(_predict, "predict-prob")
