"""Choosing words or characters as each side's tokens. Where counts cannot tell, both are tried."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.search.metrics import References
from fasttext_engine.seq2seq.corpus import PairCorpus
from fasttext_engine.seq2seq.learner import Learner
from fasttext_engine.seq2seq.model import Pair
from fasttext_engine.seq2seq.options import Options
from fasttext_engine.seq2seq.recipe import make_plan, new_model
from fasttext_engine.seq2seq.tokens import split

Units = tuple[str, str]  # the source's and the target's
OTHER_UNIT = {"word": "char", "char": "word"}
SHORT_TEXT = 60  # characters on average; longer texts are too slow to learn letter by letter
RARE = 5  # a word that is seen fewer times is hardly learned
TRIAL_UPDATES, TRIAL_BATCH, TRIAL_WARM_UP = 120, 32, 10
TRIAL_SOURCES = 200
CLEAR_LEAD = 5  # points of chrF; a brief trial says little about a smaller one


def choose_units(
    pairs: Sequence[Pair], held_out: Sequence[Pair], options: Options
) -> tuple[Units, str]:
    """Return the units, and the result of the trial if that changed them."""
    if options.tokens:
        return (options.tokens, options.tokens), ""
    sources, targets = ([pair[side][:1000] for pair in pairs] for side in (0, 1))
    guess = _likelier_unit(sources), _likelier_unit(targets)
    other = (
        OTHER_UNIT[guess[0]] if _is_in_doubt(sources) else guess[0],
        OTHER_UNIT[guess[1]] if _is_in_doubt(targets) else guess[1],
    )
    if other == guess or not held_out:
        return guess, ""
    first, second = map_in_order(
        lambda units: _trial(pairs, held_out, units), (guess, other), options.threads or 0
    )
    if second < first + CLEAR_LEAD:
        return guess, ""
    return other, (
        f"In a brief trial, {other[0]}s to {other[1]}s scored chrF {second:.0f} on held-out pairs,"
        f" and {guess[0]}s to {guess[1]}s {first:.0f}."
    )


def _word_counts(texts: Sequence[str]) -> Counter[str]:
    return Counter(token for text in texts for token in split(text, "word"))


def _share_under(counts: Counter[str], times: int) -> float:
    """Return the share of the text that is in words seen fewer than so many times."""
    return sum(count for count in counts.values() if count < times) / max(counts.total(), 1)


def _is_short(texts: Sequence[str]) -> bool:
    return sum(map(len, texts)) < SHORT_TEXT * len(texts)


def _likelier_unit(texts: Sequence[str]) -> str:
    """Choose characters where whole words would seldom be seen twice."""
    texts = texts[:: len(texts) // 5000 + 1]
    counts = _word_counts(texts)
    unseen = _share_under(counts, 2)
    if sum(len(text.split()) for text in texts) < 1.5 * len(texts):  # spellings, dates, Chinese
        return "char" if unseen > 0.02 or len(counts) > 200 else "word"
    return "char" if _is_short(texts) and unseen > 0.3 and len(texts) >= 200 else "word"


def _is_in_doubt(texts: Sequence[str]) -> bool:
    """Whether words are often rare, though not so rare that they are hopeless."""
    if not _is_short(texts):
        return False
    counts = _word_counts(texts[:: len(texts) // 20_000 + 1])
    return _share_under(counts, RARE) > 0.2 and _share_under(counts, 2) < 0.5


def _trial(pairs: Sequence[Pair], held_out: Sequence[Pair], units: Units) -> float:
    """Train a small model briefly, and return the chrF of its greedy outputs."""
    options = Options(dim=32, hidden=64, layers=1, batch=TRIAL_BATCH, lr=0.01, threads=1)
    corpus = PairCorpus(pairs[:: len(pairs) // 20_000 + 1], *units)
    model = new_model(corpus, units, options)
    corpus.sources.renumber(model.source_vocabulary)
    corpus.targets.renumber(model.target_vocabulary)
    plan = make_plan(model, corpus, options)
    learner, rng = Learner(model, corpus, plan), np.random.default_rng(0)
    batches = itertools.chain.from_iterable(
        corpus.batches(plan.batch, rng) for _ in itertools.count()
    )
    for update, batch in enumerate(itertools.islice(batches, TRIAL_UPDATES)):
        warm_up = min(1, (update + 1) / TRIAL_WARM_UP)
        learner.update(batch, plan.lr * warm_up * (1 - update / TRIAL_UPDATES))
    checked = held_out[:TRIAL_SOURCES]
    outputs = model.generate([source for source, _ in checked], threads=1, width=1)
    return References([[target] for _, target in checked]).chrf(outputs)
