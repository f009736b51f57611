"""The `quantize` command."""

import argparse
import os
from typing import TYPE_CHECKING

from fasttext_engine.api.data import Source, read_for_model
from fasttext_engine.errors import USER_ERRORS, InputError, describe
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.storage.atomic import check_writable
from fasttext_engine.storage.kinds import MODEL, MODEL_SUFFIXES
from fasttext_explorer.cli.data_flags import (
    add_class_flag,
    add_data_flags,
    classes_from,
    source_from,
)
from fasttext_explorer.cli.destinations import output_path
from fasttext_explorer.cli.output import note, progress_bar
from fasttext_explorer.cli.parser import Parser, model_name
from fasttext_explorer.cli.settings_flags import add_settings_flags, changes_from
from fasttext_explorer.figures import file_size

if TYPE_CHECKING:
    from fasttext_engine.api.model import Model
    from fasttext_engine.text.corpus import Corpus

OPTIONS = ("cutoff", "dsub", "qnorm", "qout")
RETRAINING = {"lr": 0.05, "epoch": 5}  # the defaults of fastText's quantize command


def _parser() -> Parser:
    parser = Parser(
        "quantize",
        "Shrink a classifier: `quantize MODEL [DATA]`, or as in fastText `quantize -input DATA "
        "-output P`, which reads P.bin. Given labelled data, it says what that cost. Of the "
        "training flags it uses only --lr, --epoch, --thread and --seed.",
    )
    add = parser.add_argument
    add("files", metavar="FILE", nargs="*", help="the model, and then its training data")
    add("--input", metavar="FILE", help="the training data, as fastText takes it")
    add("--output", "-o", metavar="P", type=model_name, help="write P.ftz (default: by the model)")
    add("--valid", metavar="FILE", help="labelled lines to measure the cost on")
    add("--cutoff", type=int, metavar="N", help="input rows to keep")
    add("--dsub", type=int, metavar="N", help="floats to each byte")
    add("--qnorm", action="store_true", default=None, help="code each row's length apart")
    add("--qout", action="store_true", default=None, help="quantize the output matrix too")
    add("--retrain", action="store_true", help="learn again after the cutoff")
    add("--verbose", type=int, default=2, metavar="N", help="0 for less on stderr")
    add_class_flag(parser)
    add_settings_flags(parser)
    add_data_flags(parser)
    return parser


def _dense_model(name: str) -> str:
    """Return the file that a model's name stands for, with or without its suffix."""
    if name.endswith(".ftx"):
        return name
    stock, other = output_path(name, ".bin"), output_path(name, ".ftx")
    return other if os.path.isfile(other) and not os.path.exists(stock) else stock


def _take_model(args: argparse.Namespace) -> str | None:
    """Take the model from the front of the files. In fastText's form, there is none there."""
    if not args.files:
        if args.output is None:
            raise InputError("Name the model, as in `quantize model.bin`.")
        return None
    first = args.files[0]
    if first.endswith(MODEL_SUFFIXES) or (os.path.isfile(first) and MODEL.matches(first)):
        return args.files.pop(0)
    if args.output is None and os.path.exists(first) and not os.path.exists(_dense_model(first)):
        raise InputError(f"{first} is not a model. Name that first: `quantize MODEL {first}`.")
    if args.output is None or (not os.path.exists(first) and os.path.exists(_dense_model(first))):
        return _dense_model(args.files.pop(0))
    return None


def _destination(name: str, model_path: str, model: "Model") -> str:
    path = output_path(name, ".ftz" if model.core.is_stock else ".ftx")
    if os.path.exists(path) and os.path.samefile(path, model_path):
        return output_path(name, f"-quantized{os.path.splitext(path)[1]}")
    return path


def _data(args: argparse.Namespace) -> Source | None:
    if args.input and args.files:
        raise InputError(f"Name the data in one way, not both {args.input} and {args.files[0]}.")
    paths, classes = [args.input] if args.input else args.files, classes_from(args)
    if paths or classes:
        return source_from(args, *paths, classes=classes)
    if args.retrain:
        raise InputError("Name the training file with -input FILE.")
    return None


def _read(
    data: Source | None, model: "Model", is_needed: bool, monitor: Monitor
) -> "Corpus | None":
    """fastText demands an -input and reads it only to retrain, so scripts name anything there."""
    if data is None or not (is_needed or all(map(os.path.isfile, data.paths))):
        return None
    try:
        return read_for_model(data, model.core, monitor)
    except USER_ERRORS as error:
        if is_needed:
            raise
        note(describe(error))
        return None


def quantize(argv: list[str]) -> None:
    args = _parser().read(argv)
    named = _take_model(args)
    path, data = named or _dense_model(args.output), _data(args)

    from fasttext_engine.api import quantizing
    from fasttext_engine.api.model import Model

    model = Model(path)
    model.core.require_classifier()
    target = _destination(args.output or path, path, model)
    check_writable(target, path, args.valid, *(data.paths if data else ()), kind=MODEL)
    options = {name: value for name in OPTIONS if (value := getattr(args, name)) is not None}
    is_automatic = named is not None and not options and not args.retrain
    given = {k: v for k, v in changes_from(args).items() if k in ("lr", "epoch", "thread", "seed")}
    with progress_bar() as monitor:
        corpus = _read(data, model, args.retrain or named is not None, monitor)
        valid = _read(source_from(args, args.valid), model, True, monitor) if args.valid else None
        small = quantizing.quantize(
            model.core,
            corpus,
            valid,
            options=None if is_automatic else options,
            retrain=args.retrain,
            changes=given if path.endswith(".ftx") else RETRAINING | given,
            monitor=monitor,
        )
    Model(small.core).save_model(target)
    if not args.verbose:
        return
    if small.cost is None:
        note("To see what quantizing costs, give labelled lines with --valid FILE.")
    else:
        for line in small.cost.describe():
            note(line)
        if small.cost.kind == "training line":
            note("To measure the cost on new lines, give --valid FILE.")
    note(f"Saved {target} ({file_size(target)}, from {file_size(path)})")
