"""Running a decoder over a file, and turning what people type into its tokens."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from fasttext_engine.errors import InputError
from fasttext_engine.search.beam import Hypothesis
from fasttext_engine.search.constraints import find_tokens
from fasttext_engine.search.generation import generate
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import Settings
from fasttext_engine.text.source import Source
from fasttext_engine.workflows.decoders import read_sources

BATCHES_AT_ONCE = 32  # enough to sort by length, and still to stream


def token_spellings(scorer: Scorer, name: str, source: str) -> list[str]:
    """Return the token of this name, and the one that it is as a word, such as "▁the" for "the"."""
    pieces = scorer.split(name.replace("▁", " "), source)
    tokens = [name] if name in scorer.token_ids else []
    if len(pieces) == 1 and pieces != tokens:
        tokens += pieces
    if pieces and not tokens:
        raise InputError(f"{name!r} is not one token to this model, but {' + '.join(pieces)}.")
    return tokens or [name]


def prefix_tokens(scorer: Scorer, text: str, source: str) -> tuple[str, ...]:
    """Return the tokens of a text that outputs must start with, or say which one is unknown."""
    tokens = tuple(scorer.split(text, source)) if text else ()
    find_tokens(scorer, tokens)
    return tokens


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
    """Yield the best output for each line, a few at a time. Each kind of problem is told once."""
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
        others = counts[kind] - 1
        on_notice(f"{first} (and likewise on {others:,} more)" if others else first)


def _problems(scorer: Scorer, settings: Settings, source: str, winner: Hypothesis) -> Iterator[str]:
    if not source.strip():
        return
    yield from scorer.warnings(source)
    if not winner.tokens:
        yield "The constraints allow no output."
    elif winner.tokens[-1] not in scorer.end_tokens and settings.max_length is None:
        yield f"The output was cut off at {len(winner.tokens)} tokens. See --max-length."
