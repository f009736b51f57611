"""The flags of every command that takes data."""

import argparse
import functools
from typing import Any

from fasttext_engine.api.data import FORMATS, OPTION_NAMES, Source
from fasttext_engine.errors import InputError
from fasttext_explorer.cli.output import note

NO_TRAINING_DATA = "Name the training file with -input FILE."


def add_data_flags(parser: argparse.ArgumentParser, *, labelled: bool = True) -> None:
    """Add the flags that say how to read, with those for labels if the command reads any."""
    about = "Each of these is detected from the start of the file unless you give it."
    add = parser.add_argument_group("reading data", about).add_argument
    add("--format", choices=FORMATS, metavar="NAME", help=", ".join(FORMATS))
    add(
        "--encoding", metavar="NAME", help="the encoding, such as cp1252 or utf-16 (default: utf-8)"
    )
    add("--sheet", metavar="NAME", help="the workbook's sheet, by name or by number from 1")
    add("--header", action=argparse.BooleanOptionalAction, help="the first row names the columns")
    add("--quote-char", metavar="C", help='the CSV quote: ", \', \\" as Spark writes, or none')
    add(
        "--text-column",
        action="append",
        metavar="NAME",
        help="the text's column, by name (such as data.text) or by number from 1; A,B joins two",
    )
    if labelled:
        add(
            "--label-column",
            action="append",
            metavar="NAME",
            help="the column of labels or targets; A,B,C if each label has a 0/1 column; or none",
        )
        add(
            "--label-separator",
            metavar="S",
            help="the separator of labels in a cell; none takes a cell as one label, unchecked",
        )
    add("--skip-bad-rows", action="store_true", help="skip and count malformed rows")


def add_class_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--class",
        dest="classes",
        action="append",
        nargs="+",
        metavar=("NAME PATH", "PATH"),
        help="give this label to every text in these files or folders; repeat for each label",
    )


def options_from(args: argparse.Namespace) -> dict[str, Any]:
    """A column flag that is repeated names several columns."""
    given = {name: getattr(args, name) for name in OPTION_NAMES if hasattr(args, name)}
    return {
        name: ",".join(value) if isinstance(value, list) else value for name, value in given.items()
    }


def classes_from(args: argparse.Namespace) -> tuple[tuple[str, str], ...]:
    classes = []
    for label, *paths in getattr(args, "classes", None) or ():
        if not paths:
            raise InputError(f"--class {label} needs a file or a folder after the label's name.")
        classes += [(label, path) for path in paths]
    return tuple(classes)


def source_from(
    args: argparse.Namespace, *paths: str, classes: tuple[tuple[str, str], ...] = ()
) -> Source:
    """Return the source at `paths`. How it is read is noted on stderr, once."""
    first = paths[0] if paths else None
    return Source(first, paths[1:], classes, on_note=functools.cache(note), **options_from(args))


def training_source(args: argparse.Namespace, paths: list[str]) -> Source | None:
    """Return the data that `paths`, -input or --class name, if there is any."""
    if args.input and paths:
        raise InputError(f"Name the data in one way, not both {args.input} and {paths[0]}.")
    if args.input:
        paths = [args.input]
    classes = classes_from(args)
    return source_from(args, *paths, classes=classes) if paths or classes else None
