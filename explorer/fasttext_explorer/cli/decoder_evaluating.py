"""The `evaluate` command, for a model that writes text."""

import os

from fasttext_explorer.cli.data_flags import add_data_flags, source_from
from fasttext_explorer.cli.decoding import (
    add_search_flags,
    add_threads_flag,
    scorer_from,
    settings_from,
)
from fasttext_explorer.cli.output import note, print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import (
    add_html_flag,
    add_json_flag,
    add_top_flag,
    check_page,
)

PRINTED_SENTENCES, SAVED_SENTENCES = 3, 25  # of each kind
SWEEP_COLUMNS = 80


def decoder_parser() -> Parser:
    about = "Score a seq2seq or hf: model on pairs, and tell search errors from model errors."
    parser = Parser("evaluate", about)
    parser.add_argument("model", metavar="DECODER", help="a seq2seq .ftx, hf:NAME or hf:FOLDER")
    parser.add_argument("data", metavar="PAIRS", help="sources and references, or - for stdin")
    parser.add_argument("--sweep", action="store_true", help="compare widths and length penalties")
    add_top_flag(parser, "sentences of each kind to list", PRINTED_SENTENCES)
    add_json_flag(parser)
    add_html_flag(parser)
    add_threads_flag(parser)
    add_search_flags(parser)
    add_data_flags(parser)
    return parser


def evaluate_decoder(argv: list[str]) -> None:
    args = decoder_parser().read(argv)

    from fasttext_engine.api.decoder_evaluation import evaluate, read_pair_set, sweep
    from fasttext_explorer.exports import save_html
    from fasttext_explorer.printouts import decoder_report
    from fasttext_explorer.printouts.decoder_sweep import cell_json, sweep_page
    from fasttext_explorer.printouts.listing import print_page

    check_page(args, args.model, args.data)
    data = source_from(args, args.data)
    pairs, scorer = read_pair_set(data), scorer_from(args)
    settings = settings_from(args, scorer)
    name = os.path.basename(data.name)
    for remark in (*pairs.notices, *scorer.notes):
        note(remark)
    with progress_bar() as monitor:
        report = evaluate(scorer, pairs, settings, threads=args.threads, monitor=monitor)
    summary = list(decoder_report.summary(report, name))
    if not args.json:  # printed before the sweep, which may be cancelled
        worst = decoder_report.worst_sentences(report, args.top or PRINTED_SENTENCES)
        print_page([*worst, "", *summary])
    grid = None
    if args.sweep:
        with progress_bar() as monitor:
            grid = sweep(scorer, pairs, settings, threads=args.threads, monitor=monitor)
    if args.json:
        found = decoder_report.report_json(report, args.top)
        found["sweep"] = [cell_json(cell) for cell in grid.cells] if grid else []
        found["ship"] = cell_json(grid.choice) if grid else None
        print_json(found)
    elif grid:
        print_page(sweep_page(grid, SWEEP_COLUMNS, dark=True))
    if args.html:
        picture = sweep_page(grid, SWEEP_COLUMNS, dark=False) if grid else ()
        worst = decoder_report.worst_sentences(report, args.top or SAVED_SENTENCES)
        save_html(args.html, f"{args.model} on {name}", *summary, *picture, *worst)
