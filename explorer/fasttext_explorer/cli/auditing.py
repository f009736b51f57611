"""The `audit` command."""

from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.output import print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import TOP, add_json_flag, add_top_flag


def audit(argv: list[str]) -> None:
    parser = Parser("audit", "Find faults and suspect labels in labelled data.")
    parser.add_argument("data", metavar="DATA", help="labelled lines, or - for standard input")
    parser.add_argument("other", metavar="TEST", nargs="?", help="a file to check for overlap")
    parser.add_argument("--test", "--valid", metavar="FILE", help="the same as TEST")
    parser.add_argument("--label", default=PREFIX, metavar="TEXT", help="the label prefix")
    add_top_flag(parser, "examples of each fault")
    add_json_flag(parser)
    add_column_flags(parser)
    args = parser.read(argv)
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
