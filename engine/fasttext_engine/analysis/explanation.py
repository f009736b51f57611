"""Why a text gets a label. It is exact: margin = baseline + Σ contribution.

Each head needs only the direction d for which the margin is baseline + d·h.
"""

import math
import reprlib
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np

from fasttext_engine.analysis.contributions import (
    NOT_FINITE,
    Feature,
    Features,
    contributions_along,
    spelled_words,
    traced,
    word_totals,
)
from fasttext_engine.analysis.notebook import tinted_html
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.line_trace import LineTrace
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.text.encoding import decode, encode

LIKELIEST = 5
WORDS_IN_REPR = 5


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    contribution: float  # its own row's and its subwords', and an equal part of each word n-gram's
    known: bool  # in the dictionary
    share: float


@dataclass(frozen=True, slots=True)
class LabelProbability:
    label: str
    probability: float


@dataclass(frozen=True, slots=True)
class Links:
    """Self-attention between the U words that have features. They attend within blocks of B."""

    words: Ints  # (U,) their places in the explanation's words
    matrix: Floats  # (U, B) row u attends to words[u // B * B :][:B]


@dataclass(frozen=True, slots=True, repr=False)
class Explanation:
    """The margin is ln p(label) - ln p(versus); under ova and ns, it is in logits."""

    label: str  # with its prefix
    probability: float
    versus: str | None
    versus_probability: float | None
    margin: float
    baseline: float
    features: Features
    words: tuple[Word, ...]  # the last is </s>
    likeliest: tuple[LabelProbability, ...]
    known_words: int  # out of len(words) - 1
    pooling: str
    attention: Links | None = field(compare=False)  # under self-attention

    @property
    def answer(self) -> str:
        """The label that wins, whichever is being explained."""
        return self.likeliest[0].label

    def _summary(self) -> str:
        summary = f"{self.label} ({self.probability:.1%})"
        if self.versus is not None:
            summary += f" versus {self.versus} ({self.versus_probability:.1%})"
        return f"{summary}, margin {self.margin:+.2f}"

    def __repr__(self) -> str:
        strongest = ", ".join(
            f"{reprlib.repr(self.words[places[0]].text)} {self.contribution_of(places):+.2f}"
            for places in self.distinct_words()[:WORDS_IN_REPR]
        )
        return f"<Explanation of {self._summary()}: {strongest}>"

    def _repr_html_(self) -> str:
        return tinted_html(self._summary(), [(word.text, word.contribution) for word in self.words])

    def distinct_words(self) -> list[tuple[int, ...]]:
        """Return the places of each distinct word, the strongest in all first."""
        places: dict[str, list[int]] = {}
        for at, word in enumerate(self.words[:-1]):
            places.setdefault(word.text, []).append(at)
        groups = [*map(tuple, places.values()), (len(self.words) - 1,)]
        return sorted(groups, key=lambda group: -abs(self.contribution_of(group)))

    def contribution_of(self, places: Iterable[int]) -> float:
        return sum(self.words[at].contribution for at in places)

    def features_of(self, places: Iterable[int]) -> list[Feature]:
        """Return the features that touch some words, with repeats added up; the strongest first."""
        found: dict[tuple[str, str], list[Feature]] = {}
        for each in self.features.touching(places):
            found.setdefault((each.text, each.kind), []).append(each)
        merged = (
            replace(same[0], contribution=sum(each.contribution for each in same))
            if len(same) > 1
            else same[0]
            for same in found.values()
        )
        return sorted(merged, key=lambda each: -abs(each.contribution))

    def letters(self, places: set[int]) -> dict[int, list[float]]:
        """Split some words' contributions among their characters, by the subwords that hold each.

        This is what there is to see in a text with no spaces.
        """
        parts: dict[int, list[float]] = {at: [0.0] * len(self.words[at].text) for at in places}
        starts = {at: _letter_starts(self.words[at].text) for at in places}
        for each in self.features.touching(places):
            if each.kind == "subword":
                at = each.first_word
                first = bisect_left(starts[at], each.offset)
                held = range(first, bisect_left(starts[at], each.offset + len(encode(each.text))))
                for letter in held:
                    parts[at][letter] += each.contribution / len(held)
        for at, shares in parts.items():
            rest = (self.words[at].contribution - sum(shares)) / len(shares)
            parts[at] = [share + rest for share in shares]
        return parts


