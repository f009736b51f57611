"""The `filter` command."""

import argparse
import warnings
from typing import TYPE_CHECKING

from fasttext_engine.errors import InputError, Notice, counted
from fasttext_explorer.cli.data_flags import options_from, source_from
from fasttext_explorer.cli.output import note, print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_html_flag, add_json_flag, check_page
from fasttext_explorer.cli.scoring import add_corpus_flags
from fasttext_explorer.flags import number_or_percent
from fasttext_explorer.safe_text import visible

if TYPE_CHECKING:
    from fasttext_engine.api.filtering import Filtered

PAGE_BYTES = 1 << 34  # the most text that is read to draw the sample for --html


def filter(argv: list[str]) -> None:
    parser = Parser(
        "filter",
        "Keep the documents that score highest for one label, and add the score to each. "
        "A second run skips the files that are done.",
    )
    add_corpus_flags(parser)
    parser.add_argument("--keep", metavar="LABEL", required=True, help="the label to keep")
    cut = parser.add_mutually_exclusive_group(required=True)
    cut.add_argument("--top", type=_share, metavar="SHARE", help="the share to keep, such as 10%%")
    cut.add_argument("--threshold", type=float, metavar="P", help="the lowest probability to keep")
    parser.add_argument(
        "--score-column", metavar="NAME", help="the added column (default: LABEL_score)"
    )
    add_json_flag(parser)
    add_html_flag(parser)
    args = parser.read(argv)

    check_page(args, args.model, *args.files)
    result = _filtered(args)
    for decision in result.decisions:
        note(f"Tables: {decision}")
    for notice in result.notices:
        note(notice)
    if args.json:
        print_json(_as_json(result))
    else:
        for file in result.files:
            print(visible(str(file.output)))
    new = sum(file.is_new for file in result.files)
    note(f"{_summary(result)} Outputs: {new:,} new, {len(result.files) - new:,} up to date.")
    if args.html:
        _save_page(args, result)


def _share(word: str) -> float:
    share = number_or_percent(word)
    if not 0 < share <= 1 or word == "1":  # 1 could mean 1% or 100%
        raise argparse.ArgumentTypeError(f"expected a share such as 10% or 0.1, not {word}")
    return share


def _filtered(args: argparse.Namespace) -> "Filtered":
    from fasttext_engine.api.filtering import FilesFailed, filter_corpus

    try:
        with progress_bar() as monitor, warnings.catch_warnings(action="ignore", category=Notice):
            return filter_corpus(
                args.model,
                args.files,
                args.output,
                keep=args.keep,
                top=args.top,
                threshold=args.threshold,
                score_column=args.score_column,
                threads=args.thread,
                scheduler=args.scheduler,
                callback=monitor.callback,
                **options_from(args),
            )
    except FilesFailed as failure:
        *errors, outcome = failure.args
        for error in errors:
            note(f"error: {error}")
        raise InputError(outcome) from None


def _as_json(result: "Filtered") -> dict[str, object]:
    names = "read", "kept", "threshold", "unscored", "label", "score_column"
    files = [
        {"input": str(file.input), "output": str(file.output), "read": file.read, "kept": file.kept}
        for file in result.files
    ]
    return {**{name: getattr(result, name) for name in names}, "files": files}


def _summary(result: "Filtered") -> str:
    summary = f"Kept {result.kept:,} of {counted(result.read, 'document')}"
    if result.kept:
        summary += f" ({100 * result.kept / result.read:.3g}%)"
    if result.threshold is not None:
        summary += f", with {result.label} at {result.threshold} or more"
    if result.unscored:
        summary += f"; {result.unscored:,} had no text to score"
    return f"{summary}."


def _save_page(args: argparse.Namespace, result: "Filtered") -> None:
    from fasttext_engine.analysis.filter_preview import FilterCut
    from fasttext_engine.api.filtering import sample_corpus
    from fasttext_engine.api.model import Model
    from fasttext_explorer.exports import save_html
    from fasttext_explorer.printouts.filtering import MOST_FEATURES, filter_page
    from fasttext_explorer.widgets.marks import literal

    model, source = Model(args.model), source_from(args, *args.files)
    with progress_bar() as monitor:
        sample = sample_corpus(model, source, monitor, most_bytes=PAGE_BYTES, output=args.output)
        preview = model.inspector.filter_preview(sample, args.keep)
        features = model.inspector.filter_features(preview, monitor)
    cut = FilterCut(args.top, result.threshold)
    page = filter_page(preview, features.strongest(preview.kept(cut), MOST_FEATURES), cut)
    save_html(args.html, f"What {args.model} keeps", literal(_summary(result), "bold"), "", *page)
