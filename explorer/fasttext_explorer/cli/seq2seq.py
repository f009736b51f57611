"""The `seq2seq` command."""

import argparse
from pathlib import Path
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.seq2seq.options import FASTTEXT_NAMES, FIELDS, Options
from fasttext_engine.storage.atomic import check_writable
from fasttext_engine.storage.kinds import MODEL
from fasttext_explorer.cli.data_flags import add_data_flags, source_from
from fasttext_explorer.cli.keeping import keeping_on_failure
from fasttext_explorer.cli.output import note, progress_bar
from fasttext_explorer.cli.parser import Parser, add_output_flag
from fasttext_explorer.cli.signals import interruptible
from fasttext_explorer.flags import flag_of
from fasttext_explorer.safe_text import visible


def add_seq2seq_flags(parser: Parser) -> None:
    """Add the settings, except those whose name the parser already has."""
    group = parser.add_argument_group("seq2seq settings, chosen from the data unless given")
    for name, setting in FIELDS.items():
        about, kind = setting.metadata["about"], setting.metadata["kind"]
        aliases = [alias for alias, own in FASTTEXT_NAMES.items() if own == name]
        flags = [flag_of(each) for each in (name, *aliases)]
        if any(flag in parser._option_string_actions for flag in flags):
            continue
        if kind is bool:
            group.add_argument(*flags, action=argparse.BooleanOptionalAction, help=about)
        elif kind is str:
            group.add_argument(*flags, choices=setting.metadata["allowed"], help=about)
        else:
            group.add_argument(*flags, type=kind, metavar="N", help=about)


def options_given(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in FIELDS if (value := getattr(args, name, None)) is not None}


def seq2seq(argv: list[str]) -> None:
    parser = Parser("seq2seq", "Train an encoder-decoder on lines of source, tab, target.")
    parser.add_argument("pairs", metavar="PAIRS", help="the training file, or - for standard input")
    add_output_flag(parser, ".ftx")
    parser.add_argument("--valid", metavar="FILE", help="score on these pairs, and hold none out")
    parser.add_argument("--resume", metavar="MODEL", help="continue from a checkpoint or a model")
    add_data_flags(parser)
    add_seq2seq_flags(parser)
    args = parser.read(argv)
    options = Options(**options_given(args))
    stem = args.output.removesuffix(".ftx")
    path, checkpoint = f"{stem}.ftx", Path(f"{stem}.checkpoint.ftx")
    check_writable(path, args.pairs, args.valid, kind=MODEL)
    if checkpoint.exists() and not (args.resume and checkpoint.samefile(args.resume)):
        raise InputError(
            f"{checkpoint} holds an unfinished run. Give it to --resume, or delete it."
        )

    from fasttext_engine.api.decoder_evaluation import BLEU
    from fasttext_engine.seq2seq import Run

    valid = source_from(args, args.valid) if args.valid else None
    with progress_bar():  # choosing the tokens may have to compile
        run = Run(source_from(args, args.pairs), valid, options, args.resume)
    note(f"{len(run.pairs):,} pairs. {run.plan.summary} ({run.plan.reason}).")
    for line in run.notices:
        note(line)
    with interruptible() as interruption:
        try:
            with progress_bar(is_bleu=run.measure == BLEU) as monitor:
                outcome = run.fit(monitor, checkpoint)
            interruption.react = monitor.stop  # so that a signal now waits for the saving
            with keeping_on_failure(run.model.save, path):
                run.model.save(path)
            checkpoint.unlink(missing_ok=True)
        finally:
            if checkpoint.exists():
                note(f"To continue from the checkpoint, run this again with --resume {checkpoint}")
    print(
        f"Trained {outcome.epochs:.1f} epochs in {outcome.seconds:.1f} s; loss {outcome.loss:.3f}."
    )
    if outcome.exact_match is not None:
        if outcome.bleu is None:
            score = f"exact match {outcome.exact_match:.1%}"
        else:
            score = f"BLEU {outcome.bleu:.1f}"
        print(
            f"On {len(run.held_out):,} held-out pairs: loss {outcome.valid_loss:.3f},"
            f" {score} by greedy search."
        )
    for line in (*outcome.notices, f"Saved {path}"):
        print(visible(line))
