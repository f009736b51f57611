"""The `huffman` command."""

from fasttext_explorer.cli.output import print_json
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_json_flag


def huffman(argv: list[str]) -> None:
    parser = Parser("huffman", "Show a model's Huffman tree, and a text's path through it.")
    parser.add_argument("model", metavar="MODEL", help="a classifier or word vectors")
    parser.add_argument("--label", help="show the path to this label (in word vectors, this word)")
    parser.add_argument("--text", help="show the decisions on the path to this text's label")
    add_json_flag(parser)
    args = parser.read(argv)

    from fasttext_engine.api.model import Model
    from fasttext_explorer.printouts.huffman import tree_page
    from fasttext_explorer.printouts.listing import print_page

    model, found = Model(args.model), None
    tree = model.inspector.tree
    if args.text is not None or args.label is not None:
        found = model.huffman_path(args.text, args.label)
    if not args.json:
        print_page(tree_page(tree, found))
        return
    print_json(
        {
            "head": model.core.settings.loss,
            "mean_code_length": tree.mean_code_length,
            "entropy": tree.entropy,
            "label": found.label if found else None,
            "probability": found.probability if found else None,
            "path": found.path if found else (),
            "codes": {tree.token(leaf): code for leaf, code in enumerate(tree.codes())},
        }
    )
