"""Search errors: outputs that the model scores higher than the search's winner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.search.beam import NOTHING, Hypothesis, Search
from fasttext_engine.search.generation import BATCH_CHARACTERS, generate
from fasttext_engine.search.metrics import References, is_exact
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import MAX_WIDTH, Settings

ROUNDING = 1e-4  # two batches may round one output's score differently by this much
LEAST_CHANGE = 1.0  # of a sentence's chrF; less is called no change


class Effect(StrEnum):
    """What mending a search error would do to the output."""

    BETTER = "better"
    WORSE = "worse"
    SAME = "same"


@dataclass(frozen=True, slots=True)
class Rival:
    """The highest-scoring output that is known to beat the winner."""

    output: Hypothesis
    width: int | None  # of the beam that found it; None if only a reference supplies it
    effect: Effect | None = None  # None with no reference to judge by
    chrf_change: float | None = None

    def judged(self, winner: Hypothesis, references: References, number: int) -> "Rival":
        """Add whether it is nearer than the winner to the references of source `number`."""
        texts = winner.text, self.output.text
        before, after = (references.sentence_chrf(number, text) for text in texts)
        was_right, is_right = (is_exact(text, references.answers[number]) for text in texts)
        if was_right != is_right:
            effect = Effect.BETTER if is_right else Effect.WORSE
        elif abs(after - before) < LEAST_CHANGE:
            effect = Effect.SAME
        else:
            effect = Effect.BETTER if after > before else Effect.WORSE
        return replace(self, effect=effect, chrf_change=after - before)


def beats(output: Hypothesis, other: Hypothesis) -> bool:
    """Another spelling in tokens of the same text is no rival."""
    differs = output.text != other.text or not other.tokens
    return differs and output.score > other.score + ROUNDING


def wide_width(scorer: Scorer, settings: Settings) -> int:
    return min(max(scorer.wide_beam, 2 * settings.width), MAX_WIDTH)


def wide_winners(
    scorer: Scorer,
    sources: Sequence[str],
    settings: Settings,
    threads: int | None = None,
    monitor: Monitor | None = None,
) -> list[Hypothesis]:
    """Return what a much wider beam finds, scored as `settings` score it."""
    wide = replace(settings, width=wide_width(scorer, settings))
    found = generate(scorer, sources, wide, threads, monitor)
    if scorer.normalised and settings.width == 1:
        # transformers' processors act on logits in a greedy search, so its scores differ.
        return force_outputs(scorer, sources, [each.tokens for each in found], settings, monitor)
    return found


def force_outputs(
    scorer: Scorer,
    sources: Sequence[str],
    outputs: Sequence[Sequence[int]],
    settings: Settings,
    monitor: Monitor | None = None,
) -> list[Hypothesis]:
    """Score each source's tokens by forced decoding. What the search cannot write is `NOTHING`."""
    forced = [NOTHING] * len(sources)
    order = [number for number, tokens in enumerate(outputs) if tokens]
    order.sort(key=lambda number: -len(sources[number]))
    while order:
        size = max(1, min(scorer.batch_rows, BATCH_CHARACTERS // len(sources[order[0]])))
        batch, order = order[:size], order[size:]
        texts, guides = [sources[at] for at in batch], [outputs[at] for at in batch]
        # Each source has one row at any width, but a greedy search may score differently.
        narrow = replace(settings, width=min(settings.width, 2))
        winners = Search(scorer, texts, narrow, guides=guides).run(monitor).winners()
        for number, winner in zip(batch, winners, strict=True):
            tokens = tuple(outputs[number])
            # An output as long as the limit ends without its end token.
            unended = tokens[:-1] if tokens[-1] in scorer.end_tokens else tokens
            if winner.tokens in (tokens, unended):
                forced[number] = winner
    return forced


def force_texts(
    scorer: Scorer,
    pairs: Sequence[tuple[str, str]],
    settings: Settings,
    monitor: Monitor | None = None,
) -> list[Hypothesis]:
    """Score each source's text, with its best end token, and stand-ins for its unknown words."""
    wanted = [
        (number, tokens) for number, pair in enumerate(pairs) for tokens in _endings(scorer, *pair)
    ]
    sources = [pairs[number][0] for number, _ in wanted]
    forced = force_outputs(scorer, sources, [tokens for _, tokens in wanted], settings, monitor)
    best = [NOTHING] * len(pairs)
    for (number, _), output in zip(wanted, forced, strict=True):
        if output.score > best[number].score:
            best[number] = output
    return best


def _endings(scorer: Scorer, source: str, text: str) -> list[list[int]]:
    """Return a text's tokens with each end token, or nothing if the model cannot write it."""
    tokens = []
    for word in scorer.split(text, source):
        if (token := scorer.token_ids.get(word, scorer.stand_in())) is None:
            return []
        tokens.append(token)
    return [[*tokens, end] for end in scorer.end_tokens] or [tokens]


def best_rival(
    winner: Hypothesis, wide: Hypothesis, width: int, forced: Sequence[Hypothesis]
) -> Rival | None:
    """Choose among the winner at `width` and the forced references."""
    best = Rival(wide, width) if beats(wide, winner) else None
    for output in forced:
        if beats(output, winner) and (best is None or beats(output, best.output)):
            best = Rival(output, None)
    return best
