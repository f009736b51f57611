"""Running a decoder over a file, and turning what people type into its tokens."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from fasttext_engine.errors import InputError
from fasttext_engine.search.beam import Hypothesis
from fasttext_engine.search.constraints import find_tokens
from fasttext_engine.search.generation import generate
from fasttext_engine.search.scorer import Scorer, unknown_warning
from fasttext_engine.search.settings import Settings
from fasttext_engine.text.source import Source
from fasttext_engine.workflows.decoders import read_sources

BATCHES_AT_ONCE = 32  # enough to sort by length, and still to stream


def token_named(scorer: Scorer, name: str, source: str) -> str:
    """Return the token of this name, or else the one that it is as a word: "▁the" for "the"."""
    if name in scorer.token_ids:
        return name
    pieces = scorer.spellings(name.replace("▁", " "), source)[0]
    if len(pieces) > 1:
        raise InputError(f"{name!r} is not one token to this model, but {' + '.join(pieces)}.")
    return pieces[0] if pieces else name


def forced_tokens(scorer: Scorer, names: Sequence[str], source: str) -> tuple[str, ...]:
    """Return a prefix of these tokens, after those that every output starts with."""
    tokens = tuple(token_named(scorer, name, source) for name in names)
    is_whole = not tokens or tokens[: len(scorer.lead)] == scorer.lead
    return tokens if is_whole else (*scorer.lead, *tokens)


def with_word_banned(scorer: Scorer, settings: Settings, word: str, source: str) -> Settings:
    """Ban a token of this name, and the word or phrase in each way that the model can write it."""
    tokens = [word] if word in scorer.token_ids else []
    spellings = scorer.spellings(word.replace("▁", " "), source)
    phrases = [
        tuple(pieces)
        for pieces in spellings
        if pieces and all(piece in scorer.token_ids for piece in pieces)
    ]
    if not (tokens or phrases):
        find_tokens(scorer, spellings[0] or [word])  # raises an error that names the unknown token
    return replace(
        settings,
        banned=tuple(dict.fromkeys([*settings.banned, *tokens])),
        banned_phrases=tuple(dict.fromkeys([*settings.banned_phrases, *phrases])),
    )


def prefix_tokens(scorer: Scorer, text: str, source: str) -> tuple[str, ...]:
    """Return the tokens of a text that outputs must start with, or say which one is unknown."""
    tokens = tuple(scorer.split(text, source)) if text else ()
    find_tokens(scorer, tokens)
    return tokens


def pair_warnings(scorer: Scorer, source: str, target: str) -> list[str]:
    """Say what the model cannot read in a source, and cannot write in its target."""
    found = list(scorer.warnings(source))
    if words := [word for word in scorer.split(target, source) if word not in scorer.token_ids]:
        found.append(unknown_warning([scorer.join([word]) for word in words], "in the output"))
    return found


def first_mistake(
    scorer: Scorer, pairs: Sequence[tuple[str, str]], settings: Settings
) -> tuple[str, str] | None:
    """Return the first source and target for which something else wins."""
    winners = generate(scorer, [source for source, _ in pairs], settings)
    for (source, target), winner in zip(pairs, winners, strict=True):
        if winner.text.strip() != scorer.join(scorer.split(target, source)).strip():
            return source, target
    return None


def generate_file(
    scorer: Scorer,
    data: Source,
    settings: Settings,
    threads: int | None,
    on_notice: Callable[[str], None],
) -> Iterator[list[Hypothesis]]:
    """Yield the best output for each line, a few at a time. A kind of problem gets one notice."""
    size = BATCHES_AT_ONCE * scorer.batch_rows if scorer.thread_safe else scorer.batch_rows
    line = 0
    first_of_kind: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for block in read_sources(data, on_notice):
        for start in range(0, len(block), size):
            sources = block[start : start + size]
            winners = generate(scorer, sources, settings, threads)
            yield winners
            for source, winner in zip(sources, winners, strict=True):
                line += 1
                for problem in _problems(scorer, settings, source, winner):
                    kind = re.split(r"[:\d]", problem, maxsplit=1)[0]
                    first_of_kind.setdefault(kind, f"Line {line:,}: {problem}")
                    counts[kind] += 1
    for kind, first in first_of_kind.items():
        count = counts[kind]
        on_notice(first if count == 1 else f"{first} In all, {count:,} lines have this problem.")


def _problems(scorer: Scorer, settings: Settings, source: str, winner: Hypothesis) -> Iterator[str]:
    if not source.strip():
        return
    yield from scorer.warnings(source)
    if not winner.tokens:
        yield "The constraints allow no output."
    elif winner.cut_off and settings.max_length is None:
        yield f"The output was cut off at {len(winner.tokens)} tokens. See --max-length."
