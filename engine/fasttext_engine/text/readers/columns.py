"""Choosing which of a table's columns hold the text and the labels, or the two sides of a pair."""

from collections.abc import Callable
from dataclasses import dataclass

from fasttext_engine.errors import InputError
from fasttext_engine.text.readers.profiles import (
    ID_NAMES,
    LABEL_NAMES,
    MAX_LABEL_CHARS,
    SOURCE_NAMES,
    TARGET_NAMES,
    TEXT_NAMES,
    name_key,
)
from fasttext_engine.text.readers.tables import TableLayout

FLAGS = {"text": "text", "source": "text", "label": "label", "target": "label"}
LISTED = 12


class ColumnsUnclear(InputError):
    """More than one column could be the one for `role`: "text", "label", "source" or "target"."""

    def __init__(self, file: str, role: str, choices: tuple[str, ...]) -> None:
        super().__init__(file, role, choices)  # so that it pickles
        self.file, self.role, self.choices = file, role, choices

    def __str__(self) -> str:
        return (
            f"Cannot tell which column of {self.file} holds the {self.role}. "
            f"Give --{FLAGS[self.role]}-column with one of: {_listed(self.choices)}."
        )


@dataclass(frozen=True, slots=True)
class Columns:
    """The columns in use, as positions in `names`. Several text columns are joined by spaces."""

    names: tuple[str, ...]
    text: tuple[int, ...]
    label: int | None
    roles: tuple[str, str] = ("text", "labels")

    def __str__(self) -> str:
        text = " and ".join(_quote(self.names[column]) for column in self.text)
        label = "" if self.label is None else _quote(self.names[self.label])
        described = f"{self.roles[0]} from column {text}"
        return f"{described}, {self.roles[1]} from column {label}" if label else described


def _quote(name: str) -> str:
    return name if name.isdecimal() else f'"{name[:60]}"'


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join([*map(_quote, names[:LISTED]), *["..."] * (len(names) > LISTED)])


class Chooser:
    """Takes the columns that the user named, and finds the others by name and then by content."""

    def __init__(self, table: TableLayout, file: str, text: str | None, label: str | None) -> None:
        self.table, self.file = table, file
        self.given_text, self.given_label = text, label
        self.keys = [name_key(name) for name in table.names]

    def text_only(self) -> Columns:
        labels = self._called(LABEL_NAMES[0], self._others(())) if len(self.keys) > 1 else []
        return Columns(self.table.names, self._text() or (self._find_text(tuple(labels)),), None)

    def labelled(self) -> Columns:
        text, label = self._given()
        if label is None and len(named := self._called(LABEL_NAMES[0], self._others(text))) == 1:
            label = named[0]
        text = text or (self._find_text(() if label is None else (label,)),)
        return Columns(self.table.names, text, self._find_label(text) if label is None else label)

    def pairs(self) -> Columns:
        source, target = self._given()
        if target is None and len(named := self._called(TARGET_NAMES, self._others(source))) == 1:
            target = named[0]
        if not source:
            choices = self._useful(() if target is None else (target,))
            choices = self._called(SOURCE_NAMES, choices) or choices
            in_order = target is None and len(self._useful(())) == 2
            source = (self._only("source", choices[:1] if in_order else choices),)
        if target is None:
            target = self._only("target", self._useful(source))
        return Columns(self.table.names, source, target, ("source", "target"))

    def identifier(self, column: str | None) -> int | None:
        """Return the column that the user named, or else one with a name such as "id"."""
        if column is not None:
            return self._position(column)
        return next(iter(self._called(ID_NAMES, self._others(()))), None)

    def _given(self) -> tuple[tuple[int, ...], int | None]:
        if len(self.keys) == 1:
            raise InputError(f"{self.file} has only one column, {_listed(self.table.names)}.")
        text = self._text()
        label = None if self.given_label is None else self._position(self.given_label)
        if label in text:
            raise InputError("--text-column and --label-column name the same column.")
        return text, label

    def _text(self) -> tuple[int, ...]:
        if self.given_text is None:
            return ()
        is_one = name_key(self.given_text) in self.keys
        return tuple(
            map(self._position, [self.given_text] if is_one else self.given_text.split(","))
        )

    def _position(self, column: str) -> int:
        if column in self.table.names:
            return self.table.names.index(column)
        for names in (self.keys, [str(number + 1) for number in range(len(self.keys))]):
            if name_key(column) in names:
                return names.index(name_key(column))
        raise InputError(
            f"{self.file} has no column {_quote(column)}. It has: {_listed(self.table.names)}."
        )

    def _find_text(self, taken: tuple[int, ...]) -> int:
        profiles = self.table.profiles
        if named := self._called(TEXT_NAMES[0], self._others(taken)):
            return self._only("text", named)
        choices = _narrow(
            self._useful(taken),
            lambda column: profiles[column].could_be_text,
            lambda column: not profiles[column].could_be_labels,
            lambda column: self.keys[column] not in LABEL_NAMES[1],
            lambda column: self.keys[column] in TEXT_NAMES[1],
        )
        if len(choices) > 1:
            *_, second, longest = sorted(choices, key=lambda column: profiles[column].length)
            long, short = profiles[longest], profiles[second]
            # Between two that could be sides of a pair, only a wide gap in length decides.
            if long.length >= (2 * short.length if short.could_be_labels else 3 * short.length + 5):
                return longest
        return self._only("text", choices)

    def _find_label(self, taken: tuple[int, ...]) -> int:
        profiles, others = self.table.profiles, self._useful(taken)
        for names in LABEL_NAMES:
            if named := self._called(names, others):
                return self._only("label", named)
        if choices := [column for column in others if profiles[column].could_be_labels]:
            return self._only("label", choices)
        if len(others) == 1:  # in a handful of rows, labels have no chance to repeat
            only = profiles[others[0]]
            if only.filled < 10 and only.lettered and only.length <= MAX_LABEL_CHARS:
                return others[0]
        raise ColumnsUnclear(self.file, "label", self._names(others))

    def _others(self, taken: tuple[int, ...]) -> list[int]:
        return [column for column in range(len(self.keys)) if column not in taken]

    def _useful(self, taken: tuple[int, ...]) -> list[int]:
        if not (others := self._others(taken)):
            raise InputError(f"--text-column takes every column of {self.file}, leaving no labels.")
        return _narrow(
            others,
            lambda column: self.table.profiles[column].filled > 0,
            lambda column: self.keys[column] not in ID_NAMES,
        )

    def _called(self, names: set[str], columns: list[int]) -> list[int]:
        return [column for column in columns if self.keys[column] in names]

    def _names(self, columns: list[int]) -> tuple[str, ...]:
        return tuple(self.table.names[column] for column in columns)

    def _only(self, role: str, choices: list[int]) -> int:
        if len(choices) != 1:
            raise ColumnsUnclear(self.file, role, self._names(choices))
        return choices[0]


def _narrow(choices: list[int], *tests: Callable[[int], bool]) -> list[int]:
    """Apply each test in turn, unless it would leave nothing."""
    for test in tests:
        choices = list(filter(test, choices)) or choices
    return choices
