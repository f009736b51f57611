"""The commands that make a model: train, supervised, skipgram, cbow and quantize."""

import argparse
import functools
import os
import shlex
import sys
from typing import TYPE_CHECKING, Any

from fasttext_engine.errors import InputError, counted
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.destinations import check_destinations, destination, save
from fasttext_explorer.cli.output import note, progress_bar
from fasttext_explorer.cli.parser import PROGRAM, Parser, add_output_flag
from fasttext_explorer.cli.settings_flags import add_settings_flags, changes_from, flags_for
from fasttext_explorer.safe_text import visible

if TYPE_CHECKING:
    from fasttext_engine.fasttext.model import FastTextModel
    from fasttext_engine.text.corpus import Corpus
    from fasttext_engine.workflows.training import Outcome, TrainingRun

LARGE_BYTES = 20e6
MOSTLY = 0.9


def _parser(command: str, description: str) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("data", nargs="?", help="the training file, or - for standard input")
    parser.add_argument("--input", metavar="FILE", help="the same, as fastText takes it")
    add_output_flag(parser, ".bin")
    parser.add_argument("--verbose", type=int, default=2, metavar="N", help="0 for less on stderr")
    add_settings_flags(parser)
    add_column_flags(parser)
    return parser


def _add_run_flags(parser: Parser) -> None:
    parser.add_argument("--valid", metavar="FILE", help="labelled lines to score at each epoch")
    parser.add_argument("--resume", metavar="MODEL", help="carry on from this model")


def _read(args: argparse.Namespace, path: str | None, prefix: str, monitor: Monitor) -> "Corpus":
    from fasttext_engine.text.reading import read_corpus

    if args.input and args.data:
        raise InputError(f"Name one training file, not both {args.input} and {args.data}.")
    if path is None:
        raise InputError("Name the training file with -input FILE.")
    labelled = getattr(args, "model", "supervised") == "supervised"
    return read_corpus(source_from(args, path), prefix=prefix, labelled=labelled, monitor=monitor)


def _plan(args: argparse.Namespace, automatic: bool, monitor: Monitor) -> "TrainingRun":
    from fasttext_engine.fasttext.formats.files import load_model
    from fasttext_engine.workflows.training import TrainingRun

    parent = load_model(args.resume) if args.resume else None
    prefix = args.label or (parent.settings.label if parent else PREFIX)
    corpus = _read(args, args.input or args.data, prefix, monitor)
    valid = _read(args, args.valid, prefix, monitor) if args.valid else None
    changes = changes_from(args) | {"model": args.model}
    return TrainingRun(corpus, changes, valid=valid, automatic=automatic, resume=parent)


def _train(run: "TrainingRun", preface: list[str], monitor: Monitor) -> "Outcome":
    """A person at a terminal reads the preface while waiting. A log gets it only on success."""
    lines = [*preface, *run.notices]
    while lines and sys.stderr.isatty():
        note(lines.pop(0))
    outcome = run.train(monitor)
    for line in (*lines, *outcome.notices):
        note(line)
    return outcome


def _held_out_line(run: "TrainingRun", outcome: "Outcome") -> str | None:
    if run.held_out is None:
        return None
    corpus, size = run.held_out.corpus, len(run.held_out.lines)
    where = corpus.name if run.held_out.is_separate_file else counted(size, "held-out line")
    # One answer for each line cannot recall several labels, so their F1 would say little.
    labels = corpus.sum_in_lines(corpus.is_label(run.settings.label))[run.held_out.lines].sum()
    f1 = f", macro F1 {outcome.macro_f1:.3f}" if size >= MOSTLY * labels else ""
    return (
        f"On {where}: precision at 1 {outcome.precision:.3f}{f1} "
        f"(the most frequent label alone: {run.profile.majority:.3f})"
    )


def train(argv: list[str]) -> None:
    parser = _parser("train", "Train a classifier. Settings not given are chosen from the data.")
    parser.add_argument("second", nargs="?", metavar="valid", help="the same as --valid")
    _add_run_flags(parser)
    parser.set_defaults(model="supervised")
    args = parser.read(argv)
    args.valid = args.valid or args.second
    check_destinations(args)
    with progress_bar() as monitor:
        run = _plan(args, True, monitor)
        lines, labels = counted(run.profile.lines, "line"), counted(run.profile.labels, "label")
        preface = [f"{run.corpus.name}: {lines}, {labels}"]
        preface += [f"  {decision.what}: {decision.why}" for decision in run.recipe.decisions]
        outcome = _train(run, preface if args.verbose else [], monitor)
    assert run.model is not None
    saved = save(args, run.model)
    if line := _held_out_line(run, outcome):
        print(visible(line))
    print(visible(f"Trained in {outcome.seconds:.1f} s. Saved {saved}"))
    if args.verbose and os.path.getsize(path := destination(args, run.model.suffix)) > LARGE_BYTES:
        note(f"To make it much smaller: {PROGRAM} quantize -output {shlex.quote(path)}")


