"""The flags of every command that takes a data file."""

import argparse
import functools

from fasttext_engine.api.data import Columns, Source
from fasttext_explorer.cli.output import note


def add_column_flags(parser: argparse.ArgumentParser, *, labelled: bool = True) -> None:
    """Add --text-column and, if the command reads labels or targets, --label-column."""
    group = parser.add_argument_group("tables (CSV, TSV and JSON Lines)")
    group.add_argument(
        "--text-column",
        metavar="NAME",
        help="the column of texts, by name or by number from 1; A,B joins two (default: found)",
    )
    if labelled:
        group.add_argument(
            "--label-column",
            metavar="NAME",
            help="the column of labels or targets (default: found)",
        )


def source_from(args: argparse.Namespace, path: str) -> Source:
    """Return the source at `path`. If it proves to be a table, its columns are noted on stderr."""

    @functools.cache  # once, however often the file is read
    def tell(columns: Columns) -> None:
        note(f"{source.name}: {columns}")

    source = Source(path, args.text_column, getattr(args, "label_column", None), tell)
    return source
