"""What a model file records about its training. None of it changes the model's answers.

To record something more, give `Facts` a field with a default, and a line in each of its methods.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fasttext_engine.fasttext.settings import FIELDS
from fasttext_engine.runs.settings import checked

# fastText's header has no place for these.
RUN_SETTINGS = (
    *("lr", "min_count_label", "label", "optimizer", "damping", "dropout", "multi_label"),
    *("balance", "patience", "seed", "rivals"),
)
# These are never saved, so that the same run gives the same bytes on any machine.
MACHINE_SETTINGS = ("pretrained_vectors", "teacher", "thread")


@dataclass(frozen=True, slots=True)
class Facts:
    # Those of RUN_SETTINGS that the model's file held. None if it was trained in this process.
    settings: Mapping[str, Any] | None = None
    text_columns: tuple[str, ...] = ()  # of the table that it was trained on, unless just "text"
    data_sketch: tuple[int, ...] = ()  # of its training lines; see `Corpus.sketch`
    had_teacher: bool = False

    def to_json(self, known_settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return only what is known, so a model from fastText gives an empty dictionary."""
        settings = known_settings if self.settings is None else self.settings
        stored = {
            "settings": {name: settings[name] for name in RUN_SETTINGS if name in settings},
            "text_columns": list(self.text_columns),
            "data_sketch": list(self.data_sketch),
            "had_teacher": self.had_teacher,
        }
        return {key: value for key, value in stored.items() if value}

    @classmethod
    def from_json(cls, stored: Any) -> "Facts":
        """Ignore unknown keys, which a later release may add. Invalid JSON gives no facts."""
        try:
            given = stored.get("settings", {})
            names = [name for name in RUN_SETTINGS if name in given]
            columns = stored.get("text_columns", [])
            if not isinstance(columns, list) or not all(isinstance(each, str) for each in columns):
                raise TypeError("text_columns")
            settings = {name: checked(FIELDS[name], given[name]) for name in names}
            sketch = tuple(map(operator.index, stored.get("data_sketch", [])))
            return cls(
                settings=settings,
                text_columns=tuple(columns),
                data_sketch=sketch,
                had_teacher=stored.get("had_teacher") is True,
            )
        except (AttributeError, TypeError, ValueError):
            return cls(settings={})