def _letter_starts(word: str) -> list[int]:
    return list(accumulate((len(encode(letter)) for letter in word[:-1]), initial=1))


def explain(
    predictor: Predictor, text: str, label: str | None = None, versus: str | None = None
) -> Explanation:
    """Explain `label`, by default the winner, against `versus`, by default its strongest rival."""
    model, trace = predictor.model, traced(predictor, text)
    ranked = predictor.rank(trace.hidden[None], -1)
    order, chances = ranked.ids[0], ranked.probabilities[0]
    if order[0] < 0:
        raise InputError(NOT_FINITE)
    chosen, rival = _compared_labels(model, order[:2].tolist(), label, versus)
    direction, baseline = margin_direction(predictor, trace.hidden, chosen, rival)
    contributions = contributions_along(model, trace, direction)
    names = model.dictionary.labels
    chance = {each: float(chances[order == each].sum()) for each in (chosen, rival)}
    spelled = spelled_words(trace)
    words = _words(trace, spelled, contributions)
    likeliest = zip(order[:LIKELIEST].tolist(), chances[:LIKELIEST].tolist(), strict=True)
    return Explanation(
        label=names[chosen],
        probability=chance[chosen],
        versus=None if rival is None else names[rival],
        versus_probability=None if rival is None else chance[rival],
        margin=baseline + float(direction @ trace.hidden),
        baseline=baseline,
        features=Features(model, trace, spelled, contributions),
        words=words,
        likeliest=tuple(LabelProbability(names[each], p) for each, p in likeliest if each >= 0),
        known_words=sum(word.known for word in words[:-1]),
        pooling=model.settings.pooling,
        attention=_links(trace),
    )


def _links(trace: LineTrace) -> Links | None:
    if trace.links is None:
        return None
    words = trace.origins[trace.unit_ends - 1, 1]
    return Links(words, trace.links[:, : len(words)].copy())


def _compared_labels(
    model: FastTextModel, best_two: list[int], label: str | None, versus: str | None
) -> tuple[int, int | None]:
    chosen = best_two[0] if label is None else model.find_label(label)
    if versus is not None:
        if (rival := model.find_label(versus)) == chosen:
            raise InputError(f"{model.label_names[rival]} is already the label being explained.")
        return chosen, rival
    return chosen, rival_of(model, best_two, chosen)


def rival_of(model: FastTextModel, best_two: list[int], label: int) -> int | None:
    """Return the likeliest other label, unless the head judges each label alone."""
    if model.settings.loss in ("ova", "ns"):
        return None
    return next((other for other in best_two if other not in (label, -1)), None)


def margin_direction(
    predictor: Predictor, hidden: Floats, label: int, versus: int | None
) -> tuple[Floats, float]:
    """Return d and the baseline, in float64."""
    model, output = predictor.model, predictor.output[:, : len(hidden)]
    direction, baseline = np.zeros(len(hidden)), 0.0
    for each, sign in ((label, 1), (versus, -1)):
        if each is None:
            continue
        if model.settings.loss != "hs":
            direction += sign * output[each]
            continue
        for row, bit in model.tree.path(each):
            toward = output[row].astype(np.float64) * (2 * bit - 1)
            direction += sign * toward * secant_slope(float(toward @ hidden))
            baseline -= sign * math.log(2)
    return direction, baseline


def secant_slope(logit: float) -> float:
    """Return (ln σ(z) - ln σ(0)) / z, which shares a decision's gain among its features."""
    if abs(logit) < 1e-6:
        return 0.5
    return (math.log(2) - float(np.logaddexp(0, -logit))) / logit


def _words(trace: LineTrace, spelled: list[bytes], contributions: Floats) -> tuple[Word, ...]:
    totals, known = word_totals(trace, contributions), trace.tokens[:, 2] >= 0
    shares = np.bincount(trace.origins[:, 1], trace.shares, len(spelled))
    return tuple(map(Word, map(decode, spelled), totals.tolist(), known.tolist(), shares.tolist()))