def _as_fasttext(model: str, argv: list[str]) -> None:
    parser = _parser(
        model, f"fastText's {model} command, with its defaults. Writes P.bin and P.vec."
    )
    _add_run_flags(parser)
    parser.add_argument("--save-output", action="store_true", help="write P.output too")
    parser.set_defaults(model=model, autotune_validation=None)
    if model == "supervised":
        _add_autotune_flags(parser)
    args = parser.read(argv)
    check_destinations(args)
    with progress_bar() as monitor:
        trained = _tune(args, monitor) if args.autotune_validation else _fit(args, monitor)
    from fasttext_engine.fasttext.vectors import save_output_vectors, save_word_vectors

    save(args, trained)
    save_word_vectors(trained, destination(args, ".vec"))
    if args.save_output:
        save_output_vectors(trained, destination(args, ".output"))


supervised = functools.partial(_as_fasttext, "supervised")
skipgram = functools.partial(_as_fasttext, "skipgram")
cbow = functools.partial(_as_fasttext, "cbow")


def _fit(args: argparse.Namespace, monitor: Monitor) -> "FastTextModel":
    run = _plan(args, False, monitor)
    outcome = _train(run, [], monitor)
    assert run.model is not None
    dictionary = run.model.dictionary
    if args.verbose:
        note(f"Read {dictionary.n_tokens // 1_000_000}M words")
        note(f"Number of words:  {dictionary.n_words}")
        note(f"Number of labels: {dictionary.n_labels}")
        speed = dictionary.n_tokens * outcome.epochs / outcome.seconds / outcome.threads
        note(
            f"Progress: 100.0% words/sec/thread: {speed:7.0f} lr:  0.000000 "
            f"avg.loss: {outcome.loss:9.6f} ETA:   0h 0m 0s"
        )
    if line := _held_out_line(run, outcome):
        note(line)
    return run.model


def _add_autotune_flags(parser: Parser) -> None:
    add = parser.add_argument_group("autotune").add_argument
    add("--autotune-validation", metavar="FILE", help="search for the best settings on this file")
    add(
        "--autotune-metric",
        default="f1",
        metavar="M",
        help="f1, f1:LABEL, precisionAtRecall:30, ...",
    )
    add("--autotune-predictions", type=int, default=1, metavar="K", help="labels for each line")
    add("--autotune-duration", type=float, default=300, metavar="SECONDS", help="default 300")
    add("--autotune-modelsize", default="", metavar="SIZE", help="such as 2M; writes P.ftz")


def _tune(args: argparse.Namespace, monitor: Monitor) -> "FastTextModel":
    from fasttext_engine.workflows.autotune import MOVES, Goal, autotune

    if args.resume:
        raise InputError("Autotune cannot resume a model.")
    prefix = args.label or PREFIX
    corpus = _read(args, args.input or args.data, prefix, monitor)
    valid = _read(args, args.autotune_validation, prefix, monitor)
    limits = args.autotune_predictions, args.autotune_duration, args.autotune_modelsize
    tuned = autotune(
        corpus, valid, Goal(args.autotune_metric, *limits), changes_from(args), monitor
    )
    names = ("optimizer", "loss", *MOVES, "minn")
    flags = " ".join(flags_for({name: getattr(tuned.model.settings, name) for name in names}))
    for line in (*tuned.notices, f"Trials: {tuned.trials} Best score: {tuned.score:.6f}", flags):
        note(line)
    return tuned.model


def quantize(argv: list[str]) -> None:
    about = (
        "Shrink a classifier: reads P.bin and writes P.ftz. Like fastText it accepts every "
        "training flag, but it uses only --lr, --epoch, --thread and --seed."
    )
    parser = _parser("quantize", about)
    parser.add_argument("--cutoff", type=int, default=0, metavar="N", help="input rows to keep")
    parser.add_argument("--dsub", type=int, default=2, metavar="N", help="floats to each byte")
    parser.add_argument("--qnorm", action="store_true", help="code each row's length apart")
    parser.add_argument("--qout", action="store_true", help="quantize the output matrix too")
    parser.add_argument("--retrain", action="store_true", help="learn again after the cutoff")
    args = parser.read(argv)
    from fasttext_engine.fasttext.formats.files import load_model, output_path
    from fasttext_engine.workflows.quantize import RETRAINING, QuantizeOptions, quantize_classifier

    is_ftx = args.output.endswith(".ftx")
    model = load_model(args.output if is_ftx else output_path(args.output, ".bin"))
    if not model.is_stock:  # it stays a .ftx, and must not replace the one it came from
        args.output = output_path(args.output, "-quantized")
    destination(args, ".ftz" if model.is_stock else ".ftx")
    given = {k: v for k, v in changes_from(args).items() if k in ("lr", "epoch", "thread", "seed")}
    changes: dict[str, Any] = ({} if is_ftx else RETRAINING) | given
    with progress_bar() as monitor:
        path, prefix = args.input or args.data, model.settings.label
        corpus = _read(args, path, prefix, monitor) if args.retrain else None
        how = QuantizeOptions(args.cutoff, args.dsub, args.qnorm, args.qout)
        small = quantize_classifier(model, how, corpus, changes, monitor)
    saved = save(args, small)
    if args.verbose:
        note(f"Saved {saved}")
