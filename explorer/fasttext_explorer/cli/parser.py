"""Argument parsing that takes fastText's spelling of a flag as well as the usual one."""

import argparse
import difflib
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from fasttext_engine.errors import InputError
from fasttext_explorer import PROGRAM

FLAG = re.compile(r"(--?[A-Za-z][\w-]*)(=.*)?", re.S)


def _bare(flag: str) -> str:
    return flag.replace("-", "").replace("_", "").lower()


class _ShortUsage(argparse.HelpFormatter):
    """Leaves the optional flags out of the usage line, since they are listed under it."""

    def add_usage(
        self, usage: str | None, actions: Iterable[argparse.Action], *rest: Any, **named: Any
    ) -> None:
        needed = [action for action in actions if action.required or not action.option_strings]
        super().add_usage(usage, needed, [], *rest[1:], **named)


class Parser(argparse.ArgumentParser):
    """Declare `--word-ngrams`; users may also type `-wordNgrams` or `--word_ngrams`."""

    def __init__(self, command: str, description: str) -> None:
        super().__init__(
            f"{PROGRAM} {command}".strip(), description=description, formatter_class=_ShortUsage
        )

    def read(self, argv: list[str]) -> argparse.Namespace:
        return self.parse_intermixed_args(list(self._respell(argv)))

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")

    def _respell(self, argv: list[str]) -> Iterator[str]:
        known = {_bare(flag): flag for flag in self._option_string_actions}
        for position, word in enumerate(argv):
            if word == "--":
                yield from argv[position:]
                return
            if (match := FLAG.fullmatch(word)) is None:
                yield word
            elif (name := _bare(match[1])) in known:
                yield known[name] + (match[2] or "")
            else:
                nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.5)
                hint = f" (did you mean {known[nearest[0]]}?)" if nearest else ""
                self.error(f"unknown flag {match[1]}{hint}")


def add_output_flag(parser: Parser, suffix: str) -> None:
    about = f"the model's name, as in P{suffix}"
    parser.add_argument("--output", "-o", metavar="P", type=model_name, required=True, help=about)


def model_name(word: str) -> str:
    if os.path.basename(word) in ("", ".", ".."):
        example = os.path.join(word, "model")
        raise argparse.ArgumentTypeError(f"expected a name such as {example}, not a folder")
    return word
