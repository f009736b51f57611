"""The commands that make a model: train, supervised, skipgram and cbow."""

import argparse
import functools
import os
import re
import shlex
import sys
from typing import TYPE_CHECKING

from fasttext_engine.api.data import Source
from fasttext_engine.errors import InputError, counted
from fasttext_engine.runs.monitor import Monitor
from fasttext_explorer.cli.data_flags import (
    NO_TRAINING_DATA,
    add_class_flag,
    add_data_flags,
    source_from,
    training_source,
)
from fasttext_explorer.cli.destinations import check_destinations, destination, output_path, save
from fasttext_explorer.cli.guarding import Guard, guarded
from fasttext_explorer.cli.output import note, print_json
from fasttext_explorer.cli.parser import Parser, add_output_flag
from fasttext_explorer.cli.report_flags import add_json_flag, add_precision_flag
from fasttext_explorer.cli.settings_flags import add_settings_flags, changes_from
from fasttext_explorer.figures import percent
from fasttext_explorer.flags import settings_flags
from fasttext_explorer.printouts.estimate import estimate_line, learning_curve_line, threshold_line
from fasttext_explorer.safe_text import visible

if TYPE_CHECKING:
    from fasttext_engine.api.model import Model
    from fasttext_engine.api.training import Outcome, Trained, Training, TrainingPlan

LARGE_BYTES = 20e6
FOR_SCORING = re.compile(r"(?<![a-z])(valid|validation|val|dev|test)(?![a-z])", re.I)


def _parser(command: str, description: str) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("data", nargs="*", help="files or folders, or - for standard input")
    parser.add_argument("--input", metavar="FILE", help="the data, as fastText names it")
    add_class_flag(parser)
    add_output_flag(parser, ".bin")
    parser.add_argument("--verbose", type=int, default=2, metavar="N", help="0 prints fewer notes")
    add_settings_flags(parser)
    add_data_flags(parser)
    return parser


def _add_run_flags(parser: Parser) -> None:
    parser.add_argument("--valid", metavar="FILE", help="labelled lines to score at each epoch")
    parser.add_argument("--resume", metavar="MODEL", help="continue training this model")


def _training_data(args: argparse.Namespace) -> Source:
    if (source := training_source(args, args.data)) is None:
        raise InputError(NO_TRAINING_DATA)
    return source


def _prepare(args: argparse.Namespace, automatic: bool, monitor: Monitor) -> "Training":
    from fasttext_engine.api.training import Training

    return Training(
        _training_data(args),
        changes_from(args) | {"model": args.model},
        automatic=automatic,
        valid=source_from(args, args.valid) if args.valid else None,
        unlabelled=source_from(args, args.unlabelled) if automatic and args.unlabelled else None,
        resume=args.resume or None,
        precision=args.precision if automatic else None,
        monitor=monitor,
    )


def _run(
    training: "Training", preface: list[str], guard: Guard, keep_held_out: bool = False
) -> "Trained":
    """A terminal shows the preface before training. A log gets it only if training succeeds."""
    guard.check_room(training)
    lines = [*preface, *training.plan.notices]
    if sys.stderr.isatty():
        for line in lines:
            note(line)
        lines = []
    trained = training.run(guard.monitor, keep_held_out=keep_held_out)
    guard.keep_if_interrupted(trained.model)
    for line in (*lines, *trained.outcome.notices):
        note(line)
    return trained


def _score_lines(plan: "TrainingPlan", outcome: "Outcome") -> list[str]:
    if (held_out := plan.held_out) is None:
        return []
    line = estimate_line(outcome, held_out.corpus.name if held_out.is_separate_file else None)
    f1 = f", macro F1 {percent(outcome.macro_f1)}" if plan.has_meaningful_f1 else ""
    line = f"{line}{f1}. The most frequent label alone gets {percent(plan.profile.majority)}."
    curve = learning_curve_line(outcome)
    return [line, curve] if curve else [line]


def _set_aside_validation(args: argparse.Namespace) -> None:
    """`train train.txt valid.txt` must not learn from the lines that were meant to score it."""
    is_for_scoring = [bool(FOR_SCORING.search(os.path.basename(path))) for path in args.data]
    if is_for_scoring == [False, True] and not args.valid:
        args.valid = args.data.pop()
        note(f"{args.valid} is scored on, as with --valid. To learn from it too, name it first.")
    elif len(args.data) > 1 and is_for_scoring.count(True) in (1, 2) and not all(is_for_scoring):
        path = args.data[is_for_scoring.index(True)]
        note(f"{path} is learned from too. To score on it, give it after --valid.")


def _as_json(plan: "TrainingPlan", outcome: "Outcome", path: str) -> dict[str, object]:
    return {
        "model": path,
        "lines": plan.profile.lines,
        "labels": plan.profile.labels,
        "skipped": plan.rows.skipped,
        "precision": outcome.precision,
        "precision_interval": outcome.precision_interval,
        "scored_lines": outcome.scored_lines,
        "learning_curve": outcome.learning_curve,
        "threshold": outcome.threshold,
        "coverage": outcome.coverage,
    }


