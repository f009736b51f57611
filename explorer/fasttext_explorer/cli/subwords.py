"""The `subwords` command."""

from fasttext_explorer.cli.data_flags import add_data_flags, source_from
from fasttext_explorer.cli.output import print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_json_flag


def subwords(argv: list[str]) -> None:
    parser = Parser("subwords", "Show a word's n-grams, their buckets, and what else is in those.")
    parser.add_argument("model", metavar="MODEL", help="a classifier or word vectors")
    parser.add_argument("word", metavar="WORD", help="a word, or a phrase for its word n-grams")
    parser.add_argument("--data", metavar="FILE", help="the training data, to name word n-grams")
    add_json_flag(parser)
    add_data_flags(parser)
    args = parser.read(argv)

    from fasttext_engine.api.model import Model
    from fasttext_explorer.printouts.listing import print_page
    from fasttext_explorer.printouts.subwords import word_page

    model = Model(args.model)
    data = source_from(args, args.data) if args.data else None
    with progress_bar() as monitor:
        word = model.subwords(args.word, data, monitor=monitor)
    if args.json:
        print_json(word)
    else:
        print_page(word_page(word, model.core.settings.supervised))
