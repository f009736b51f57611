"""The `score` command."""

from fasttext_engine.errors import InputError, counted
from fasttext_explorer.cli.data_flags import add_column_flags
from fasttext_explorer.cli.output import note, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.safe_text import visible


def score(argv: list[str]) -> None:
    parser = Parser(
        "score",
        "Label many files, into one JSON Lines file each. A rerun does only what is missing.",
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("files", metavar="FILE", nargs="+", help="text, JSON Lines, CSV or TSV")
    parser.add_argument(
        "--output", "-o", metavar="DIR", required=True, help="the folder of outputs"
    )
    parser.add_argument("-k", type=int, default=1, help="labels a line, or -1 for all (default: 1)")
    parser.add_argument("--threshold", type=float, default=0.0, help="the least probability kept")
    parser.add_argument("--thread", "--threads", type=int, default=0, help="(default: every core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    parser.add_argument(
        "--id-column", metavar="NAME", help="a column to copy (default: id, if any)"
    )
    add_column_flags(parser, labelled=False)
    args = parser.read(argv)

    from fasttext_engine.workflows.scoring import score_files
    from fasttext_engine.workflows.scoring_job import Options

    options = Options(
        k=args.k, threshold=args.threshold, text_column=args.text_column, id_column=args.id_column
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
    for columns in dict.fromkeys(str(outcome.columns) for outcome in done if outcome.columns):
        note(f"Tables: {columns}")
    kept, lines = sum(outcome.kept for outcome in done), sum(outcome.lines for outcome in done)
    if done:
        new = len(done) - kept
        note(f"Labelled {counted(lines, 'line')}. Outputs: {new:,} new, {kept:,} up to date.")
    if errors := list(dict.fromkeys(outcome.error for outcome in outcomes if outcome.error)):
        for error in errors[:-1]:
            note(f"error: {error}")
        raise InputError(errors[-1])
