"""The `huffman` command."""

from fasttext_explorer.cli.output import print_json
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_json_flag


def huffman(argv: list[str]) -> None:
    parser = Parser("huffman", "Show a model's Huffman tree, and a text's path through it.")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--label", help="show the path to this label, or word of word vectors")
    parser.add_argument("--text", help="show this text's decisions, by default toward its label")
    add_json_flag(parser)
    args = parser.read(argv)

    from fasttext_engine.analysis.tree import Descent, LabelTree, path_to
    from fasttext_engine.fasttext.formats.files import load_model
    from fasttext_engine.fasttext.predictor import Predictor
    from fasttext_explorer.printouts.huffman import tree_page
    from fasttext_explorer.printouts.listing import print_page

    model = load_model(args.model)
    tree = LabelTree(model)
    descent = None if args.text is None else Descent(Predictor(model), tree, args.text)
    winner = descent.winner if descent else None
    leaf = winner if args.label is None else tree.find(args.label)
    path = () if leaf is None else path_to(tree, leaf, descent)
    if not args.json:
        return print_page(tree_page(tree, leaf, path, descent))
    names = model.dictionary.labels if model.settings.supervised else model.dictionary.words
    print_json(
        {
            "head": model.settings.loss,
            "mean_code_length": tree.mean_code_length,
            "entropy": tree.entropy,
            "label": None if leaf is None else names[leaf],
            "probability": descent.probability(leaf) if descent and leaf is not None else None,
            "path": path,
            "codes": dict(zip(names, tree.codes(), strict=True)),
        }
    )
