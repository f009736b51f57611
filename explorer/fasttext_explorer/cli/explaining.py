"""The `explain` command."""

import argparse
import sys
from typing import TYPE_CHECKING

from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.output import print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_html_flag, add_json_flag, check_page

if TYPE_CHECKING:
    from fasttext_engine.runs.monitor import Monitor
    from fasttext_explorer.printouts.explanation.explained import Explained

SIMILAR_LINES = 5
MOST_TALLIED = 300  # of the strongest words, and of the strongest features
WIDEST = 120


def explain(argv: list[str]) -> None:
    parser = Parser("explain", "Show why a text gets its label. The parts sum to the margin.")
    parser.add_argument("model", metavar="MODEL", help="a .bin, .ftz or .ftx classifier")
    parser.add_argument("text", metavar="TEXT", help="the text, or - for standard input")
    parser.add_argument("--label", help="explain this label, and not the winner")
    parser.add_argument("--versus", metavar="LABEL", help="against this one, and not the runner-up")
    parser.add_argument("--data", metavar="FILE", help="add label counts and similar lines from it")
    add_json_flag(parser)
    add_html_flag(parser)
    add_column_flags(parser)
    args = parser.read(argv)

    from rich.console import Console

    from fasttext_explorer.exports import PAGE_COLUMNS, save_html
    from fasttext_explorer.printouts.explanation.report import page_title, report, report_json

    check_page(args, args.model, args.data)
    text = (
        sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
        if args.text == "-"
        else args.text
    )
    with progress_bar() as monitor:
        explained = _study(args, text, monitor)
    if args.html:
        save_html(args.html, page_title(explained), *report(explained, PAGE_COLUMNS, dark=False))
    if args.json:
        return print_json(report_json(explained))
    console = Console(width=None if sys.stdout.isatty() else PAGE_COLUMNS)
    for line in report(explained, min(console.width, WIDEST), dark=True):
        line.rstrip()
        console.print(line)


def _study(args: argparse.Namespace, text: str, monitor: "Monitor") -> "Explained":
    from fasttext_engine.analysis import explanation
    from fasttext_engine.analysis.corpus_index import CorpusIndex
    from fasttext_engine.analysis.edits import find_edits
    from fasttext_engine.analysis.neighbours import Neighbours
    from fasttext_engine.fasttext.formats.files import load_model
    from fasttext_engine.fasttext.predictor import Predictor
    from fasttext_explorer.printouts.explanation.explained import Explained

    predictor = Predictor(model := load_model(args.model))
    result = explanation.explain(predictor, text, args.label, args.versus)
    edits = find_edits(predictor, result, result.versus if args.versus else None)
    explained = Explained(result, model.settings.label, edits)
    if args.data:
        from fasttext_engine.analysis.data import was_trained_on
        from fasttext_engine.text.reading import read_corpus

        corpus = read_corpus(source_from(args, args.data), prefix=explained.prefix, monitor=monitor)
        features = result.features_of(range(len(result.words)))
        wanted = [(each.text, each.kind) for each in features[:MOST_TALLIED]]
        wanted += [
            (result.words[row[0]].text, "word") for row in explained.rows[:MOST_TALLIED] if row
        ]
        index = CorpusIndex(model, corpus, monitor)
        explained.tallies = {each: index.tally(*each) for each in wanted}
        explained.neighbours = Neighbours(predictor, corpus, monitor).nearest(text, SIMILAR_LINES)
        explained.corpus_name = "training lines" if was_trained_on(model, corpus) else "data lines"
    return explained
