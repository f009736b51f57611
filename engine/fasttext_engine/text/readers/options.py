"""What the user says about how data is to be read, and how to ask when it is not enough."""

import os
import re
from dataclasses import dataclass, fields
from typing import Any, Literal

from fasttext_engine.errors import InputError

# What is wanted of each row: labels and a text, a text alone, a pair, or a pair's first side.
Purpose = Literal["labels", "text", "pairs", "sources"]
FORMATS = ("fasttext", "text", "csv", "tsv", "jsonl", "json", "xlsx", "parquet")
LINE_FORMATS = ("fasttext", "text")
TABLE_SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
}
COMPRESSION_SUFFIX = re.compile(r"\.(gz|zstd?|bz2|xz)$", re.I)
PACKING_RATIO = 3  # usual for text
NONE = "none"  # as a quote character or a label separator
BACKSLASH_QUOTE = '\\"'  # Spark writes a quote inside a cell so


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field but the last is a flag of the commands. None means that the file decides."""

    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None  # a name, or a number from 1
    header: bool | None = None
    quote_char: str | None = None
    text_column: str | None = None  # names, or numbers from 1, joined by commas
    label_column: str | None = None
    label_separator: str | None = None
    skip_bad_rows: bool = False
    model_columns: tuple[str, ...] = ()  # the text columns that a model was trained on

    def __post_init__(self) -> None:
        for name in ("encoding", "sheet", "quote_char", "text_column", "label_column"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{name} must be a string, not {value!r:.40}.")
        for name in ("header", "skip_bad_rows"):
            if not isinstance(value := getattr(self, name), bool | None):
                raise InputError(f"{name} must be True or False, not {value!r:.40}.")
        if self.format not in (None, *FORMATS):
            raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {self.format}.")
        quote = self.quote_char
        if quote not in (None, NONE, BACKSLASH_QUOTE) and not re.fullmatch(r"[^\w\s,;|]", quote):
            raise InputError(f"--quote-char must be one sign, {BACKSLASH_QUOTE} or {NONE}.")
        if self.label_separator == "" or not isinstance(self.label_separator, str | None):
            raise InputError(f"--label-separator must be some signs, or {NONE}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(
                f"There is no encoding {self.encoding}. Usual ones are {USUAL_ENCODINGS}."
            ) from None

    @property
    def named_columns(self) -> tuple[str, ...]:
        """Every name that the column flags may stand for: a name may itself hold a comma."""
        given = [column for column in (self.text_column, self.label_column) if column is not None]
        return tuple(dict.fromkeys(name for each in given for name in [each, *each.split(",")]))

    def given(self) -> dict[str, Any]:
        """Return the flags that are set, by their fields' names."""
        values = {name: getattr(self, name) for name in OPTION_NAMES}
        return {
            name: value for name, value in values.items() if value != getattr(ReadOptions, name)
        }


OPTION_NAMES = tuple(each.name for each in fields(ReadOptions) if each.name != "model_columns")
ENCODINGS = {
    "cp1252": "Western Windows and Excel",
    "utf-16": "Excel's Unicode text",
    "latin-1": "older Western European files",
    "gb18030": "Chinese",
    "shift_jis": "Japanese",
}
USUAL_ENCODINGS = ", ".join(ENCODINGS)


@dataclass(frozen=True, slots=True)
class Remedy:
    title: str
    changes: dict[str, Any]  # to the `ReadOptions`


class NeedsOption(InputError):
    """The data cannot be read until the user chooses. The message names the flag; the app asks."""

    def __init__(self, message: str, question: str, remedies: list[Remedy]) -> None:
        super().__init__(message, question, remedies)  # so that it pickles
        self.question, self.remedies = question, remedies

    def __str__(self) -> str:
        return str(self.args[0])


ENCODING_ADVICE = f"Give its encoding with --encoding: usual ones are {USUAL_ENCODINGS}."
ENCODING_REMEDIES = tuple(
    Remedy(f"Read it as {name}: {about}", {"encoding": name}) for name, about in ENCODINGS.items()
)


def wrong_encoding(problem: str) -> NeedsOption:
    question = f"{problem} What is its encoding?"
    return NeedsOption(f"{problem} {ENCODING_ADVICE}", question, list(ENCODING_REMEDIES))


def suffix_of(path: str) -> str:
    """Return a name's suffix in lower case, looking past that of its compression."""
    if path.startswith(("http://", "https://")):
        path = path.partition("?")[0]
    return os.path.splitext(COMPRESSION_SUFFIX.sub("", path))[1].lower()


def table_format_of(path: str) -> str | None:
    return TABLE_SUFFIXES.get(suffix_of(path))


def size_of_text(path: str, size: int) -> int:
    """Return roughly how many bytes of text a file of this name and size has."""
    return size * PACKING_RATIO if COMPRESSION_SUFFIX.search(path) else size
