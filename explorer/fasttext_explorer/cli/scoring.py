"""The `score` command."""

from fasttext_engine.errors import InputError, counted
from fasttext_explorer.cli.data_flags import add_data_flags, options_from
from fasttext_explorer.cli.output import note, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.safe_text import visible


def add_corpus_flags(parser: Parser) -> None:
    """Add what `score` and `filter` share."""
    parser.add_argument("model", metavar="MODEL", help="a .bin, .ftz or .ftx classifier")
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help="files of text or tables, folders of them, or URLs"
    )
    parser.add_argument(
        "--output", "-o", metavar="DIR", required=True, help="the folder to write to"
    )
    parser.add_argument(
        "--thread",
        "--threads",
        type=int,
        default=0,
        metavar="N",
        help="threads to use (default: all cores)",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    add_data_flags(parser, labelled=False)


def score(argv: list[str]) -> None:
    parser = Parser(
        "score",
        "Label many files, into one JSON Lines file each. A second run skips those that are done.",
    )
    add_corpus_flags(parser)
    parser.add_argument("-k", type=int, default=1, help="labels for each line, or -1 for all")
    parser.add_argument(
        "--threshold", type=float, default=0.0, help="the lowest probability to keep"
    )
    parser.add_argument(
        "--label",
        "--labels",
        action="append",
        default=[],
        metavar="NAME",
        help="give only this label's probability; with A,B, choose only among these labels",
    )
    parser.add_argument(
        "--id-column", metavar="NAME", help="a column to copy (default: id, if any)"
    )
    args = parser.read(argv)

    from fasttext_engine.workflows.scoring import score_files
    from fasttext_engine.workflows.scoring_job import Options

    options = Options(
        k=args.k,
        threshold=args.threshold,
        id_column=args.id_column,
        labels=tuple(args.label),
        **options_from(args),
    )
    with progress_bar() as monitor:
        outcomes = score_files(
            args.model,
            args.files,
            args.output,
            options,
            threads=args.thread,
            scheduler=args.scheduler,
            monitor=monitor,
        )
    done = [outcome for outcome in outcomes if outcome.error is None]
    for outcome in done:
        print(visible(str(outcome.output)))
    for decision in dict.fromkeys(outcome.decision for outcome in done if outcome.decision):
        note(f"Tables: {decision}")
    for outcome in done:
        for notice in outcome.notices:
            note(notice)
    if done:
        lines = sum(outcome.lines for outcome in done)
        kept = sum(outcome.kept for outcome in done)
        new = len(done) - kept
        note(f"Labelled {counted(lines, 'line')}. Outputs: {new:,} new, {kept:,} up to date.")
    if errors := list(dict.fromkeys(outcome.error for outcome in outcomes if outcome.error)):
        for error in errors[:-1]:
            note(f"error: {error}")
        raise InputError(errors[-1])
