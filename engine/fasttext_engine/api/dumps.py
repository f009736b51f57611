"""A model's vectors and contents, in the text formats of fastText's commands."""

from collections.abc import Iterator

from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.formats.bin_format import HEADER_FIELDS
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.formats.vec_format import format_rows, vec_lines
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.subword_lookup import SubwordLookup
from fasttext_engine.fasttext.vectors import WORDS_AT_ONCE, WordVectors
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.blocks import cut_lines
from fasttext_engine.text.encoding import decode, encode

DUMPED_SETTINGS = "dim ws epoch minCount neg wordNgrams loss model bucket minn maxn lrUpdateRate t"
DUMPED_NAMES = {"skipgram": "sg", "supervised": "sup", "ova": "one-vs-all"}


class Dumper:
    """Each method yields blocks of whole lines."""

    def __init__(self, model: PathLike) -> None:
        self._model = load_model(model)
        self._vectors = WordVectors(Predictor(self._model))

    def word_vectors(self, text: bytes) -> Iterator[bytes]:
        words = text.split()
        for start in range(0, len(words), WORDS_AT_ONCE):
            some = words[start : start + WORDS_AT_ONCE]
            yield vec_lines(some, self._vectors.of_words([decode(word) for word in some]))

    def sentence_vectors(self, lines: bytes) -> Iterator[bytes]:
        for part in cut_lines(lines, 4 * WORDS_AT_ONCE):
            yield vec_lines(None, self._vectors.of_sentences(decode(part).split("\n")[:-1]))

    def ngram_vectors(self, word: str) -> Iterator[bytes]:
        model = self._model
        texts, rows = SubwordLookup(model).pieces(self._vectors.spelling(word), "surrogateescape")
        yield vec_lines([encode(text) for text in texts], model.vectors(model.rows_from_file(rows)))

    def part(self, name: str) -> Iterator[bytes]:
        """`name` is "args", "dict", "input" or "output"."""
        model, dictionary = self._model, self._model.dictionary
        if name == "args":
            for shown, setting in zip(DUMPED_SETTINGS.split(), HEADER_FIELDS, strict=True):
                value = getattr(model.settings, setting)
                text = f"{value:g}" if setting == "t" else DUMPED_NAMES.get(value, value)
                yield encode(f"{shown} {text}\n")
        elif name == "dict":
            kinds = [b"word"] * dictionary.n_words + [b"label"] * dictionary.n_labels
            entries = zip(dictionary.table.tokens(), dictionary.counts.tolist(), kinds, strict=True)
            yield b"%d\n" % len(kinds) + b"".join(b"%b %d %b\n" % entry for entry in entries)
        elif model.is_quantized:
            raise InputError("A quantized model has no dense matrices to dump.")
        else:
            rows = model.n_file_rows if name == "input" else model.output.shape[0]
            yield b"%d %d\n" % (rows, model.settings.dim)
            for chunk in model.file_chunks() if name == "input" else [model.output_vectors()]:
                yield b"\n".join([*format_rows(chunk, 6), b""])
