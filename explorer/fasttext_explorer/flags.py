"""Settings as the words of a command line, for the commands and for the app's "copy command"."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from decimal import Decimal
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.search import Settings

EVERY_STEP = "all"  # in --ban-at
TEST_FILE = "TEST_FILE"  # in a copied command, for the user to replace
# The beam search's numbers, which are one flag each.
SEARCH_FLAGS = {
    each.name: each for each in fields(Settings) if each.metadata.get("kind") in (int, float)
}
PROMPTING_FLAGS = ("source_language", "target_language", "chat")  # for hf: models


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def flags_of(values: Mapping[str, Any]) -> list[str]:
    """Return a flag for each value. A switch that is off is spelled --no-NAME."""
    words = []
    for name, value in values.items():
        if isinstance(value, bool):
            words.append(flag_of(name if value else f"no_{name}"))
        else:
            words += [flag_of(name), str(value)]
    return words


def typed_number(kind: Callable[[str], Any], name: str, text: str) -> Any:
    """Return a setting's value as it was typed in the app. `kind` is int or float."""
    try:
        return kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise InputError(f"{name} must be {wanted}, not {text!r}.") from None


def settings_flags(changes: Mapping[str, Any]) -> list[str]:
    """Return the flags that give these fastText settings. The command's name gives `model`."""
    given = {name: value for name, value in changes.items() if value is not False}
    given.pop("model", None)
    return flags_of(given)


def search_flags(settings: Settings, defaults: Settings) -> list[str]:
    """Return the flags that turn one search's settings into another's, as far as the app can."""
    changed = [name for name in SEARCH_FLAGS if getattr(settings, name) != getattr(defaults, name)]
    return [
        *(f"{flag_of(name)}={getattr(settings, name)}" for name in changed),
        *(f"--force={token}" for token in settings.prefix),
        *(f"--ban-at={EVERY_STEP}:{token}" for token in settings.banned),
        *(f"--ban-at={step}:{token}" for step, token in settings.banned_at),
    ]


def number_or_percent(word: str) -> float:
    """Return what "0.1" or "10%" stands for, and NaN for anything else."""
    try:
        return float(Decimal(word[:-1]) / 100 if word.endswith("%") else word)
    except (ValueError, ArithmeticError):
        return math.nan
