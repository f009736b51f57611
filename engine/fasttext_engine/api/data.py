"""How every front end reads data. Importing this loads neither NumPy nor numba."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from fasttext_engine.api.arguments import opening_files, warn
from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.readers.accounting import NO_LABEL
from fasttext_engine.text.readers.frames import is_frame
from fasttext_engine.text.readers.options import FORMATS, OPTION_NAMES, NeedsOption
from fasttext_engine.text.readers.streams import STDIN, raw_blocks
from fasttext_engine.text.source import Source

if TYPE_CHECKING:
    from fasttext_engine.fasttext.model import FastTextModel
    from fasttext_engine.text.origin import LoadedCorpus

# Front ends name data, and learn what they must ask about it, with these.
__all__ = ["FORMATS", "OPTION_NAMES", "NeedsOption", "Source"]

Adjust = Callable[["LoadedCorpus"], "LoadedCorpus"]


@dataclass(eq=False)
class CachedSource:
    """Data that is read once, however many runs and questions use it."""

    source: Source
    _corpus: "LoadedCorpus | None" = field(default=None, init=False, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    def corpus_from(
        self, load: Callable[[Source], "LoadedCorpus"], adjust: Adjust
    ) -> "LoadedCorpus":
        with self._lock:
            self._corpus = adjust(load(self.source) if self._corpus is None else self._corpus)
            return self._corpus


@dataclass(frozen=True)
class TextsAndLabels:
    texts: Iterable[str]
    labels: Iterable[Any] | None
    label_separator: str | None = None


# It may also be a pandas DataFrame.
Data = PathLike | list[PathLike] | Source | CachedSource | tuple[Iterable[str], Iterable[Any]]


def source_of(data: Any) -> Source | None:
    """Return the source for paths or a DataFrame, and None for anything else."""
    if isinstance(data, str | bytes | os.PathLike | Source) or is_frame(data):
        return Source.of(data)
    is_list = isinstance(data, list | tuple) and all(isinstance(p, str | os.PathLike) for p in data)
    # One text of many may well be "." or a file's name, and one path of two may be mistyped.
    if is_list and 2 * sum(map(os.path.exists, data)) >= len(data) > 0:
        return Source(data[0], tuple(data[1:]))
    return None


def take_options(keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove the keywords that say how to read, such as `encoding`, and return them."""
    return {name: keywords.pop(name) for name in OPTION_NAMES if name in keywords}


def with_options(data: Any, options: Mapping[str, Any]) -> Any:
    """Attach the keywords that say how to read. Only `label_separator` applies to lists."""
    if unknown := [name for name in options if name not in OPTION_NAMES]:
        raise TypeError(f"unexpected keyword argument '{unknown[0]}'")
    given = {name: value for name, value in options.items() if value is not None}
    if (source := source_of(data)) is not None:
        return replace(source, **given)
    if _is_texts_and_labels(data) and "label_separator" in given:
        return TextsAndLabels(data[0], data[1], given["label_separator"])
    return data


def _is_texts_and_labels(data: Any) -> bool:
    return (
        isinstance(data, tuple | list)
        and len(data) == 2
        and not isinstance(data[0], str | os.PathLike)
    )


def read(
    data: Any,
    prefix: str,
    labelled: bool = True,
    monitor: Monitor | None = None,
    *,
    text_columns: tuple[str, ...] = (),
    adjust: Adjust = lambda corpus: corpus,
) -> "LoadedCorpus":
    """Tokenise any kind of `Data`, from the `text_columns` if it has them, and `adjust` labels."""
    from fasttext_engine.text.reading import corpus_of_lists, read_corpus

    def load(source: Source) -> "LoadedCorpus":
        source = replace(source, model_columns=text_columns or source.model_columns)
        with opening_files():
            return read_corpus(source, prefix=prefix, labelled=labelled, monitor=monitor)

    if isinstance(data, CachedSource):
        return data.corpus_from(load, adjust)
    if _is_texts_and_labels(data):
        data = TextsAndLabels(*data)
    if isinstance(data, TextsAndLabels):
        corpus = corpus_of_lists(data.texts, data.labels, prefix, data.label_separator, labelled)
        return adjust(corpus)
    if (source := source_of(data)) is None:
        raise InputError(
            "Expected a DataFrame, a file's path, or a pair of lists (texts, labels), "
            f"not {type(data).__name__}."
        )
    return adjust(load(source))


def read_for_model(
    data: Any, model: "FastTextModel", monitor: Monitor | None = None, *, as_fasttext: bool = False
) -> "LoadedCorpus":
    """Read labelled data as the model's own was read, with its labels spelled as the model's.

    `as_fasttext` leaves a file in fastText's format exactly as fastText would read it.
    """
    from fasttext_engine.text.label_spellings import spelled_as

    prefix = model.settings.label

    def adjust(corpus: "LoadedCorpus") -> "LoadedCorpus":
        return spelled_as(corpus, prefix, model.dictionary.labels, as_fasttext=as_fasttext)

    columns = model.facts.text_columns
    corpus = read(data, prefix, True, monitor, text_columns=columns, adjust=adjust)
    if not isinstance(data, CachedSource):  # its owner shows the notices itself
        origin = corpus.origin
        if origin.columns is not None and not origin.counts.used:
            raise InputError(f"{corpus.name} has no row with both a text and a label.")
        # The scores themselves say how many lines have no label.
        only_unlabelled = origin.counts.skipped.keys() <= {NO_LABEL}
        tell(data, origin.notices if only_unlabelled else origin.all_notices())
    return corpus


def tell(data: Any, notices: Iterable[str]) -> None:
    """Give notices on reading to whoever listens to the source, or else warn."""
    if isinstance(data, Source) and data.on_note is not None:
        for notice in notices:
            data.on_note(notice)
    else:
        warn(notices)


def example_pairs(source: Source, most: int) -> tuple[tuple[str, str], ...]:
    """Return evenly spaced pairs of a source and its target."""
    from fasttext_engine.text.pairs import read_pairs

    pairs = read_pairs(source)
    return tuple(pairs[:: len(pairs) // most + 1])


def standard_input() -> Iterator[bytes]:
    """Yield blocks of whole lines as they arrive, without looking for a table in them."""
    return raw_blocks(STDIN)
