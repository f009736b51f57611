"""The flags of the commands that print a report."""

import argparse

from fasttext_engine.storage.atomic import check_writable
from fasttext_engine.storage.kinds import FileKind

TOP = 15
PAGE = FileKind(
    "a page that this program saved",
    rb"<!DOCTYPE html>.*content=\"default-src 'none'; style-src 'unsafe-inline'\"",
)


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_html_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", metavar="FILE", help="also save the report as a web page")


def add_top_flag(parser: argparse.ArgumentParser, what: str, default: int = TOP) -> None:
    about = f"{what} (default: {default}, or all with --json)"
    parser.add_argument("--top", type=_count, metavar="N", help=about)


def check_page(args: argparse.Namespace, *inputs: str | None) -> None:
    """Refuse an --html that cannot be saved, or that would replace anything but an older page."""
    if args.html:
        check_writable(args.html, *inputs, kind=PAGE)


def _count(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not {word}")
    return int(word)


def add_precision_flag(parser: argparse.ArgumentParser) -> None:
    about = (
        "find the lowest threshold that gives this precision, such as 0.95, with 90%% confidence"
    )
    parser.add_argument("--precision", type=float, metavar="P", help=about)
