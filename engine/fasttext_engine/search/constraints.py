"""Which tokens may come next. N = sources, V = tokens."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fasttext_engine.compute.arrays import Bytes, Floats, Ints
from fasttext_engine.compute.jit import inlined
from fasttext_engine.errors import InputError
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import MAX_LENGTH, Settings

ALLOWED, BANNED, EXCLUDED, TOO_SHORT, REPEATED, NOT_FORCED, TOO_LONG = range(7)
REASONS = {
    BANNED: "banned",
    EXCLUDED: "never written by this model",
    TOO_SHORT: "under the minimum length",
    REPEATED: "a repeated n-gram",
    NOT_FORCED: "not the forced prefix",
    TOO_LONG: "over the maximum length",
}
ANY_STEP = 0
NO_TOKEN = -1
UNBEGUN, COMPLETE = 0, 1  # the first and last states of every banned phrase


class Constraints(NamedTuple):
    ends: Ints
    floors: Ints  # (N,) the fewest tokens before an end token
    limits: Ints  # (N,) the most tokens
    bans: Ints  # (bans, 3) step or ANY_STEP, token, reason
    phrases: Ints  # (edges, 3) state, token, next state: an automaton of the banned phrases
    prefix: Ints
    guides: Ints  # (N, longest) like a prefix, but the other constraints still apply to it
    no_repeat: int
    contexts: Ints  # (N, longest) padded on the left with NO_TOKEN
    forced_end: int


def find_tokens(scorer: Scorer, names: Iterable[str]) -> list[int]:
    try:
        return [scorer.token_ids[name] for name in names]
    except KeyError as error:
        raise InputError(f"The model has no token {error.args[0]!r}.") from None


def _phrase_edges(scorer: Scorer, phrases: Iterable[Sequence[str]]) -> Iterator[tuple[int, ...]]:
    """Subwords can spell a phrase in many ways, and a search will find any that is left open."""
    states = itertools.count(COMPLETE + 1)
    for phrase in phrases:
        find_tokens(scorer, phrase)
        units = phrase if scorer.separator else "".join(phrase)
        after = [UNBEGUN, *itertools.islice(states, max(len(units) - 1, 0)), COMPLETE]
        for start, stop in itertools.combinations(range(len(units) + 1), 2):
            token = scorer.token_ids.get(scorer.separator.join(units[start:stop]))
            if token is not None:
                yield after[start], token, after[stop]


def _padded(rows: Sequence[Sequence[int]], count: int) -> Ints:
    array = np.full((count, max(map(len, rows), default=0)), NO_TOKEN, np.int64)
    for number, row in enumerate(rows):
        array[number, : len(row)] = row
    return array


def resolve(
    scorer: Scorer,
    settings: Settings,
    sources: Sequence[str],
    source_lengths: Sequence[int],
    guides: Sequence[Sequence[int]],
) -> Constraints:
    """Turn settings into arrays whose indexes are checked, for the kernel."""
    forced_end = () if scorer.forced_end is None else (scorer.forced_end,)
    for token in itertools.chain(scorer.end_tokens, scorer.excluded_tokens, forced_end, *guides):
        if not 0 <= token < len(scorer.vocabulary):
            raise InputError(f"Token {token} is outside the scorer's vocabulary.")
    bans = [(ANY_STEP, token, EXCLUDED) for token in scorer.excluded_tokens]
    for step, name in [*((ANY_STEP, name) for name in settings.banned), *settings.banned_at]:
        bans.append((step, *find_tokens(scorer, [name]), BANNED))  # type: ignore[arg-type]
    prefix = find_tokens(scorer, settings.prefix)
    floors = np.array([scorer.length_floor(length) for length in source_lengths], np.int64)
    limits = np.array([scorer.length_limit(length) for length in source_lengths], np.int64)
    if settings.min_length is not None:
        floors[:] = settings.min_length
    # Raise the scorer's limit to fit the minimum length and the prefix, but not the user's limit.
    needed = max(settings.min_length or 0, len(prefix)) + 1
    limits = limits.clip(min(needed, MAX_LENGTH), MAX_LENGTH)
    if settings.max_length is not None:
        limits[:] = settings.max_length
    before = [scorer.context(source) for source in sources] if settings.no_repeat else []
    contexts = np.full((len(sources), max(map(len, before), default=0)), NO_TOKEN, np.int64)
    for row, context in zip(contexts, before, strict=False):
        row[len(row) - len(context) :] = context
    edges = list(_phrase_edges(scorer, settings.banned_phrases))
    return Constraints(
        ends=np.array(scorer.end_tokens, np.int64),
        floors=floors,
        limits=limits,
        bans=np.array(bans, np.int64).reshape(-1, 3),
        phrases=np.array(edges, np.int64).reshape(-1, 3),
        prefix=np.array(prefix, np.int64),
        guides=_padded(guides, len(sources)),
        no_repeat=int(settings.no_repeat),
        contexts=contexts,
        forced_end=int(forced_end[0]) if forced_end else NO_TOKEN,
    )


@inlined
def rule_out(
    logits: Floats,  # (V or more,) those that are ruled out become -inf
    reasons: Bytes,  # (V,) and this says why
    normaliser: float,
    history: Ints,  # the context and the tokens so far, if any constraint reads them
    step: int,
    source: int,
    constraints: Constraints,
) -> None:
    only, reason = NO_TOKEN, ALLOWED
    if step <= len(constraints.prefix):
        only, reason = constraints.prefix[step - 1], NOT_FORCED
    elif step == constraints.limits[source] and constraints.forced_end != NO_TOKEN:
        only, reason = constraints.forced_end, TOO_LONG
        logits[only] = normaliser
    else:
        bans = constraints.bans
        for ban in range(len(bans)):
            if bans[ban, 0] == ANY_STEP or bans[ban, 0] == step:
                logits[bans[ban, 1]], reasons[bans[ban, 1]] = -np.inf, bans[ban, 2]
        if step <= constraints.floors[source]:
            for end in constraints.ends:
                logits[end], reasons[end] = -np.inf, TOO_SHORT
        _rule_out_repeats(logits, reasons, history, constraints.no_repeat)
        _rule_out_phrases(logits, reasons, history, step, constraints.phrases)
    guides = constraints.guides
    guided = guides[source, step - 1] if step <= guides.shape[1] else NO_TOKEN
    if only != NO_TOKEN or guided != NO_TOKEN:
        for token in range(len(reasons)):
            if only != NO_TOKEN and token != only:
                logits[token], reasons[token] = -np.inf, reason
            elif guided != NO_TOKEN and token != guided:
                logits[token] = -np.inf


@inlined
def _rule_out_repeats(logits: Floats, reasons: Bytes, history: Ints, size: int) -> None:
    """Rule out whatever followed an earlier occurrence of the last `size` - 1 tokens."""
    if size == 0:
        return
    tail = len(history) - size + 1
    for start in range(tail):
        matched = 0
        while matched < size - 1 and history[start + matched] == history[tail + matched]:
            matched += 1
        token = history[start + size - 1]
        if matched == size - 1 and history[start] != NO_TOKEN and 0 <= token < len(reasons):
            logits[token], reasons[token] = -np.inf, REPEATED


@inlined
def _rule_out_phrases(
    logits: Floats, reasons: Bytes, history: Ints, step: int, edges: Ints
) -> None:
    """Rule out each token that would complete a phrase, by reading the output backwards."""
    for last in range(len(edges)):
        if edges[last, 2] == COMPLETE:
            state, back = edges[last, 0], 1
            while state > COMPLETE and back < step:
                state = _state_before(edges, history[len(history) - back], state)
                back += 1
            if state == UNBEGUN:
                logits[edges[last, 1]], reasons[edges[last, 1]] = -np.inf, BANNED


@inlined
def _state_before(edges: Ints, token: int, state: int) -> int:
    before = -1
    for edge in range(len(edges)):
        if edges[edge, 1] == token and edges[edge, 2] == state:
            before = edges[edge, 0]
    return before
