"""The `evaluate` command."""

from dataclasses import replace

from fasttext_engine.api.opening import names_decoder
from fasttext_explorer.cli.data_flags import add_data_flags, source_from
from fasttext_explorer.cli.output import note, print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import (
    TOP,
    add_html_flag,
    add_json_flag,
    add_precision_flag,
    add_top_flag,
    check_page,
)

PRINTED_LABELS = 200


def evaluate(argv: list[str]) -> None:
    """The kind of model decides which flags there are."""
    if any(map(names_decoder, argv)):
        from fasttext_explorer.cli.decoder_evaluating import evaluate_decoder

        evaluate_decoder(argv)
    else:
        _evaluate_classifier(argv)


def _evaluate_classifier(argv: list[str]) -> None:
    parser = Parser("evaluate", "Show per-label scores, confusions, thresholds and worst errors.")
    parser.epilog = "For a seq2seq or hf: model's flags, give the model before --help."
    parser.add_argument("model", metavar="MODEL", help="a .bin, .ftz or .ftx classifier")
    parser.add_argument("data", metavar="DATA", help="labelled lines, or - for standard input")
    parser.add_argument("-k", type=int, default=1, help="labels for each line, or -1 for all")
    parser.add_argument(
        "--threshold", type=float, default=0.0, metavar="P", help="the lowest probability to keep"
    )
    add_precision_flag(parser)
    add_top_flag(parser, "confusions and errors to list")
    add_json_flag(parser)
    add_html_flag(parser)
    add_data_flags(parser)
    args = parser.read(argv)
    if not 0 <= args.threshold <= 1:
        parser.error("--threshold must be from 0 to 1")

    from fasttext_engine.api.model import Model
    from fasttext_explorer.exports import save_html
    from fasttext_explorer.printouts.estimate import threshold_line
    from fasttext_explorer.printouts.evaluation import TRAINING_LINES_WARNING, report_page
    from fasttext_explorer.printouts.listing import print_page

    check_page(args, args.model, args.data)
    model, data = Model(args.model), source_from(args, args.data)
    shown = args.top or TOP
    with progress_bar() as monitor:
        top = args.top if args.json else shown
        report = model.evaluate(
            data, args.k, args.threshold, precision=args.precision, top=top, monitor=monitor
        )
    lines = f"lines of {report.data}"
    if report.on_training_lines:
        lines = f"training {lines}"
    if args.html:
        short = replace(report, confusions=report.confusions[:shown], errors=report.errors[:shown])
        save_html(args.html, f"{args.model} on {report.data}", *report_page(short, lines))
    if args.json:
        if report.on_training_lines:
            note(TRAINING_LINES_WARNING)
        print_json(report)
    else:
        print_page(report_page(report, lines, PRINTED_LABELS))
        if args.precision is not None:
            print(f"\n{threshold_line(args.precision, report.threshold, report.coverage)}")
