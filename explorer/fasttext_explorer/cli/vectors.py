"""fastText's commands that print vectors, neighbours and a model's contents."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from fasttext_engine.api.data import standard_input
from fasttext_engine.text.encoding import decode, encode
from fasttext_explorer.cli.output import note, write_bytes
from fasttext_explorer.cli.parser import Parser

if TYPE_CHECKING:
    from fasttext_engine.api.dumps import Dumper

RAW = "surrogateescape"  # so that words are printed with the bytes that the model holds


def _parser(command: str, description: str) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("model", help="a .bin, .ftz or .ftx file")
    return parser


def _dumper(args: argparse.Namespace) -> "Dumper":
    from fasttext_engine.api.dumps import Dumper

    return Dumper(args.model)


def _input_blocks() -> Iterator[bytes]:
    sys.stdout.flush()
    for block in standard_input():
        yield block
        sys.stdout.flush()


def _write(blocks: Iterable[bytes]) -> None:
    for block in blocks:
        write_bytes(block)


def print_word_vectors(argv: list[str]) -> None:
    dumper = _dumper(_parser("print-word-vectors", "Print each input word's vector.").read(argv))
    for block in _input_blocks():
        _write(dumper.word_vectors(block))


def print_sentence_vectors(argv: list[str]) -> None:
    parser = _parser("print-sentence-vectors", "Print each input line's vector.")
    dumper = _dumper(parser.read(argv))
    for block in _input_blocks():
        _write(dumper.sentence_vectors(block))


def print_ngrams(argv: list[str]) -> None:
    parser = _parser("print-ngrams", "Print the vectors of a word and of its n-grams.")
    parser.add_argument("word")
    args = parser.read(argv)
    _write(_dumper(args).ngram_vectors(args.word))


def _answer_queries(prompt: str, size: int, search: Callable[..., list[tuple[float, str]]]) -> None:
    """Ask for `size` words at a time until the input ends."""
    query: list[str] = []
    print(prompt, end="")
    for word in (word for block in _input_blocks() for word in block.split()):
        query.append(decode(word))
        if len(query) == size:
            found = search(*query)
            if not found:
                note(f"The model has no vector for {' '.join(query)}.")
            for cosine, other in found:
                write_bytes(encode(f"{other} {cosine:g}\n"))
            query = []
            print(prompt, end="")


def _search_arguments(command: str, description: str, argv: list[str]) -> argparse.Namespace:
    parser = _parser(command, description)
    parser.add_argument("k", nargs="?", type=int, default=10, help="how many words to print")
    return parser.read(argv)


def nn(argv: list[str]) -> None:
    args = _search_arguments("nn", "Print each input word's neighbours.", argv)
    from fasttext_engine.api.model import Model

    model = Model(args.model)
    _answer_queries("Query word? ", 1, lambda word: model.get_nearest_neighbors(word, args.k, RAW))


def analogies(argv: list[str]) -> None:
    args = _search_arguments("analogies", "Complete A - B + C.", argv)
    from fasttext_engine.api.model import Model

    model = Model(args.model)
    write_bytes(encode(f"Loading model {args.model}\n"))
    _answer_queries(
        "Query triplet (A - B + C)? ", 3, lambda a, b, c: model.get_analogies(a, b, c, args.k, RAW)
    )


def dump(argv: list[str]) -> None:
    parser = _parser("dump", "Print part of a model.")
    parser.add_argument("part", choices=("args", "dict", "input", "output"))
    args = parser.read(argv)
    _write(_dumper(args).part(args.part))
