"""The `evaluate` command."""

from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.output import note, print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import (
    TOP,
    add_html_flag,
    add_json_flag,
    add_top_flag,
    check_page,
)

PRINTED_LABELS = 200


def evaluate(argv: list[str]) -> None:
    parser = Parser("evaluate", "Show per-label scores, confusions, thresholds and worst errors.")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", metavar="DATA", help="labelled lines, or - for standard input")
    parser.add_argument("-k", type=int, default=1, help="answers for each line; -1 for all (1)")
    parser.add_argument("--threshold", type=float, default=0.0, metavar="P", help="lowest kept (0)")
    add_top_flag(parser, "confusions and errors to list")
    add_json_flag(parser)
    add_html_flag(parser)
    add_column_flags(parser)
    args = parser.read(argv)
    if not 0 <= args.threshold <= 1:
        parser.error("--threshold must be from 0 to 1")

    from fasttext_engine.analysis import evaluation
    from fasttext_engine.fasttext.formats.files import load_model
    from fasttext_engine.fasttext.predictor import Predictor
    from fasttext_engine.text.reading import read_corpus
    from fasttext_explorer.exports import save_html
    from fasttext_explorer.printouts.evaluation import FLATTERING, report_page
    from fasttext_explorer.printouts.listing import print_page

    check_page(args, args.model, args.data)
    predictor = Predictor(load_model(args.model))
    k, prefix = predictor.wanted(args.k), predictor.model.settings.label
    with progress_bar() as monitor:
        corpus = read_corpus(source_from(args, args.data), prefix=prefix, monitor=monitor)
        found = evaluation.evaluate(predictor, corpus, k=k, monitor=monitor)
    report = found.report(k, args.threshold, args.top or TOP)
    lines = f"{'training ' * report.on_training_lines}lines of {report.data}"
    if args.html:
        save_html(args.html, f"{args.model} on {report.data}", *report_page(report, lines))
    if not args.json:
        return print_page(report_page(report, lines, PRINTED_LABELS))
    if report.on_training_lines:
        note(FLATTERING)
    print_json(found.report(k, args.threshold, args.top))
