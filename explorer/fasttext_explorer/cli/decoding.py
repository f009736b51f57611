"""The commands `generate` and `beam`."""

import argparse
import dataclasses
import sys
from typing import TYPE_CHECKING

from fasttext_engine.errors import InputError
from fasttext_engine.search import Settings
from fasttext_engine.text.encoding import encode_lines
from fasttext_explorer.cli.data_flags import add_data_flags, source_from
from fasttext_explorer.cli.output import note, print_json, progress_bar, write_bytes
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_html_flag, add_json_flag, check_page
from fasttext_explorer.flags import EVERY_STEP, SEARCH_FLAGS, flag_of

if TYPE_CHECKING:
    from fasttext_engine.search import Scorer

EARLY_STOPPING = {"true": True, "false": False, "never": "never"}


def _parser(command: str, description: str) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("model", metavar="MODEL", help="a seq2seq .ftx, hf:NAME or hf:FOLDER")
    group = parser.add_argument_group("search", "An hf: model brings its own defaults.")
    for name, setting in SEARCH_FLAGS.items():
        about = setting.metadata["about"]
        if setting.default is not None:
            about += f" (default: {setting.default:g})"
        group.add_argument(flag_of(name), type=setting.metadata["kind"], metavar="N", help=about)
    start = group.add_mutually_exclusive_group()
    start.add_argument("--prefix", metavar="TEXT", help="start every output with this text")
    for holder, flag, placeholder, about in [
        (start, "--force", "TOKEN", "start with this exact token; repeat for the next"),
        (group, "--ban", "WORD", "never write this word or token; may be repeated"),
        (group, "--ban-at", "STEP:TOKEN", "ban this exact token at this step, or at `all`"),
    ]:
        holder.add_argument(flag, action="append", default=[], metavar=placeholder, help=about)
    rules = Settings.__dataclass_fields__["rule"].metadata["allowed"]
    group.add_argument("--rule", choices=rules, help="whose beam search to follow")
    group.add_argument("--early-stopping", choices=EARLY_STOPPING, help="as in transformers")
    return parser


def _settings(args: argparse.Namespace, scorer: "Scorer", source: str = ".") -> Settings:
    from fasttext_engine.api.decoding import token_spellings

    names = [*SEARCH_FLAGS, "rule"]
    given = {name: value for name in names if (value := getattr(args, name)) is not None}
    if args.early_stopping:
        given["early_stopping"] = EARLY_STOPPING[args.early_stopping]
    banned = [token for name in args.ban for token in token_spellings(scorer, name, source)]
    banned_at = []
    for step, _, name in (ban.partition(":") for ban in args.ban_at):
        if not (name and (step.isdecimal() or step == EVERY_STEP)):
            raise InputError("--ban-at takes a step, a colon and a token, as in 2:the.")
        token = token_spellings(scorer, name, source)[0]
        if step == EVERY_STEP:
            banned.append(token)
        else:
            banned_at.append((int(step), token))
    forced = [token_spellings(scorer, name, source)[0] for name in args.force]
    prefix = scorer.split(args.prefix, source) if args.prefix else forced
    given |= {"prefix": tuple(prefix), "banned": tuple(banned), "banned_at": tuple(banned_at)}
    return dataclasses.replace(scorer.defaults, **given)


def generate(argv: list[str]) -> None:
    parser = _parser("generate", "Write the best output for each line of a file.")
    parser.add_argument("file", metavar="FILE", help="sources or pairs, or - for standard input")
    parser.add_argument("--threads", "--thread", type=int, metavar="N", help="(default: all cores)")
    add_data_flags(parser, labelled=False)
    args = parser.read(argv)

    from fasttext_engine.api.decoding import generate_file
    from fasttext_engine.workflows.decoders import open_scorer

    scorer = open_scorer(args.model)
    settings = _settings(args, scorer)
    for remark in scorer.notes:
        note(remark)
    data = source_from(args, args.file)
    for winners in generate_file(scorer, data, settings, args.threads, on_notice=note):
        _write([winner.text for winner in winners])


def _write(texts: list[str]) -> None:
    """Write a line for each text, even one that holds line breaks."""
    lines = [text.replace("\r", "\\r").replace("\n", "\\n") for text in texts]
    write_bytes(encode_lines(lines))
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
