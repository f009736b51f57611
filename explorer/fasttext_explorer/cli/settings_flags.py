"""A flag for each training setting."""

import argparse
from collections.abc import Container
from typing import Any

from fasttext_engine.fasttext.settings import FIELDS
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.flags import flag_of

FLAGGED = tuple(name for name in FIELDS if name != "model")
METAVARS = {"pretrained_vectors": "FILE", "teacher": "hf:NAME"}


def add_settings_flags(parser: Parser, listed: Container[str] = FLAGGED) -> None:
    """Accept every setting. Only those that are `listed` appear in --help."""
    add = parser.add_argument_group("settings").add_argument
    for name in FLAGGED:
        setting = FIELDS[name]
        about = setting.metadata["about"] if name in listed else argparse.SUPPRESS
        kind = type(setting.default)
        if kind is bool:
            add(flag_of(name), action="store_true", default=None, help=about)
        elif kind is str:
            choices = "|".join(setting.metadata["allowed"] or ["TEXT"])
            add(flag_of(name), metavar=METAVARS.get(name, choices), help=about)
        else:
            add(flag_of(name), type=kind, metavar="N", help=about)


def changes_from(args: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that the user gave."""
    return {name: value for name in FLAGGED if (value := getattr(args, name, None)) is not None}
