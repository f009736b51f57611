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


def _parser(command: str, description: str) -> Parser:
    parser = Parser(command, description)
    add = parser.add_argument
    add("model", help="a .bin, .ftz or .ftx classifier")
    add("file", help="the data, or - for standard input")
    add("k", nargs="?", type=int, default=1, help="labels for each line, or -1 for all")
    add("threshold", nargs="?", type=float, default=0.0, help="the lowest probability to keep")
    return parser


def _test_arguments(command: str, description: str, argv: list[str]) -> argparse.Namespace:
    parser = _parser(command, description)
    add_data_flags(parser)
    return parser.read(argv)


def _predict_arguments(command: str, argv: list[str]) -> argparse.Namespace:
    parser = _parser(command, "Print the most likely labels of each line.")
    add = parser.add_argument
    add("-k", dest="k_flag", type=int, metavar="K", help="the same as k")
    add("--threshold", dest="threshold_flag", type=float, metavar="P", help="the same as threshold")
    about = "write the rows with their predictions, as .csv, .tsv, .xlsx, .jsonl or .parquet"
    add("--output", "-o", metavar="FILE", help=about)
    add("--labels", metavar="A,B", help="choose only among these labels")
    add_data_flags(parser, labelled=False)
    args = parser.read(argv)
    if args.k_flag is not None:
        if args.k not in (1, args.k_flag):
            parser.error("k is given twice")
        args.k = args.k_flag
    if args.threshold_flag is not None:
        if args.threshold not in (0.0, args.threshold_flag):
            parser.error("the threshold is given twice")
        args.threshold = args.threshold_flag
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
    args = _test_arguments("test", "Print the precision and recall on a labelled file.", argv)
    _, scores = _score(args)
    _print_totals(scores, args.k, ".3g")


def test_label(argv: list[str]) -> None:
    args = _test_arguments("test-label", "Print each label's F1, precision and recall.", argv)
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
    args = _predict_arguments(command, argv)
    if args.output is not None:
        _predict_table(args)
        return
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