def train(argv: list[str]) -> None:
    parser = _parser("train", "Train a classifier. Settings not given are chosen from the data.")
    _add_run_flags(parser)
    parser.add_argument("--unlabelled", metavar="FILE", help="more texts for --teacher to label")
    add_precision_flag(parser)
    add_json_flag(parser)
    parser.set_defaults(model="supervised")
    args = parser.read(argv)
    check_destinations(args)
    _set_aside_validation(args)
    quantizes = args.output.endswith(".ftz")
    with guarded(args) as guard:
        training = _prepare(args, automatic=True, monitor=guard.monitor)
        plan = training.plan
        lines = counted(plan.profile.lines, "line")
        labels = counted(plan.profile.labels, "label")
        preface = [f"{plan.data}: {lines}, {labels}"]
        preface += [f"  {decision.what}: {decision.why}" for decision in plan.recipe.decisions]
        trained = _run(training, preface if args.verbose else [], guard, keep_held_out=quantizes)
        model, outcome, cost = trained.model, trained.outcome, None
        if quantizes:
            model = training.quantized(guard.monitor)
            outcome, cost = training.score_quantized(trained, model, args.precision, guard.monitor)
            guard.keep_if_interrupted(trained.model)
        saved = save(args, model)
    path = destination(args, model.core.suffix)
    if args.json:
        result = _as_json(plan, outcome, path)
        if cost:
            result["quantizing"] = cost
        print_json(result)
    else:
        report = _score_lines(plan, outcome)
        if cost:
            report += cost.describe()
        if args.precision is not None:
            report.append(threshold_line(args.precision, outcome.threshold, outcome.coverage))
        for line in (*report, f"Trained in {outcome.seconds:.1f} s. Saved {saved}"):
            print(visible(line))
    if args.verbose and trained.suggested_teacher:
        note(f"With so few lines, it usually helps to add --teacher {trained.suggested_teacher}")
    if args.verbose and os.path.getsize(path) > LARGE_BYTES and not model.is_quantized():
        note(f"For a much smaller file, give -output {shlex.quote(output_path(path, '.ftz'))}")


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
    with guarded(args) as guard:
        trained = _tune(args, guard) if args.autotune_validation else _fit(args, guard)
        saved = save(args, trained)
        trained.save_vectors(destination(args, ".vec"))
        if args.save_output:
            trained.save_vectors(destination(args, ".output"), output=True)
    if not trained.core.is_stock:
        note(f"Saved {saved}, which fastText itself cannot read.")


supervised = functools.partial(_as_fasttext, "supervised")
skipgram = functools.partial(_as_fasttext, "skipgram")
cbow = functools.partial(_as_fasttext, "cbow")


def _fit(args: argparse.Namespace, guard: Guard) -> "Model":
    training = _prepare(args, automatic=False, monitor=guard.monitor)
    trained = _run(training, [], guard)
    dictionary, outcome = trained.model.core.dictionary, trained.outcome
    if args.verbose:
        note(f"Read {dictionary.n_tokens // 1_000_000}M words")
        note(f"Number of words:  {dictionary.n_words}")
        note(f"Number of labels: {dictionary.n_labels}")
        speed = dictionary.n_tokens * outcome.epochs / outcome.seconds / outcome.threads
        note(
            f"Progress: 100.0% words/sec/thread: {speed:7.0f} lr:  0.000000 "
            f"avg.loss: {outcome.loss:9.6f} ETA:   0h 0m 0s"
        )
    for line in _score_lines(training.plan, outcome):
        note(line)
    return trained.model


def _add_autotune_flags(parser: Parser) -> None:
    add = parser.add_argument_group("autotune").add_argument
    add("--autotune-validation", metavar="FILE", help="search for the best settings on this file")
    add(
        "--autotune-metric",
        default="f1",
        metavar="M",
        help="what to maximise, such as f1, f1:LABEL or precisionAtRecall:30",
    )
    add("--autotune-predictions", type=int, default=1, metavar="K", help="labels to predict a line")
    add("--autotune-duration", type=float, default=300, metavar="SECONDS", help="(default: 300)")
    add("--autotune-modelsize", default="", metavar="SIZE", help="quantize to this size, as in 2M")


def _tune(args: argparse.Namespace, guard: Guard) -> "Model":
    from fasttext_engine.api.training import tune

    tuned = tune(
        _training_data(args),
        source_from(args, args.autotune_validation),
        changes_from(args),
        resume=args.resume or None,
        monitor=guard.monitor,
        metric=args.autotune_metric,
        predictions=args.autotune_predictions,
        duration=args.autotune_duration,
        model_size=args.autotune_modelsize,
    )
    guard.keep_if_interrupted(tuned.model)
    flags = " ".join(settings_flags(tuned.best_settings))
    for line in (*tuned.notices, f"Trials: {tuned.trials} Best score: {tuned.score:.6f}", flags):
        note(line)
    return tuned.model
