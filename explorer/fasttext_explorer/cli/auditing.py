"""The `audit` command."""

from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.cli.data_flags import add_data_flags, source_from
from fasttext_explorer.cli.output import print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import TOP, add_json_flag, add_top_flag


def audit(argv: list[str]) -> None:
    parser = Parser("audit", "Find faults and suspect labels in labelled data.")
    parser.add_argument("data", metavar="DATA", help="labelled lines, or - for standard input")
    parser.add_argument("other", metavar="TEST", nargs="?", help="test data, to check for overlap")
    parser.add_argument("--test", "--valid", metavar="FILE", help="the same as TEST")
    parser.add_argument("--label", default=PREFIX, metavar="TEXT", help="the label prefix")
    add_top_flag(parser, "examples to list of each fault")
    add_json_flag(parser)
    add_data_flags(parser)
    args = parser.read(argv)
    if args.test and args.other:
        parser.error("give one test file")

    from fasttext_engine.api import calls
    from fasttext_explorer.printouts.audit import audit_page
    from fasttext_explorer.printouts.listing import print_page

    most = args.top or (None if args.json else TOP)
    data = source_from(args, args.data)
    test_path = args.test or args.other
    test = source_from(args, test_path) if test_path else None
    with progress_bar() as monitor:
        found = calls.audit(data, test, label=args.label, top=most, monitor=monitor)
    if args.json:
        print_json(found)
    else:
        print_page(audit_page(found, most))
