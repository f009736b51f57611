"""What every format is read as: for each row its text, its labels, its number and the row whole."""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from fasttext_engine.text.encoding import decode, encode_lines
from fasttext_engine.text.labels import BETWEEN_WORDS, display_label, text_line
from fasttext_engine.text.readers.accounting import RowPlace
from fasttext_engine.text.readers.table import InputTable

WORD = re.compile(f"[^{BETWEEN_WORDS}]+")
BLANK_LINE = re.compile(rb"\n[\0\t\v\f\r ]*\n")
Labels = tuple[str, ...]  # tokens, with the prefix


class Records(ABC):
    """Consecutive rows of one file. Each list has an entry for each row."""

    table: InputTable | None = None  # that they come from
    cells: Callable[[int], list[Any]]  # of that table's column at a position

    def __init__(self, file: str, unit: str, numbers: Sequence[int], prefix: str) -> None:
        self.file, self.unit, self.numbers, self.prefix = file, unit, numbers, prefix

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, position: int) -> RowPlace:
        return RowPlace(self.file, self.unit, self.numbers[position])

    @property
    @abstractmethod
    def texts(self) -> list[str]: ...

    @property
    @abstractmethod
    def labels(self) -> list[Labels]: ...

    @property
    @abstractmethod
    def without_text(self) -> list[int]:
        """The positions of the rows that have no word, which include malformed ones."""

    @abstractmethod
    def block(self) -> bytes:
        """Return one line in fastText's format for each row, as models read them."""

    @abstractmethod
    def fields(self) -> list[dict[str, Any]]:
        """Return each row whole, for writing back."""


class LineRecords(Records):
    """Lines of fastText's format or of plain text. They stay bytes unless more is asked for."""

    def __init__(self, file: str, numbers: Sequence[int], prefix: str, block: bytes) -> None:
        super().__init__(file, "line", numbers, prefix)
        self._block = block

    def block(self) -> bytes:
        return self._block

    @functools.cached_property
    def lines(self) -> list[str]:
        return [line.removesuffix("\r") for line in decode(self._block).split("\n")[:-1]]

    @functools.cached_property
    def texts(self) -> list[str]:
        return [
            text_line(line, self.prefix).strip() if self.prefix in line else line
            for line in self.lines
        ]

    @functools.cached_property
    def labels(self) -> list[Labels]:
        words = map(WORD.findall, self.lines)
        return [tuple(word for word in line if word.startswith(self.prefix)) for line in words]

    @functools.cached_property
    def without_text(self) -> list[int]:
        if not BLANK_LINE.search(b"\n" + self._block):
            return []
        return [at for at, line in enumerate(self.lines) if not WORD.search(line)]

    def fields(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [{"text": text} for text in self.texts]
        for row, labels in zip(rows, self.labels, strict=True):
            if names := [str(display_label(label, self.prefix)) for label in labels]:
                row["label"] = names[0] if len(names) == 1 else names
        return rows


class CellRecords(Records):
    """Rows of a table, or documents."""

    def __init__(
        self,
        file: str,
        unit: str,
        numbers: Sequence[int],
        prefix: str,
        texts: list[str],
        labels: list[Labels] | None,
        fields: Callable[[], list[dict[str, Any]]],
    ) -> None:
        super().__init__(file, unit, numbers, prefix)
        self._texts, self._labels, self._fields = texts, labels, fields

    @property
    def texts(self) -> list[str]:
        return self._texts

    @property
    def labels(self) -> list[Labels]:
        return [()] * len(self) if self._labels is None else self._labels

    @functools.cached_property
    def _lines(self) -> list[str]:
        prefix, together = self.prefix, " ".join(self._texts)
        if "\n" not in together and prefix not in together:
            return self._texts
        return [
            text_line(text, prefix) if "\n" in text or prefix in text else text
            for text in self._texts
        ]

    @functools.cached_property
    def without_text(self) -> list[int]:
        if all(self._lines) and not any(map(str.isspace, self._lines)):
            return []
        return [at for at, line in enumerate(self._lines) if not line or line.isspace()]

    def block(self, *, with_empty: bool = True) -> bytes:
        lines = self._lines
        if self._labels is not None:
            pairs = zip(map(" ".join, self._labels), lines, strict=True)
            lines = [f"{labels} {line}" if labels else line for labels, line in pairs]
        if not with_empty and (empty := set(self.without_text)):
            lines = [line for at, line in enumerate(lines) if at not in empty]
        return encode_lines(lines)

    def fields(self) -> list[dict[str, Any]]:
        return self._fields()
