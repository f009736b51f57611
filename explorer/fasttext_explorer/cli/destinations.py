"""The files that a training command's -output stands for."""

import argparse
import os
from typing import TYPE_CHECKING

from fasttext_engine.storage.atomic import check_writable
from fasttext_engine.storage.kinds import FASTTEXT_MODEL, MODEL, MODEL_SUFFIXES, VECTORS
from fasttext_explorer.cli.keeping import keeping_on_failure, unused_path
from fasttext_explorer.cli.output import note
from fasttext_explorer.figures import file_size

if TYPE_CHECKING:
    from fasttext_engine.api.model import Model


def output_path(name: str, suffix: str) -> str:
    """Return the file that `-output NAME` means, without doubling a suffix that was typed."""
    return (name.rpartition(".")[0] if name.endswith(MODEL_SUFFIXES) else name) + suffix


def destination(args: argparse.Namespace, suffix: str) -> str:
    """Return a file to write. It may replace an earlier one of its kind, and nothing else."""
    path = output_path(args.output, suffix)
    kind = VECTORS if suffix in (".vec", ".output") else MODEL
    labelled = [each for _, *paths in args.classes or () for each in paths]
    check_writable(path, args.input, *args.data, *labelled, args.pretrained_vectors, kind=kind)
    return path


def check_destinations(args: argparse.Namespace) -> None:
    """Check each file that the flags may lead to, before any time is spent on training."""
    may_write = {
        ".bin": True,
        ".ftx": args.normalize or args.pooling or args.resume,
        ".ftz": args.output.endswith(".ftz") or getattr(args, "autotune_modelsize", None),
        ".vec": hasattr(args, "save_output"),
        ".output": getattr(args, "save_output", None),
    }
    for suffix, is_possible in may_write.items():
        if is_possible:
            destination(args, suffix)


def save(args: argparse.Namespace, model: "Model") -> str:
    """Save the model, and return its path and size as text."""
    path = output_path(args.output, model.core.suffix)
    with keeping_on_failure(model.save_model, path):
        model.save_model(destination(args, model.core.suffix))
    _set_aside_stale(args, path)
    return f"{path} ({file_size(path)})"


def _set_aside_stale(args: argparse.Namespace, saved: str) -> None:
    """Rename an older model with another suffix, which a script would load by mistake."""
    if args.output.endswith(MODEL_SUFFIXES):
        expected = [args.output]
    elif saved.endswith(".ftz"):
        expected = []
    else:
        expected = [f"{args.output}.bin", f"{args.output}.ftx"]
    stale = [path for path in expected if path != saved and os.path.isfile(path)]
    for path in filter(FASTTEXT_MODEL.matches, stale):
        outdated = unused_path(f"{path}.outdated", "")
        os.rename(path, outdated)
        note(f"The new model is {saved}, so the older {path} is now {outdated}")
