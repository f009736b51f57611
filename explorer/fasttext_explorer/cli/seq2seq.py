"""The `seq2seq` command."""

import argparse
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from fasttext_engine.errors import InputError
from fasttext_engine.seq2seq.options import CHOICES, REAL, SWITCHES, Options
from fasttext_engine.storage.atomic import check_writable
from fasttext_engine.storage.kinds import MODEL
from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.output import note, progress_bar
from fasttext_explorer.cli.parser import Parser, add_output_flag
from fasttext_explorer.safe_text import visible

if TYPE_CHECKING:
    from fasttext_engine.seq2seq.training import Run, Seq2SeqOutcome

FLAGS = {
    "minutes": "train for this long, unless the data is used up sooner",
    "epochs": "passes over the pairs",
    "tokens": "cut both sides into words or characters",
    "cell": "the recurrent cell (gru)",
    "bridge": "how the source is pooled into the decoder's first state (average)",
    "attention": "the attention score (normalized)",
    "window": "attend only this many tokens each side of the diagonal (0, for all)",
    "input_feeding": "give each step the attention vector of the one before (on)",
    "shared_embeddings": "one vocabulary and table for both sides",
    "dim": "width of embeddings and attention vectors",
    "hidden": "width of the decoder's state and of the encoder's output",
    "layers": "layers of the encoder",
    "vocabulary": "the most tokens to know on a side",
    "min_count": "times that a token must occur to be known",
    "optimizer": "soap is Adam in a rotated basis, and needs fewer updates (soap)",
    "lr": "the highest learning rate",
    "batch": "pairs in an update",
    "dropout": "share of activations dropped in training",
    "draws": "wrong tokens drawn for the output layer's gradient; 0 uses all",
    "threads": "threads to train on",
    "seed": "seed of the first weights and the order of pairs",
}
FASTTEXT_SPELLINGS = {"epochs": ["--epoch"], "threads": ["--thread"]}


def add_seq2seq_flags(parser: Parser) -> None:
    """Add the settings, but for any whose name the parser has already."""
    group = parser.add_argument_group("seq2seq settings, chosen from the data unless given")
    for name, about in FLAGS.items():
        flags = [f"--{name.replace('_', '-')}", *FASTTEXT_SPELLINGS.get(name, ())]
        if any(flag in parser._option_string_actions for flag in flags):
            continue
        if name in SWITCHES:
            group.add_argument(*flags, action=argparse.BooleanOptionalAction, help=about)
        elif name in CHOICES:
            group.add_argument(*flags, choices=CHOICES[name], help=about)
        else:
            group.add_argument(*flags, type=float if name in REAL else int, metavar="N", help=about)


def options_from(args: argparse.Namespace) -> Options:
    return Options(
        **{field.name: getattr(args, field.name, None) for field in dataclasses.fields(Options)}
    )


def _summary(run: "Run", outcome: "Seq2SeqOutcome", path: str) -> str:
    lines = [
        f"Trained {outcome.epochs:.1f} epochs in {outcome.seconds:.1f} s; loss {outcome.loss:.3f}."
    ]
    if outcome.exact_match is not None:
        lines.append(
            f"On {len(run.held_out):,} held-out pairs: loss {outcome.valid_loss:.3f},"
            f" exact match {outcome.exact_match:.1%} by greedy search."
        )
    return "\n".join([*lines, *outcome.notes, f"Saved {visible(path)}"])


def seq2seq(argv: list[str]) -> None:
    parser = Parser("seq2seq", "Train an encoder-decoder on lines of source, tab, target.")
    parser.add_argument("pairs", metavar="PAIRS", help="the training file, or - for standard input")
    add_output_flag(parser, ".ftx")
    parser.add_argument("--valid", metavar="FILE", help="score on these pairs, and hold none out")
    parser.add_argument("--resume", metavar="MODEL", help="go on from a checkpoint or a model")
    add_column_flags(parser)
    add_seq2seq_flags(parser)
    args = parser.read(argv)
    options, stem = options_from(args), args.output.removesuffix(".ftx")
    path, checkpoint = f"{stem}.ftx", Path(f"{stem}.checkpoint.ftx")
    check_writable(path, args.pairs, args.valid, kind=MODEL)
    if checkpoint.exists() and not (args.resume and checkpoint.samefile(args.resume)):
        raise InputError(
            f"{checkpoint} holds an unfinished run. Give it to --resume, or delete it."
        )

    from fasttext_engine.seq2seq.training import Run

    valid = source_from(args, args.valid) if args.valid else None
    run = Run(source_from(args, args.pairs), valid, options, args.resume)
    note(f"{len(run.pairs):,} pairs. {run.plan.summary} ({run.plan.reason}).")
    for line in run.notes:
        note(line)
    try:
        with progress_bar() as monitor:
            outcome = run.fit(monitor, checkpoint)
        run.model.save(path)
        checkpoint.unlink(missing_ok=True)
    finally:
        if checkpoint.exists():
            note(f"To go on from the last checkpoint, run this again with --resume {checkpoint}")
    print(_summary(run, outcome, path))
