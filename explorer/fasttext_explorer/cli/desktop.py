"""The `desktop` command."""

import asyncio
import importlib.util

from fasttext_engine.errors import InputError, MissingExtraError
from fasttext_explorer.cli.launching import app_from, app_parser
from fasttext_explorer.cli.parser import Parser


def desktop_parser() -> Parser:
    parser = app_parser("desktop")
    parser.description = "Open the app in its own window. It ends when the window closes."
    parser.add_argument(
        "--port", type=int, default=0, help="the local port (default: any free one)"
    )
    parser.add_argument("--no-open", action="store_true", help="only print the address")
    return parser


def desktop(argv: list[str]) -> None:
    args = desktop_parser().read(argv)
    if not 0 <= args.port < 1 << 16:
        raise InputError(f"A port is a number up to 65535, not {args.port}.")
    if importlib.util.find_spec("textual_serve") is None:
        raise MissingExtraError("desktop")
    app_from(args)  # reports a wrong argument before any window opens

    from fasttext_explorer.desktop.server import serve

    if asyncio.run(serve(argv, args.port, open_window=not args.no_open)):
        raise SystemExit(1)  # the app has said why
