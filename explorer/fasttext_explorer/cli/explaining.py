"""The `explain` command."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from fasttext_engine.api.data import read_for_model
from fasttext_explorer.cli.data_flags import add_data_flags, source_from
from fasttext_explorer.cli.output import plain, print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_html_flag, add_json_flag, check_page

if TYPE_CHECKING:
    from fasttext_engine.runs.monitor import Monitor
    from fasttext_explorer.printouts.explanation.explained import Explained

SIMILAR_LINES = 5
MOST_TALLIED = 300  # of the strongest words, and of the strongest features
WIDEST = 120


def explain(argv: list[str]) -> None:
    parser = Parser("explain", "Show why a text gets its label. Contributions sum to the margin.")
    parser.add_argument("model", metavar="MODEL", help="a .bin, .ftz or .ftx classifier")
    parser.add_argument("text", metavar="TEXT", help="the text, or - for standard input")
    parser.add_argument("--label", help="the label to explain (default: the predicted one)")
    parser.add_argument(
        "--versus", metavar="LABEL", help="compare with it (default: the runner-up)"
    )
    parser.add_argument(
        "--data", metavar="FILE", help="labelled data, for counts and similar lines"
    )
    add_json_flag(parser)
    add_html_flag(parser)
    add_data_flags(parser)
    args = parser.read(argv)

    from fasttext_explorer.exports import PAGE_COLUMNS, save_html
    from fasttext_explorer.printouts.explanation.report import page_title, report
    from fasttext_explorer.printouts.listing import page_width, print_page

    check_page(args, args.model, args.data)
    text = args.text
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    with progress_bar() as monitor:
        explained = _explain(args, text, monitor)
    if args.html:
        save_html(args.html, page_title(explained), *report(explained, PAGE_COLUMNS, dark=False))
    if args.json:
        print_json(_as_json(explained))
        return
    lines = list(report(explained, min(page_width(), WIDEST), dark=True))
    for line in lines:
        line.rstrip()
    print_page(lines)


def _explain(args: argparse.Namespace, text: str, monitor: "Monitor") -> "Explained":
    from fasttext_engine.api.model import Model
    from fasttext_explorer.printouts.explanation.explained import Explained

    model = Model(args.model)
    result = model.explain(text, args.label, args.versus)
    inspector = model.inspector
    edits = inspector.edits(result, result.versus if args.versus else None)
    explained = Explained(result, model.core.settings.label, edits)
    if args.data:
        corpus = read_for_model(source_from(args, args.data), model.core, monitor)
        features = result.features_of(range(len(result.words)))
        wanted = [(each.text, each.kind) for each in features[:MOST_TALLIED]]
        wanted += [
            (result.words[row[0]].text, "word") for row in explained.rows[:MOST_TALLIED] if row
        ]
        index = inspector.index(corpus, monitor)
        explained.tallies = {each: index.tally(*each) for each in wanted}
        explained.neighbours = inspector.neighbours(corpus, monitor).nearest(text, SIMILAR_LINES)
        is_training_data = inspector.was_trained_on(corpus)
        explained.corpus_name = "training lines" if is_training_data else "data lines"
    return explained


def _as_json(explained: "Explained") -> dict[str, Any]:
    found = plain(explained.result) | {"answer": explained.result.answer, "edits": explained.edits}
    for part in (*found["features"], *found["words"]):
        if tally := explained.tallies.get((part["text"], part.get("kind", "word"))):
            part["data"] = tally
    if explained.corpus_name:
        found["similar"] = explained.neighbours
    return found
