"""The `audit` command."""

from fasttext_engine.fasttext.settings import DEFAULT_PREFIX
from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.output import print_json, progress_bar
from fasttext_explorer.cli.parser import Parser

TOP = 15


def audit(argv: list[str]) -> None:
    parser = Parser("audit", "Find faults and suspect labels in labelled data.")
    parser.add_argument("data", metavar="DATA", help="labelled lines, or - for standard input")
    parser.add_argument("other", metavar="TEST", nargs="?", help="a file to check for overlap")
    parser.add_argument("--test", "--valid", metavar="FILE", help="the same as TEST")
    parser.add_argument("--label", default=DEFAULT_PREFIX, metavar="TEXT", help="the label prefix")
    parser.add_argument(
        "--top", type=int, metavar="N", help=f"examples of each fault ({TOP}; in JSON, all)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_column_flags(parser)
    args = parser.read(argv)
    if args.top is not None and args.top < 1:
        parser.error("--top must be at least 1")
    if args.test and args.other:
        parser.error("give one test file")

    from fasttext_engine.text.reading import read_corpus
    from fasttext_engine.workflows.audit import audit as run_audit
    from fasttext_explorer.printouts.audit import audit_page
    from fasttext_explorer.printouts.listing import print_page

    most = args.top or (None if args.json else TOP)
    with progress_bar() as monitor:
        corpus, *test = (
            read_corpus(source_from(args, path), prefix=args.label, monitor=monitor)
            for path in (args.data, args.test or args.other)
            if path is not None
        )
        found = run_audit(corpus, *test, prefix=args.label, most=most, monitor=monitor)
    if args.json:
        print_json(found)
    else:
        print_page(audit_page(found, most))
