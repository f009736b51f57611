"""The commands `generate` and `beam`."""

import argparse
import dataclasses
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fasttext_engine.errors import InputError
from fasttext_engine.search.settings import RULES, Settings
from fasttext_engine.text.encoding import encode_lines
from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.output import note, print_json, progress_bar, write_bytes
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_html_flag, add_json_flag, check_page

if TYPE_CHECKING:
    from fasttext_engine.search.beam import Hypothesis
    from fasttext_engine.search.scorer import Scorer

# The settings that are one flag each: their type, placeholder and help.
FLAGS = {
    "width": (int, "K", "outputs kept at each step; 1 is greedy (default: 5)"),
    "length_penalty": (float, "A", "higher favours longer outputs (default: 0.6)"),
    "coverage_penalty": (float, "B", "higher favours attending to all the source (default: 0)"),
    "min_length": (int, "N", "tokens before an output may end"),
    "max_length": (int, "N", "tokens, with the end token, at which an output is cut off"),
    "no_repeat": (int, "N", "let no n-gram of this size occur twice"),
}
EARLY_STOPPING = {"true": True, "false": False, "never": "never"}
EVERY_STEP = "all"
LINES_AT_ONCE = 32  # times a batch's rows: enough to sort by length, and still to stream


def _parser(command: str, description: str) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("model", metavar="MODEL", help="a seq2seq .ftx, hf:NAME or hf:FOLDER")
    group = parser.add_argument_group("search", "An hf: model brings its own defaults.")
    for name, (kind, placeholder, about) in FLAGS.items():
        group.add_argument(
            f"--{name.replace('_', '-')}", type=kind, metavar=placeholder, help=about
        )
    start = group.add_mutually_exclusive_group()
    start.add_argument("--prefix", metavar="TEXT", help="start every output with this text")
    for holder, flag, placeholder, about in [
        (start, "--force", "TOKEN", "start with this exact token; repeat for the next"),
        (group, "--ban", "WORD", "never write this word or token; may be repeated"),
        (group, "--ban-at", "STEP:TOKEN", "ban this exact token at this step, or at `all`"),
    ]:
        holder.add_argument(flag, action="append", default=[], metavar=placeholder, help=about)
    group.add_argument("--rule", choices=RULES, help="whose beam search to follow")
    group.add_argument("--early-stopping", choices=EARLY_STOPPING, help="as in transformers")
    return parser


def _spellings(scorer: "Scorer", name: str, source: str) -> list[str]:
    """Return the token of this name, and the one that it is as a word, such as "▁the" for "the"."""
    pieces = scorer.split(name.replace("▁", " "), source)
    tokens = [name] * (name in scorer.token_ids) + pieces * (len(pieces) == 1)
    if pieces and not tokens:
        raise InputError(f"{name!r} is not one token to this model, but {' + '.join(pieces)}.")
    return list(dict.fromkeys(tokens)) or [name]


def _settings(args: argparse.Namespace, scorer: "Scorer", source: str = ".") -> Settings:
    given = {name: value for name in [*FLAGS, "rule"] if (value := getattr(args, name)) is not None}
    if args.early_stopping:
        given["early_stopping"] = EARLY_STOPPING[args.early_stopping]
    banned = [token for name in args.ban for token in _spellings(scorer, name, source)]
    banned_at = []
    for step, _, name in (ban.partition(":") for ban in args.ban_at):
        if not (name and (step.isdecimal() or step == EVERY_STEP)):
            raise InputError("--ban-at takes a step, a colon and a token, as in 2:the.")
        token = _spellings(scorer, name, source)[0]
        if step == EVERY_STEP:
            banned.append(token)
        else:
            banned_at.append((int(step), token))
    forced = [_spellings(scorer, name, source)[0] for name in args.force]
    prefix = scorer.split(args.prefix, source) if args.prefix else forced
    given |= {"prefix": tuple(prefix), "banned": tuple(banned), "banned_at": tuple(banned_at)}
    return dataclasses.replace(scorer.defaults, **given)


