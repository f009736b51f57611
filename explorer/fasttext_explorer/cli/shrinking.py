"""The `shrink` command."""

from fasttext_engine.storage.atomic import check_writable
from fasttext_engine.storage.kinds import MODEL
from fasttext_explorer.cli.destinations import output_path
from fasttext_explorer.cli.output import note
from fasttext_explorer.cli.parser import Parser, add_output_flag
from fasttext_explorer.figures import file_size


def shrink(argv: list[str]) -> None:
    parser = Parser(
        "shrink",
        "Rewrite a classifier with rows only as wide as its labels need. fastText gives the same "
        "probabilities from the new .bin, but other word and sentence vectors.",
    )
    parser.add_argument("model", help="a .bin or .ftx classifier")
    add_output_flag(parser, ".bin")
    args = parser.read(argv)

    from fasttext_engine.api.model import Model

    model = Model(args.model)
    target = output_path(args.output, ".bin" if model.core.is_stock else ".ftx")
    check_writable(target, args.model, kind=MODEL)
    small = model.shrunk()
    small.save_model(target)
    note(
        "The probabilities are the same, but the word and sentence vectors have changed: "
        f"their width is now {small.get_dimension()}, not {model.get_dimension()}."
    )
    note(f"Saved {target} ({file_size(target)}, from {file_size(args.model)})")
