"""A flag for each training setting."""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from fasttext_engine.fasttext.settings import FIELDS
from fasttext_explorer.cli.parser import Parser

FLAGGED = tuple(name for name in FIELDS if name != "model")


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_settings_flags(parser: Parser, names: Iterable[str] = FLAGGED) -> None:
    for name in names:
        about, allowed = FIELDS[name].metadata["about"], FIELDS[name].metadata["allowed"]
        kind = type(FIELDS[name].default)
        if kind is bool:
            parser.add_argument(flag_of(name), action="store_true", default=None, help=about)
        else:
            shown = "|".join(allowed) if kind is str and allowed else "TEXT" if kind is str else "N"
            shown = "FILE" if name == "pretrained_vectors" else shown
            parser.add_argument(flag_of(name), type=kind, metavar=shown, help=about)


def changes_from(args: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that the user gave."""
    return {name: value for name in FLAGGED if (value := getattr(args, name, None)) is not None}


def flags_for(changes: Mapping[str, Any]) -> list[str]:
    """Return the words of a command line that gives these settings."""
    words = []
    for name, value in changes.items():
        if name in FLAGGED and value is not False:
            words += [flag_of(name)] if value is True else [flag_of(name), str(value)]
    return words
