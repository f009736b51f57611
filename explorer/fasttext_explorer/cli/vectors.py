"""fastText's commands that print vectors, neighbours and a model's contents."""

import argparse
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from fasttext_engine.errors import InputError
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.source import Source, raw_blocks
from fasttext_explorer.cli.output import note, write_bytes
from fasttext_explorer.cli.parser import Parser

if TYPE_CHECKING:
    from fasttext_engine.compute.arrays import Floats
    from fasttext_engine.fasttext.vectors import WordVectors

WORDS_AT_ONCE = 4096
DUMPED_SETTINGS = "dim ws epoch minCount neg wordNgrams loss model bucket minn maxn lrUpdateRate t"
DUMPED_NAMES = {"skipgram": "sg", "supervised": "sup", "ova": "one-vs-all"}


def _parser(command: str, description: str) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("model")
    return parser


def _open(args: argparse.Namespace) -> "WordVectors":
    from fasttext_engine.fasttext.formats.files import load_model
    from fasttext_engine.fasttext.predictor import Predictor
    from fasttext_engine.fasttext.vectors import WordVectors

    return WordVectors(Predictor(load_model(args.model)))


def _input_blocks() -> Iterator[bytes]:
    sys.stdout.flush()
    for block in raw_blocks(Source("-")):
        yield block
        sys.stdout.flush()


def _print_vectors(names: list[bytes] | None, vectors: "Floats") -> None:
    from fasttext_engine.fasttext.formats.vec_format import vec_lines

    write_bytes(vec_lines(names, vectors))


def print_word_vectors(argv: list[str]) -> None:
    vectors = _open(_parser("print-word-vectors", "Print each input word's vector.").read(argv))
    for block in _input_blocks():
        words = block.split()
        for start in range(0, len(words), WORDS_AT_ONCE):
            some = words[start : start + WORDS_AT_ONCE]
            _print_vectors(some, vectors.of_words([decode(word) for word in some]))


def print_sentence_vectors(argv: list[str]) -> None:
    vectors = _open(_parser("print-sentence-vectors", "Print each input line's vector.").read(argv))
    from fasttext_engine.text.blocks import cut_lines

    for block in _input_blocks():
        for part in cut_lines(block, 4 * WORDS_AT_ONCE):
            _print_vectors(None, vectors.of_sentences(decode(part).split("\n")[:-1]))


def print_ngrams(argv: list[str]) -> None:
    parser = _parser("print-ngrams", "Print the vectors of a word and of its n-grams.")
    parser.add_argument("word")
    vectors = _open(args := parser.read(argv))
    from fasttext_engine.fasttext.subword_lookup import SubwordLookup

    model = vectors.model
    texts, rows = SubwordLookup(model).pieces(vectors.spelling(args.word))
    _print_vectors([encode(text) for text in texts], model.vectors(model.rows_from_file(rows)))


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
    vectors = _open(args := _search_arguments("nn", "Print each input word's neighbours.", argv))
    _answer_queries("Query word? ", 1, lambda word: vectors.nearest(word, args.k))


def analogies(argv: list[str]) -> None:
    vectors = _open(args := _search_arguments("analogies", "Complete A - B + C.", argv))
    write_bytes(encode(f"Loading model {args.model}\n"))
    _answer_queries(
        "Query triplet (A - B + C)? ", 3, lambda a, b, c: vectors.analogies(a, b, c, args.k)
    )


def dump(argv: list[str]) -> None:
    parser = _parser("dump", "Print part of a model.")
    parser.add_argument("part", choices=("args", "dict", "input", "output"))
    model = _open(args := parser.read(argv)).model
    from fasttext_engine.fasttext.formats.bin_format import HEADER_FIELDS
    from fasttext_engine.fasttext.formats.vec_format import format_rows

    dictionary = model.dictionary
    if args.part == "args":
        for shown, name in zip(DUMPED_SETTINGS.split(), HEADER_FIELDS, strict=True):
            value = getattr(model.settings, name)
            print(shown, f"{value:g}" if name == "t" else DUMPED_NAMES.get(value, value))
    elif args.part == "dict":
        kinds = [b"word"] * dictionary.n_words + [b"label"] * dictionary.n_labels
        entries = zip(dictionary.table.tokens(), dictionary.counts.tolist(), kinds, strict=True)
        write_bytes(b"%d\n" % len(kinds) + b"".join(b"%b %d %b\n" % entry for entry in entries))
    elif model.is_quantized:
        raise InputError("A quantized model has no dense matrices to dump.")
    else:
        is_input = args.part == "input"
        print(model.n_file_rows if is_input else model.output.shape[0], model.settings.dim)
        for chunk in model.file_chunks() if is_input else [model.output_vectors()]:
            write_bytes(b"\n".join([*format_rows(chunk, 6), b""]))
