"""A corpus that knows how it was read."""

import array
import bisect
import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.readers.accounting import NO_LABEL, RowCounts, RowPlace
from fasttext_engine.text.readers.columns import Columns


@dataclass
class Origin:
    """How a corpus was read, and from which row of which file each of its lines comes."""

    counts: RowCounts = field(default_factory=RowCounts)
    columns: Columns | None = None  # of the last table
    decisions: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()  # other than on the rows that were skipped
    is_fasttext_format: bool = False  # so fastText could read it too, and our results must match
    are_labels_as_typed: bool = False  # the user asked for no merging and no checks
    _first_lines: list[int] = field(default_factory=lambda: [0], repr=False)  # of each part
    _parts: list[tuple[str, str, Sequence[int]]] = field(default_factory=list, repr=False)
    # For each row with no text, which has no line, how many lines come before it.
    _gaps: "array.array[int]" = field(default_factory=lambda: array.array("q"), repr=False)

    def add(self, file: str, unit: str, numbers: Sequence[int], left_out: Sequence[int]) -> None:
        """Record some rows. Those at the positions `left_out` have no line in the corpus."""
        if left_out:
            self._gaps.extend(self._first_lines[-1] + at - n for n, at in enumerate(left_out))
            positions = set(left_out)
            numbers = [number for at, number in enumerate(numbers) if at not in positions]
        if numbers and numbers[-1] - numbers[0] == len(numbers) - 1:
            numbers = range(numbers[0], numbers[-1] + 1)
        else:
            numbers = array.array("q", numbers)
        self._parts.append((file, unit, numbers))
        self._first_lines.append(self._first_lines[-1] + len(numbers))

    def row_number(self, line: int) -> int:
        """Return which row of data a line is, from 1, counting the rows that were left out."""
        return line + 1 + bisect.bisect_right(self._gaps, line)

    def shown_number(self, line: int) -> int:
        """Return the number that an editor or a spreadsheet shows, if there is one such file."""
        file, unit, _ = self._parts[0]
        if unit in ("line", "row") and file == self._parts[-1][0]:
            return self.place(line).number
        return self.row_number(line)

    def place(self, line: int) -> RowPlace:
        """Return where the corpus's line, counted from 0, was read."""
        part = bisect.bisect_right(self._first_lines, line) - 1
        file, unit, numbers = self._parts[part]
        return RowPlace(file, unit, numbers[line - self._first_lines[part]])

    @property
    def text_columns(self) -> tuple[str, ...]:
        """What a model should remember. A column named "text" is the first choice anyway."""
        if self.columns is None:
            return ()
        folded = [name.casefold() for name in self.columns.names]
        # So that a header's case does not change the model's file.
        names = tuple(
            name.casefold() if folded.count(name.casefold()) == 1 else name
            for name in self.columns.text_names
        )
        return () if names == ("text",) else names

    def all_notices(self) -> list[str]:
        return [*self.notices, *filter(None, [self.counts.summary()])]


@dataclass(frozen=True, eq=False)
class LoadedCorpus(Corpus):
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def of(cls, corpus: Corpus, origin: Origin) -> "LoadedCorpus":
        arrays = corpus.types, corpus.counts, corpus.tokens, corpus.line_starts
        return cls(corpus.name, *arrays, origin=origin)

    def with_notices(self, *notices: str) -> "LoadedCorpus":
        if not notices:
            return self
        return replace(self, origin=replace(self.origin, notices=(*self.origin.notices, *notices)))

    def skipping_only(self, unlabelled: Ints) -> "LoadedCorpus":
        """Return the same lines, with only these counted as skipped for having no label."""
        counts = copy.deepcopy(self.origin.counts)
        counts.skipped.pop(NO_LABEL, None)
        counts.examples.pop(NO_LABEL, None)
        if len(unlabelled):
            counts.skip(NO_LABEL, len(unlabelled), self.origin.place(int(unlabelled[0])))
        return replace(self, origin=replace(self.origin, counts=counts))


def line_numbers(corpus: Corpus, line: int) -> tuple[int, int]:
    """Return a report's `line`, which counts a table's rows of data, and its `file_line`."""
    line = int(line)
    if isinstance(corpus, LoadedCorpus):
        return corpus.origin.row_number(line), corpus.origin.shown_number(line)
    return line + 1, line + 1