def flags_for(settings: Settings, defaults: Settings) -> list[str]:
    """Return the flags that turn `defaults` into `settings`, as far as the app can change them."""
    changed = [name for name in FLAGS if getattr(settings, name) != getattr(defaults, name)]
    return [
        *(f"--{name.replace('_', '-')}={getattr(settings, name)}" for name in changed),
        *(f"--force={token}" for token in settings.prefix),
        *(f"--ban-at={EVERY_STEP}:{token}" for token in settings.banned),
        *(f"--ban-at={step}:{token}" for step, token in settings.banned_at),
    ]


def generate(argv: list[str]) -> None:
    parser = _parser("generate", "Write the best output for each line of a file.")
    parser.add_argument("file", metavar="FILE", help="sources or pairs, or - for standard input")
    parser.add_argument("--threads", "--thread", type=int, metavar="N", help="(default: all cores)")
    add_column_flags(parser, labelled=False)
    args = parser.read(argv)

    from fasttext_engine.search.generation import generate as winners
    from fasttext_engine.workflows.decoders import open_scorer, read_sources

    scorer = open_scorer(args.model)
    settings = _settings(args, scorer)
    for remark in scorer.notes:
        note(remark)
    size = LINES_AT_ONCE * scorer.batch_rows if scorer.thread_safe else scorer.batch_rows
    line = 0
    troubles: dict[str, tuple[str, int]] = {}  # for each kind, its first case and how many
    for block in read_sources(source_from(args, args.file)):
        for start in range(0, len(block), size):
            sources = block[start : start + size]
            found = winners(scorer, sources, settings, args.threads)
            _write([winner.text for winner in found])
            for source, winner in zip(sources, found, strict=True):
                line += 1
                for trouble in _troubles(scorer, settings, source, winner):
                    kind = re.split(r"[:\d]", trouble, maxsplit=1)[0]
                    first, count = troubles.get(kind, (f"Line {line:,}", 0))
                    troubles[kind] = (first if count else f"{first}: {trouble}", count + 1)
    for first, count in troubles.values():
        note(first + f" (and likewise on {count - 1:,} more)" * (count > 1))


def _troubles(
    scorer: "Scorer", settings: Settings, source: str, winner: "Hypothesis"
) -> Iterator[str]:
    if not source.strip():
        return
    yield from scorer.warnings(source)
    if not winner.tokens:
        yield "The constraints allow no output."
    elif winner.tokens[-1] not in scorer.end_tokens and settings.max_length is None:
        yield f"The output was cut off at {len(winner.tokens)} tokens. See --max-length."


def _write(texts: list[str]) -> None:
    """Write a line for each text, even one that holds line breaks."""
    write_bytes(encode_lines([text.replace("\r", "\\r").replace("\n", "\\n") for text in texts]))
    sys.stdout.flush()


def beam(argv: list[str]) -> None:
    parser = _parser("beam", "Show a beam search step by step, and where it went wrong.")
    parser.add_argument("text", metavar="TEXT", help="the source, or the prompt")
    parser.add_argument("--expect", metavar="TEXT", help="say why this output does not win")
    parser.add_argument("--sweep", action="store_true", help="add the winners at widths up to 64")
    add_json_flag(parser)
    add_html_flag(parser)
    args = parser.read(argv)

    from rich.console import Console

    from fasttext_engine.search.diagnosis import diagnose, sweep_widths
    from fasttext_engine.search.trace import trace_search
    from fasttext_engine.workflows.decoders import open_scorer
    from fasttext_explorer.exports import save_html
    from fasttext_explorer.printouts.beam.marks import Paths
    from fasttext_explorer.printouts.beam.report import page, report, report_json

    check_page(args, args.model)
    scorer = open_scorer(args.model)
    with progress_bar() as monitor:
        trace = trace_search(scorer, args.text, _settings(args, scorer, args.text), monitor)
        diagnosis = None if args.expect is None else diagnose(scorer, trace, args.expect, monitor)
        sweep = list(sweep_widths(scorer, trace, diagnosis)) if args.sweep else []
    paths = Paths(trace, diagnosis)
    if args.html:
        save_html(args.html, f"Beam search: {args.text}", *page(paths, sweep))
    if args.json:
        print_json(report_json(paths, sweep))
    else:
        console = Console(highlight=False)
        console.print(*report(paths, console.width, sweep), sep="\n")
    for warning in trace.warnings:
        note(warning)
