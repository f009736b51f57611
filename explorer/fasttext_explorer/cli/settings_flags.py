"""A flag for each training setting."""

import argparse
from collections.abc import Iterable
from typing import Any

from fasttext_engine.fasttext.settings import FIELDS
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.flags import flag_of

FLAGGED = tuple(name for name in FIELDS if name != "model")


def add_settings_flags(parser: Parser, names: Iterable[str] = FLAGGED) -> None:
    add = parser.add_argument_group("settings").add_argument
    for name in names:
        about, allowed = FIELDS[name].metadata["about"], FIELDS[name].metadata["allowed"]
        kind = type(FIELDS[name].default)
        if kind is bool:
            add(flag_of(name), action="store_true", default=None, help=about)
        else:
            shown = "|".join(allowed) if kind is str and allowed else "TEXT" if kind is str else "N"
            shown = {"pretrained_vectors": "FILE", "teacher": "hf:NAME"}.get(name, shown)
            add(flag_of(name), type=kind, metavar=shown, help=about)


def changes_from(args: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that the user gave."""
    return {name: value for name in FLAGGED if (value := getattr(args, name, None)) is not None}
