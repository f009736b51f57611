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
    NO_TRAINING_DATA,
    add_class_flag,
    add_data_flags,
    source_from,
    training_source,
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
USED_SETTINGS = ("lr", "epoch", "thread", "seed")  # as in fastText, the others are ignored
RETRAINING = {"lr": 0.05, "epoch": 5}  # the defaults of fastText's quantize command


def _parser() -> Parser:
    parser = Parser(
        "quantize",
        "Compress a classifier: `quantize MODEL [DATA]`, or as in fastText `quantize -input DATA "
        "-output P`, which reads P.bin. Given labelled data, it reports the loss in precision. "
        "Training flags that are not listed here are accepted and ignored.",
    )
    add = parser.add_argument
    add("files", metavar="FILE", nargs="*", help="the model, and then its training data")
    add("--input", metavar="FILE", help="the training data, as fastText names it")
    add(
        "--output",
        "-o",
        metavar="P",
        type=model_name,
        help="write P.ftz (default: beside the model)",
    )
    add("--valid", metavar="FILE", help="labelled lines to measure the cost on")
    add("--cutoff", type=int, metavar="N", help="keep only this many input rows")
    add(
        "--dsub",
        type=int,
        metavar="N",
        help="the floats in each subvector, which is stored as one byte",
    )
    add("--qnorm", action="store_true", default=None, help="quantize each row's norm separately")
    add("--qout", action="store_true", default=None, help="quantize the output matrix too")
    add("--retrain", action="store_true", help="fine-tune the rows that --cutoff keeps")
    add("--verbose", type=int, default=2, metavar="N", help="0 prints fewer notes")
    add_class_flag(parser)
    add_settings_flags(parser, listed=USED_SETTINGS)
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


def _read(
    data: Source | None, model: "Model", monitor: Monitor, *, is_needed: bool
) -> "Corpus | None":
    """fastText requires -input but reads it only to retrain, so it may name no real file."""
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
    path = named or _dense_model(args.output)
    data = training_source(args, args.files)
    if data is None and args.retrain:
        raise InputError(NO_TRAINING_DATA)

    from fasttext_engine.api import quantizing
    from fasttext_engine.api.model import Model

    model = Model(path)
    model.core.require_classifier()
    target = _destination(args.output or path, path, model)
    check_writable(target, path, args.valid, *(data.paths if data else ()), kind=MODEL)
    options = {name: value for name in OPTIONS if (value := getattr(args, name)) is not None}
    is_automatic = named is not None and not options and not args.retrain
    given = {name: value for name, value in changes_from(args).items() if name in USED_SETTINGS}
    with progress_bar() as monitor:
        corpus = _read(data, model, monitor, is_needed=args.retrain or named is not None)
        valid = None
        if args.valid:
            valid = read_for_model(source_from(args, args.valid), model.core, monitor)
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
