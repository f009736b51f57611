"""Why a text gets a label. It is exact: margin = baseline + Σ contribution.

Every pooling is h = Σ share·x, so each head needs only the direction d for which the margin is
baseline + d·h. Feature j then contributes share_j d·x_j.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import Model
from fasttext_engine.fasttext.predictor import Predictor, Trace
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.features import SUBWORD, WORD, WORD_NGRAM
from fasttext_engine.text.tokens import EOS

KINDS = {WORD: "word", SUBWORD: "subword", WORD_NGRAM: "word n-gram"}
ROWS_AT_ONCE = 1 << 13
LIKELIEST = 5
MOST_CHARACTERS = 2_000_000


@dataclass(frozen=True, slots=True)
class Feature:
    text: str
    kind: str  # "word", "subword", "word n-gram", or "bias" for </s>
    row: int  # as fastText numbers it
    contribution: float
    share: float  # of the hidden vector
    first_word: int  # it covers words[first_word : first_word + n_words]
    n_words: int
    offset: int  # of a subword, in bytes from the start of "<word>"


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    contribution: float  # its own row's and its subwords', and an equal part of each word n-gram's
    known: bool  # in the dictionary
    share: float


@dataclass(frozen=True, slots=True)
class Candidate:
    label: str
    probability: float


@dataclass(frozen=True, slots=True)
class Links:
    """Self-attention between the U words that have features. They attend within blocks of B."""

    words: Ints  # (U,) their places in the explanation's words
    matrix: Floats  # (U, B) row u attends to words[u // B * B :][:B]


@dataclass(frozen=True, slots=True)
class Explanation:
    """The margin is ln p(label) - ln p(versus); under ova and ns, it is in logits."""

    label: str  # with its prefix
    probability: float
    versus: str | None
    versus_probability: float | None
    margin: float
    baseline: float
    features: tuple[Feature, ...]  # in fastText's order
    words: tuple[Word, ...]  # the last is </s>
    likeliest: tuple[Candidate, ...]
    known_words: int  # out of len(words) - 1
    pooling: str
    attention: Links | None = field(compare=False)  # under self-attention

    @property
    def answer(self) -> str:
        """The label that wins, whichever is being explained."""
        return self.likeliest[0].label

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
        wanted, found = set(places), dict[tuple[str, str], list[Feature]]()
        for each in self.features:
            first = each.first_word
            if first in wanted or not wanted.isdisjoint(range(first + 1, first + each.n_words)):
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
        for each in self.features:
            if each.kind == "subword" and (at := each.first_word) in parts:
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
    model = predictor.model
    model.require_classifier()
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A text to explain may have at most {MOST_CHARACTERS:,} characters.")
    trace = predictor.trace(text)
    if len(trace.rows) == 0:
        raise InputError("The model knows nothing in this text, so it gives no label.")
    ranked = predictor.rank(trace.hidden[None], -1)
    order, chances = ranked.ids[0], ranked.probabilities[0]
    if order[0] < 0 or not np.isfinite(trace.hidden).all():
        raise InputError("The model's weights are not all finite numbers.")
    chosen, rival = _contestants(model, order[:2].tolist(), label, versus)
    direction, baseline = margin_direction(predictor, trace.hidden, chosen, rival)
    contributions = trace.shares * _pulls(model, trace, direction)
    names = model.dictionary.labels
    chance = {each: float(chances[order == each].sum()) for each in (chosen, rival)}
    spelled = [trace.text[start:stop] for start, stop, _ in trace.tokens.tolist()]
    spelled[-1] = EOS.encode()
    words = _words(trace, spelled, contributions)
    likeliest = zip(order[:LIKELIEST].tolist(), chances[:LIKELIEST].tolist(), strict=True)
    return Explanation(
        label=names[chosen],
        probability=chance[chosen],
        versus=None if rival is None else names[rival],
        versus_probability=None if rival is None else chance[rival],
        margin=baseline + float(direction @ trace.hidden),
        baseline=baseline,
        features=_features(model, trace, spelled, contributions),
        words=words,
        likeliest=tuple(Candidate(names[each], p) for each, p in likeliest if each >= 0),
        known_words=sum(word.known for word in words[:-1]),
        pooling=model.settings.pooling,
        attention=_links(trace),
    )


def _links(trace: Trace) -> Links | None:
    if trace.links is None:
        return None
    words = trace.origins[trace.unit_ends - 1, 1]
    return Links(words, trace.links[:, : len(words)].copy())


def _contestants(
    model: Model, best_two: list[int], label: str | None, versus: str | None
) -> tuple[int, int | None]:
    chosen = best_two[0] if label is None else model.find_label(label)
    if versus is not None:
        if (rival := model.find_label(versus)) == chosen:
            raise InputError(f"{model.label_names[rival]} is already the label being explained.")
        return chosen, rival
    if model.settings.loss in ("ova", "ns"):
        return chosen, None
    return chosen, next((other for other in best_two if other not in (chosen, -1)), None)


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


def _pulls(model: Model, trace: Trace, direction: Floats) -> Floats:
    chunks = (trace.rows[at : at + ROWS_AT_ONCE] for at in range(0, len(trace.rows), ROWS_AT_ONCE))
    return np.concatenate([np.einsum("fd,d", model.vectors(rows), direction) for rows in chunks])


def word_totals(trace: Trace, values: Floats) -> Floats:
    """Roll a value of each feature up into the words; a word n-gram's is split among its words."""
    kinds, firsts, starts, stops, _ = trace.origins.T
    sizes = np.where(kinds == WORD_NGRAM, stops - starts, 1)
    totals = np.zeros(len(trace.tokens))
    for offset in range(sizes.max(initial=0)):
        covers = sizes > offset
        totals += np.bincount(firsts[covers] + offset, (values / sizes)[covers], len(totals))
    return totals


def _words(trace: Trace, spelled: list[bytes], contributions: Floats) -> tuple[Word, ...]:
    totals, known = word_totals(trace, contributions), trace.tokens[:, 2] >= 0
    shares = np.bincount(trace.origins[:, 1], trace.shares, len(spelled))
    return tuple(map(Word, map(decode, spelled), totals.tolist(), known.tolist(), shares.tolist()))


def _features(
    model: Model, trace: Trace, spelled: list[bytes], contributions: Floats
) -> tuple[Feature, ...]:
    file_rows = model.file_rows(trace.rows, trace.origins[:, 4])
    columns = (*trace.origins.T[:4], file_rows, contributions, trace.shares)
    features = []
    for chunk in np.array_split(
        np.argsort(columns[0] == WORD_NGRAM, kind="stable"), len(file_rows) // ROWS_AT_ONCE + 1
    ):
        for kind, token, start, stop, row, contribution, share in zip(
            *(column[chunk].tolist() for column in columns), strict=True
        ):
            if kind == SUBWORD:
                text, size = (b"<%b>" % spelled[token])[start:stop], 1
            else:
                text, size = b" ".join(spelled[start:stop]), stop - start
            name = "bias" if kind == WORD and token == len(spelled) - 1 else KINDS[kind]
            place = token, size, start * (kind == SUBWORD)
            features.append(Feature(decode(text), name, row, contribution, share, *place))
    return tuple(features)
