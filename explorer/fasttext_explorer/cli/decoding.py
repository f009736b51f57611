"""The commands `generate` and `beam`."""

import argparse
import dataclasses
import sys
from typing import TYPE_CHECKING, Any

from fasttext_engine.errors import InputError
from fasttext_engine.search import Settings
from fasttext_engine.text.encoding import encode_lines
from fasttext_explorer.cli.data_flags import add_data_flags, source_from
from fasttext_explorer.cli.output import note, print_json, progress_bar, write_bytes
from fasttext_explorer.cli.parser import Parser
from fasttext_explorer.cli.report_flags import add_html_flag, add_json_flag, check_page
from fasttext_explorer.flags import EVERY_STEP, PROMPTING_FLAGS, SEARCH_FLAGS, flag_of

if TYPE_CHECKING:
    from fasttext_engine.search import Scorer

EARLY_STOPPING = {"true": True, "false": False, "never": "never"}


def _parser(command: str, description: str) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("model", metavar="MODEL", help="a seq2seq .ftx, hf:NAME or hf:FOLDER")
    add_search_flags(parser)
    return parser


def add_prompting_flags(parser: Parser) -> None:
    group = parser.add_argument_group("hf: models")
    for side, example in (("source", "en, eng_Latn or en_XX"), ("target", "fr, fra_Latn or fr_XX")):
        about = f"a multilingual model's code for the {side} language, such as {example}"
        group.add_argument(f"--{side}-language", metavar="CODE", help=about)
    group.add_argument("--chat", action="store_true", help="put each prompt in the chat template")


def prompting_given(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in PROMPTING_FLAGS if (value := getattr(args, name))}


def scorer_from(args: argparse.Namespace) -> "Scorer":
    from fasttext_engine.workflows.decoders import open_scorer

    return open_scorer(args.model, **prompting_given(args))


def add_threads_flag(parser: Parser) -> None:
    about = "threads to use (default: one for each core)"
    parser.add_argument("--threads", "--thread", type=int, metavar="N", help=about)


def add_search_flags(parser: Parser) -> None:
    group = parser.add_argument_group("search", "An hf: model has its own defaults.")
    for name, setting in SEARCH_FLAGS.items():
        about = setting.metadata["about"]
        if setting.default is not None:
            about += f" (default: {setting.default:g})"
        group.add_argument(flag_of(name), type=setting.metadata["kind"], metavar="N", help=about)
    start = group.add_mutually_exclusive_group()
    start.add_argument("--prefix", metavar="TEXT", help="start every output with this text")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    about = "start with this exact token; repeat for each further token"
    start.add_argument("--force", metavar="TOKEN", help=about, **repeated)
    about = "never write this word, phrase or token; may be repeated"
    group.add_argument("--ban", metavar="WORD", help=about, **repeated)
    about = "ban this exact token at one step, or with `all` at every step"
    group.add_argument("--ban-at", metavar="STEP:TOKEN", help=about, **repeated)
    rules = Settings.__dataclass_fields__["rule"].metadata["allowed"]
    group.add_argument("--rule", choices=rules, help="the library whose beam search to match")
    group.add_argument(
        "--early-stopping", choices=EARLY_STOPPING, help="as in transformers' generate"
    )
    add_prompting_flags(parser)


def settings_from(args: argparse.Namespace, scorer: "Scorer", source: str = ".") -> Settings:
    from fasttext_engine.api.decoding import forced_tokens, token_named, with_word_banned

    names = [*SEARCH_FLAGS, "rule"]
    given = {name: value for name in names if (value := getattr(args, name)) is not None}
    if args.early_stopping:
        given["early_stopping"] = EARLY_STOPPING[args.early_stopping]
    banned, banned_at = [], []
    for ban in args.ban_at:
        step, _, name = ban.partition(":")
        if not (name and (step.isdecimal() or step == EVERY_STEP)):
            raise InputError("--ban-at takes a step, a colon and a token, as in 2:the.")
        token = token_named(scorer, name, source)
        if step == EVERY_STEP:
            banned.append(token)
        else:
            banned_at.append((int(step), token))
    forced = forced_tokens(scorer, args.force, source)
    prefix = scorer.split(args.prefix, source) if args.prefix else forced
    given |= {"prefix": tuple(prefix), "banned": tuple(banned), "banned_at": tuple(banned_at)}
    settings = dataclasses.replace(scorer.defaults, **given)
    for word in args.ban:
        settings = with_word_banned(scorer, settings, word, source)
    return settings


def generate(argv: list[str]) -> None:
    parser = _parser("generate", "Write the best output for each line of a file.")
    parser.add_argument("file", metavar="FILE", help="sources or pairs, or - for standard input")
    add_threads_flag(parser)
    add_data_flags(parser, labelled=False)
    args = parser.read(argv)

    from fasttext_engine.api.decoding import generate_file

    scorer = scorer_from(args)
    settings = settings_from(args, scorer)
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
    parser.add_argument("--expect", metavar="TEXT", help="the right output, to diagnose a miss")
    parser.add_argument("--sweep", action="store_true", help="add the winners at widths up to 64")
    add_json_flag(parser)
    add_html_flag(parser)
    args = parser.read(argv)

    from rich.console import Console

    from fasttext_engine.search.diagnosis import check_search, diagnose, sweep_widths
    from fasttext_engine.search.trace import trace_search
    from fasttext_explorer.exports import save_html
    from fasttext_explorer.printouts.beam.marks import Paths
    from fasttext_explorer.printouts.beam.report import page, report, report_json
    from fasttext_explorer.printouts.listing import print_page

    check_page(args, args.model)
    scorer = scorer_from(args)
    with progress_bar() as monitor:
        trace = trace_search(scorer, args.text, settings_from(args, scorer, args.text), monitor)
        diagnosis = None if args.expect is None else diagnose(scorer, trace, args.expect, monitor)
        check = check_search(scorer, trace, diagnosis, monitor)
        sweep = list(sweep_widths(scorer, trace, diagnosis)) if args.sweep else []
    paths = Paths(trace, diagnosis, check)
    if args.html:
        save_html(args.html, f"Beam search: {args.text}", *page(paths, sweep))
    if args.json:
        print_json(report_json(paths, sweep))
    else:
        width = Console().width  # all of it, since the tree is shown only if it fits
        print_page(report(paths, width, sweep), width)
    for warning in trace.warnings:
        note(warning)
    if trace.hypotheses and trace.hypotheses[0].cut_off and args.max_length is None:
        note(f"The output was cut off at {trace.length_limit} tokens. See --max-length.")
