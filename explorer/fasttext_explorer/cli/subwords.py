"""The `subwords` command."""

from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.output import plain, print_json, progress_bar
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_json_flag


def subwords(argv: list[str]) -> None:
    parser = Parser("subwords", "Show a word's n-grams, their buckets, and what else is in those.")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("word", metavar="WORD", help="a word, or a few for their word n-grams")
    parser.add_argument("--data", metavar="FILE", help="the training data, to name word n-grams")
    add_json_flag(parser)
    add_column_flags(parser)
    args = parser.read(argv)

    from fasttext_engine.analysis.buckets import Census
    from fasttext_engine.analysis.subwords import break_down
    from fasttext_engine.fasttext.formats.files import load_model
    from fasttext_engine.fasttext.predictor import Predictor
    from fasttext_engine.text.reading import read_corpus
    from fasttext_explorer.printouts.listing import print_page
    from fasttext_explorer.printouts.subwords import word_page

    predictor = Predictor(load_model(args.model))
    settings, corpus = predictor.model.settings, None
    break_down(predictor, args.word)  # so that a bad word is refused before the slow part
    with progress_bar() as monitor:
        if args.data and settings.supervised:
            source = source_from(args, args.data)
            corpus = read_corpus(source, prefix=settings.label, monitor=monitor)
        census = Census(predictor.model, corpus, monitor)
    word = break_down(predictor, args.word, census)
    if args.json:
        print_json({**plain(word), "load": census.load})
    else:
        print_page(word_page(word, census.load, settings.supervised))
