"""`fasttext-explore [FILE...]`: from a command line to the app."""

import argparse
import difflib
import os
import sys
from typing import TYPE_CHECKING

from fasttext_engine.api.data import Source
from fasttext_engine.errors import InputError
from fasttext_explorer import PROGRAM
from fasttext_explorer.cli.commands import MODULES
from fasttext_explorer.cli.data_flags import (
    add_class_flag,
    add_data_flags,
    classes_from,
    options_from,
)
from fasttext_explorer.cli.decoding import add_prompting_flags, prompting_given
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.running import run_app
from fasttext_explorer.cli.seq2seq import add_seq2seq_flags, options_given
from fasttext_explorer.cli.settings_flags import add_settings_flags, changes_from
from fasttext_explorer.workspace.opening import Request

if TYPE_CHECKING:
    from fasttext_explorer.app import ExplorerApp

FRAME_RATE = "200"  # frames are drawn only when needed, so this just shortens the wait for one


def app_parser(command: str = "") -> Parser:
    parser = Parser(command, "Open the app on data or a model, or on the samples.")
    parser.add_argument(
        "files", metavar="FILE", nargs="*", help="data, validation data, a model or hf:NAME"
    )
    parser.add_argument(
        "--as",
        dest="kind",
        choices=("labels", "pairs", "text"),
        help="the kind of data in the files",
    )
    parser.add_argument("--valid", metavar="FILE", help="validation data, like a second data file")
    parser.add_argument("--resume", metavar="MODEL", help="continue training this model")
    parser.add_argument("--light", action="store_true", help="start in the light theme")
    add_class_flag(parser)
    add_data_flags(parser)
    add_settings_flags(parser)
    add_seq2seq_flags(parser)
    add_prompting_flags(parser)
    return parser


def request_from(args: argparse.Namespace) -> Request:
    first = args.files[0] if args.files else ""
    nearest = difflib.get_close_matches(first, MODULES, n=1, cutoff=0.7)
    if nearest and not os.path.lexists(first) and not os.path.splitext(first)[1]:
        raise InputError(f"{first} is neither a file nor a command. Did you mean {nearest[0]}?")
    flags = changes_from(args) | options_given(args) | prompting_given(args)
    paths = [*args.files, args.valid] if args.valid else args.files
    sources = [Source(path, **options_from(args)) for path in paths]
    if classes := classes_from(args):
        sources.insert(0, Source(classes=classes, **options_from(args)))
    return Request.of(sources, args.kind, flags, args.resume)


def app_from(args: argparse.Namespace) -> "ExplorerApp":
    request = request_from(args)
    os.environ.setdefault("TEXTUAL_FPS", FRAME_RATE)

    from fasttext_explorer.app import ExplorerApp

    app = ExplorerApp(request)
    app.theme = "light" if args.light else "dark"
    return app


def make_app(argv: list[str]) -> "ExplorerApp":
    return app_from(app_parser().read(argv))


def launch(argv: list[str]) -> None:
    app = make_app(argv)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(f"The app needs a terminal. For the commands, see `{PROGRAM} --help`.")
    run_app(app)
    if app.failure is not None:
        raise app.failure
    if app.return_code:
        raise SystemExit(app.return_code)
