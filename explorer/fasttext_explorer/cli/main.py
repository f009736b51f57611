"""The entry point. A command's module is imported only when it runs, to keep start-up short."""

import gc
import importlib
import io
import os
import sys
import warnings

from fasttext_engine.errors import USER_ERRORS, describe
from fasttext_explorer.cli.commands import COMMANDS, MODULES
from fasttext_explorer.safe_text import visible

YOUNG_OBJECTS = 50_000  # allocations between garbage collections
YOUNG_OBJECTS_IN_PREDICTION = 500_000  # more than its imports make, and it makes no cycles
USAGE = """\
usage: fasttext-explore [FILE...] [flags]   open the app on data or a model, or on the samples
       fasttext-explore COMMAND ...         run a command; COMMAND --help lists its flags

The app takes --as labels|pairs|text and the flags of `train` and `seq2seq`.
Flags may be spelled either way: -wordNgrams 2 or --word-ngrams 2."""


def help_text() -> str:
    lines = [USAGE]
    for title, group in COMMANDS.items():
        lines += ["", f"{title}:", *(f"  {name:24}{about}" for name, (_, about) in group.items())]
    return "\n".join(lines)


def run(argv: list[str]) -> None:
    if argv[:1] in (["-h"], ["-help"], ["--help"]):
        print(help_text())
    elif argv == ["--version"]:
        from importlib.metadata import version

        print(version("fasttext-explore"))
    elif argv and argv[0] in MODULES:
        module = importlib.import_module(f"fasttext_explorer.cli.{MODULES[argv[0]]}")
        getattr(module, argv[0].replace("-", "_"))(argv[1:])
    else:
        from fasttext_explorer.cli.launching import launch

        launch(argv)


def main(argv: list[str] | None = None) -> int:
    if argv is None:
        return _as_process(sys.argv[1:])
    try:
        run(argv)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has gone, as with `| head`
        pass
    except KeyboardInterrupt:
        return 130
    except USER_ERRORS as error:
        print(f"error: {visible(describe(error) + _hint(error, argv))}", file=sys.stderr)
        return 1
    return 0


def _hint(error: BaseException, argv: list[str]) -> str:
    """Guess what was meant by the name of a file that does not exist."""
    if not isinstance(error, FileNotFoundError) or error.filename not in argv:
        return ""
    from fasttext_engine.storage.kinds import MODEL_SUFFIXES

    # -output takes a model's name without its suffix.
    paths = [error.filename + suffix for suffix in MODEL_SUFFIXES]
    if models := [path for path in paths if os.path.isfile(path)]:
        return f" Did you mean {max(models, key=os.path.getmtime)}?"
    is_text = argv[0].startswith("predict") and " " in error.filename and error.filename != argv[1]
    if is_text:
        return " To label one text, use `explain`, or pipe it in and give - as the file."
    return ""


def _as_process(argv: list[str]) -> int:
    """Run with process-wide settings, which must not leak into a program that calls `main`."""
    if argv and argv[0] in MODULES:
        # Garbage collection at the usual rate slows imports and reading tables.
        is_prediction = MODULES[argv[0]] == "predicting"
        gc.set_threshold(YOUNG_OBJECTS_IN_PREDICTION if is_prediction else YOUNG_OBJECTS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # some locales cannot encode a report's bars
    warnings.formatwarning = lambda message, *_, **__: f"{visible(str(message))}\n"
    status = main(argv)
    try:
        sys.stdout.flush()
    except OSError:  # a closed pipe or a full disk, of which Python would complain again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # skips the collections at exit, a tenth of a short command's time
    return status
