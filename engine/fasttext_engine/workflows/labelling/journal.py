"""The file that holds each labelling decision from the moment it is made, as JSON Lines."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from fasttext_engine.text.labels import spelling_key
from fasttext_engine.text.readers.records import Labels

RowKey = tuple[int, frozenset[str]]


def row_key(text: int, labels: Labels) -> RowKey:
    """Rows are known by their text's hash and their labels in the file, wherever they stand."""
    return text, frozenset(map(spelling_key, labels))


@dataclass(frozen=True, slots=True)
class Decision:
    text: int  # its hash
    old_labels: Labels  # in the file
    labels: Labels  # none if the row was skipped

    @property
    def key(self) -> RowKey:
        return row_key(self.text, self.old_labels)


class Journal:
    """It is only ever added to, so a kill, or a second window on the same data, loses nothing."""

    def __init__(self, path: Path, column: str) -> None:
        """A table may have several label columns, each with its own decisions."""
        self.path, self._column = path, column

    def read(self) -> list[Decision]:
        """Return the decisions that were not undone, in order."""
        if not self.path.exists():
            return []
        decisions: list[Decision] = []
        for line in self.path.read_bytes().splitlines():
            try:
                entry = json.loads(line)
                decision = Decision(
                    int(entry["text"]), _labels(entry["old_labels"]), _labels(entry["labels"])
                )
                if entry["column"] != self._column:
                    continue
                if entry["undo"]:
                    del decisions[-1 - decisions[::-1].index(decision)]
                else:
                    decisions.append(decision)
            except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
                continue  # a line that a full disk or a power cut left unfinished
        return decisions

    def add(self, decision: Decision, undo: bool = False) -> None:
        entry = asdict(decision) | {"column": self._column, "undo": undo}
        self.path.parent.mkdir(0o700, exist_ok=True)
        with open(self.path, "ab") as file:
            file.write(f"\n{json.dumps(entry)}".encode())  # it ends any unfinished line first


def _labels(values: list[object]) -> Labels:
    return tuple(map(str, values))
