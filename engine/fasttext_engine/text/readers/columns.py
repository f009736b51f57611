"""Choosing which of a table's columns hold the text and the labels, or the two sides of a pair."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fasttext_engine.errors import InputError
from fasttext_engine.text.readers.options import NONE, NeedsOption, Purpose, ReadOptions, Remedy
from fasttext_engine.text.readers.profiles import (
    ID_NAMES,
    LABEL_NAMES,
    MAX_LABEL_CHARS,
    SOURCE_NAMES,
    TARGET_NAMES,
    TEXT_NAMES,
    name_key,
)
from fasttext_engine.text.readers.table import InputTable

FLAGS = {"text": "text", "source": "text", "label": "label", "target": "label"}
LISTED = 30
LABEL_IN_APP = "If its rows have no labels yet, open it in the app to label them."
NO_LABELS = Remedy("None: the rows have no labels yet", {"label_column": NONE})
Positions = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Columns:
    """The columns in use, as positions in `names`. Several text columns are joined by spaces."""

    names: tuple[str, ...]
    text: Positions
    labels: Positions = ()  # several are one for each label, holding 0 or 1
    roles: tuple[str, str] = ("text", "labels")

    @property
    def text_names(self) -> tuple[str, ...]:
        return tuple(self.names[column] for column in self.text)

    @property
    def label_names(self) -> list[str]:
        """Of columns nested under one key, such as `cats.billing`, only what differs."""
        names = [self.names[column] for column in self.labels]
        is_nested = len({name.rpartition(".")[0] for name in names}) == 1
        return [name.rpartition(".")[2] for name in names] if is_nested else names

    def __str__(self) -> str:
        text = f"{self.roles[0]} from column {' and '.join(map(quoted_name, self.text_names))}"
        labels = _listed([self.names[column] for column in self.labels])
        noun = "columns" if len(self.labels) > 1 else "column"
        return f"{text}, {self.roles[1]} from {noun} {labels}" if labels else text


def quoted_name(name: str) -> str:
    return name if name.isdecimal() else f'"{name[:60]}"'


def _listed(names: Sequence[str]) -> str:
    listed = ", ".join(map(quoted_name, names[:LISTED]))
    return f"{listed}, ..." if len(names) > LISTED else listed


class Chooser:
    """Takes the columns that the user named, and finds the others by name and then by content."""

    def __init__(self, table: InputTable, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.keys = [name_key(name.rpartition(".")[2]) for name in table.names]

    def columns(self, purpose: Purpose) -> Columns:
        ways = {"labels": self.labels, "text": self.text, "pairs": self.pairs}
        return ways.get(purpose, self.sources)()

    def text(self) -> Columns:
        labels = self._called(LABEL_NAMES[0], self._others(())) if len(self.keys) > 1 else []
        text = self._positions(self.options.text_column) or self._find_text(tuple(labels))
        return Columns(self.table.names, text)

    def labels(self) -> Columns:
        if self.options.label_column == NONE and not self._named(NONE):
            return self.text()
        text, labels = self._given()
        if not labels and len(named := self._called(LABEL_NAMES[0], self._others(text))) == 1:
            labels = tuple(named)
        text = text or self._find_text(labels)
        return Columns(self.table.names, text, labels or self._find_label(text))

    def pairs(self) -> Columns:
        source, target = self._given()
        if len(target) > 1:
            raise InputError("--label-column must name one column, that of the targets.")
        if not target and len(named := self._called(TARGET_NAMES, self._others(source))) == 1:
            target = tuple(named)
        if not source:
            choices = self._sides(target, 1 if target else 2)
            in_order = choices[:1] if not target and len(choices) == 2 else choices
            source = self._only("source", self._called(SOURCE_NAMES, choices) or in_order)
        target = target or self._only("target", self._sides(source, 1))
        return Columns(self.table.names, source, target, ("source", "target"))

    def sources(self) -> Columns:
        if self.options.text_column is None:
            with suppress(InputError):
                return replace(self.pairs(), labels=())
        return self.text()

    def identifier(self, column: str | None) -> int | None:
        """Return the column that the user named, or else one with a name such as "id"."""
        if column is not None:
            return self._positions(column)[0]
        ids = [at for at, name in enumerate(self.table.names) if name_key(name) in ID_NAMES]
        return ids[0] if ids else None

    def _given(self) -> tuple[Positions, Positions]:
        if len(self.keys) == 1:
            only = _listed(self.table.names)
            raise InputError(f"{self.table.name} has only one column, {only}.")
        text = self._positions(self.options.text_column)
        labels = self._positions(self.options.label_column)
        if set(text) & set(labels):
            raise InputError("--text-column and --label-column name the same column.")
        return text, labels

    def _positions(self, given: str | None) -> Positions:
        if given is None or (given == NONE and not self._named(NONE)):
            return ()
        found: list[int] = []
        for name in [given] if self._named(given) else given.split(","):
            if not (columns := self._named(name)):
                has = _listed(self.table.names)
                raise InputError(
                    f"{self.table.name} has no column {quoted_name(name)}. It has: {has}."
                )
            found += columns
        return tuple(dict.fromkeys(found))

    def _named(self, name: str) -> list[int]:
        """Return the column with this name or number, or all those nested under this name."""
        if name in self.table.names:
            return [self.table.names.index(name)]
        key, whole = name_key(name), list(map(name_key, self.table.names))
        for keys in (whole, [str(number + 1) for number in range(len(whole))]):
            if key in keys:
                return [keys.index(key)]
        return [at for at, each in enumerate(whole) if each.startswith(f"{key}.")]

    def _find_text(self, taken: Positions) -> Positions:
        if remembered := self._remembered(taken):
            return remembered
        if named := self._called(TEXT_NAMES[0], self._others(taken)):
            return self._only("text", named)
        profiles = self.table.profiles
        choices = _narrow(
            self._useful(taken),
            lambda column: profiles[column].could_be_text,
            lambda column: not profiles[column].could_be_labels,
            lambda column: self.keys[column] not in LABEL_NAMES[1],
        )
        trained_on = {name_key(name) for name in self.options.model_columns}
        if trained_on - TEXT_NAMES[0] - TEXT_NAMES[1] and not all(map(str.isdecimal, trained_on)):
            return self._only("text", choices)  # which is most like those, only the user knows
        choices = self._called(TEXT_NAMES[1], choices) or choices
        if len(choices) > 1:
            *_, second, longest = sorted(choices, key=lambda column: profiles[column].length)
            long, short = profiles[longest], profiles[second]
            # Between two that could be sides of a pair, only a wide gap in length decides.
            if long.length >= (2 * short.length if short.could_be_labels else 3 * short.length + 5):
                return (longest,)
        return self._only("text", choices)

    def _remembered(self, taken: Positions) -> Positions:
        """Return the columns that the model was trained on, if the table has them."""
        wanted = self.options.model_columns
        found = {name: self._named(name) for name in wanted}
        columns = tuple(at for name in wanted for at in found[name] if at not in taken)
        if all(map(str.isdecimal, wanted)):  # without a header, other columns may come first
            is_same = self.table.header is None or set(wanted) <= set(self.table.names)
            is_text = is_same and all(self.table.profiles[at].could_be_text for at in columns)
            return columns if is_text and all(found.values()) else ()
        if columns and not all(found.values()):
            missing = _listed([name for name in wanted if not found[name]])
            raise InputError(
                f"The model was trained on the columns {_listed(wanted)}, and {self.table.name} "
                f"lacks {missing}. Give --text-column to read others."
            )
        return columns

    def _find_label(self, taken: Positions) -> Positions:
        profiles, others = self.table.profiles, self._useful(taken)
        for names in LABEL_NAMES:
            if named := self._called(names, others):
                return self._only("label", named)
        if empty := self._called(LABEL_NAMES[1], self._others(taken)):  # it is yet to be filled in
            raise self._unclear("label", list(dict.fromkeys([*empty, *others])))
        if choices := [column for column in others if profiles[column].could_be_labels]:
            return self._only("label", choices)
        only = profiles[others[0]]
        # With few rows or many labels, they have little chance to repeat.
        is_word = only.lettered and (only.filled < 10 or (only.distinct < 1 and not only.spaced))
        if len(others) == 1 and is_word and only.length <= MAX_LABEL_CHARS:
            return (others[0],)
        if others := [column for column in others if self.keys[column] not in ID_NAMES]:
            unclear = self._unclear("label", others)
            remedies = [NO_LABELS, *unclear.remedies[:-1]]
            raise NeedsOption(f"{unclear} {LABEL_IN_APP}", unclear.question, remedies)
        problem = f"{self.table.name} has no column of labels."
        raise NeedsOption(f"{problem} {LABEL_IN_APP}", problem, [NO_LABELS])

    def _sides(self, taken: Positions, count: int) -> list[int]:
        """Return the columns that could be sides of a pair: not ids, dates or trailing credits."""
        profiles, choices = self.table.profiles, self._useful(taken)
        if len(texts := [at for at in choices if profiles[at].could_be_text]) >= count:
            choices = texts
        rest = [profiles[column] for column in choices[count:]]
        is_credits = all(each.is_boilerplate or each.could_be_labels for each in rest)
        return choices[:count] if is_credits else choices

    def _others(self, taken: Positions) -> list[int]:
        return [column for column in range(len(self.keys)) if column not in taken]

    def _useful(self, taken: Positions) -> list[int]:
        if not (others := self._others(taken)):
            raise InputError(
                f"The flags take every column of {self.table.name}, and one is needed."
            )
        filled = [profile.filled for profile in self.table.profiles]
        return _narrow(
            others,
            lambda column: filled[column] > 0,
            lambda column: self.keys[column] not in ID_NAMES,
            # Text that spilled out of a few rows leaves columns with no name.
            lambda column: not self.keys[column].isdecimal() or filled[column] > max(filled) / 10,
        )

    def _called(self, names: set[str], columns: list[int]) -> list[int]:
        """Of columns with one of these names, return those that are nested least."""
        depths = {at: self.table.names[at].count(".") for at in columns if self.keys[at] in names}
        return [column for column, depth in depths.items() if depth == min(depths.values())]

    def _only(self, role: str, choices: list[int]) -> Positions:
        if len(choices) != 1:
            raise self._unclear(role, choices)
        return (choices[0],)

    def _unclear(self, role: str, choices: list[int]) -> NeedsOption:
        file, names, field = self.table.name, self.table.names, f"{FLAGS[role]}_column"
        advice = (
            f"Give --{FLAGS[role]}-column with one of: {_listed([names[at] for at in choices])}."
        )
        given = self._positions(self.options.text_column)
        given += self._positions(self.options.label_column)
        offered = dict.fromkeys([*choices, *self._others(given)])  # the likely ones first
        remedies = [Remedy(names[at], {field: names[at]}) for at in offered]
        flags = [names[at] for at in choices if self.table.profiles[at].is_yes_or_no]
        if role == "label" and len(flags) > 1:
            joined = ",".join(flags)
            advice += f" For a label from each column of 0 and 1, give them all: {joined[:300]}."
            remedies.insert(0, Remedy(f"One label for each of {_listed(flags)}", {field: joined}))
        if role == "label":
            remedies.append(NO_LABELS)
        return NeedsOption(
            f"Cannot tell which column of {file} holds the {role}. {advice}",
            f"Which column of {file} holds the {role}?",
            remedies,
        )


def _narrow(choices: list[int], *tests: Callable[[int], bool]) -> list[int]:
    """Apply each test in turn, unless it would leave nothing."""
    for test in tests:
        choices = list(filter(test, choices)) or choices
    return choices
