"""The automatic recipe: a classifier's settings, chosen from the statistics of its data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fasttext_engine.errors import counted
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.workflows.profile import Profile

BASE = Settings(optimizer="scaled", word_ngrams=2, multi_label="each")
LONG_LINE = 100  # words
HUGE_FILE = 20_000_000  # words
LARGE_VOCABULARY = 50_000
MOST_COLUMNS = 200  # up to this many labels, each has a column of its own
MANY_LABELS = 2_000
MOST_SOFTMAX_LABELS = 100_000
USUAL_EPOCHS = 12
USUAL_LINES = 20_000  # the most that get the usual epochs
MANY_WORDS, EPOCHS_OF_MANY_WORDS = 1_000_000, 8  # the fewest epochs that reach TOTAL_RATE
MOST_WORDS_READ = 200_000_000  # in all epochs together
# Under the scaled optimizer, what regularises a model is the sum of the rates of a line's steps.
TOTAL_RATE = 15.0
TAUGHT_TOTAL_RATE, TAUGHT_EPOCHS = 3.0, 6  # a teacher's labels are noisy
HIGHEST_RATE = 4.0
BUCKET_FACTOR = 2_200

Choice = tuple[dict[str, Any], str]  # settings, and the reason for them


@dataclass(frozen=True, slots=True)
class Decision:
    what: str  # "bigrams, chars 2-5"
    why: str  # "the lines are short"


@dataclass(frozen=True, slots=True)
class Recipe:
    settings: Settings
    decisions: tuple[Decision, ...]  # empty unless the recipe is automatic

    @property
    def summary(self) -> str:
        settings = self.settings
        epochs = counted(settings.epoch, "epoch")
        return f"{describe_features(settings)}, dim {settings.dim}, {epochs}"


def describe_features(settings: Settings) -> str:
    if settings.word_ngrams > 2:
        words = f"word {settings.word_ngrams}-grams"
    else:
        words = "bigrams" if settings.word_ngrams == 2 else "words"
    return f"{words}, chars {max(settings.minn, 1)}-{settings.maxn}" if settings.maxn else words


def _describe_head(settings: Settings) -> str:
    if settings.loss == "softmax" and settings.rivals > 0:
        return f"softmax head against {settings.rivals:,} drawn labels"
    return f"{settings.loss} head"


def _describe_size(settings: Settings) -> str:
    buckets = settings.bucket if settings.has_ngrams else 0
    return f"dim {settings.dim}, {buckets:,} buckets"


def _describe_steps(settings: Settings) -> str:
    return f"{settings.optimizer} optimizer, dropout {settings.dropout:g}"


def choose_recipe(profile: Profile, changes: Mapping[str, Any], resumed: bool = False) -> Recipe:
    """Choose every setting that `changes` does not give."""
    given = "from the old model, or as you asked" if resumed else "as you asked"
    fixed = _consistent(changes)
    settings, decisions = BASE.with_changes(**fixed), []
    for decide, describe in (
        (_features, describe_features),
        (_head, _describe_head),
        (_size, _describe_size),
        (_epochs, lambda s: counted(s.epoch, "epoch")),
        (_steps, _describe_steps),
    ):
        chosen, why = decide(profile, settings, fixed)
        free = {name: value for name, value in chosen.items() if name not in fixed}
        settings = replace(settings, **free)
        is_as_chosen = all(getattr(settings, name) == value for name, value in chosen.items())
        decisions.append(Decision(describe(settings), why if is_as_chosen else given))
    return Recipe(settings.with_changes(), tuple(decisions))


def _consistent(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Add what a user's choices imply, so that the recipe does not work against them."""
    implied: dict[str, Any] = {}
    if "maxn" in changes:
        implied["minn"] = min(2, changes["maxn"])
    if changes.get("minn"):
        implied["maxn"] = max(5, changes["minn"])
    if "rivals" in changes:
        implied["loss"] = "softmax"
    if changes.get("bucket") == 0:
        implied |= {"word_ngrams": 1, "minn": 0, "maxn": 0}
    if changes.get("pooling") == "weighted":  # spellings cannot be tied, but it is a .ftx anyway
        implied["normalize"] = True
    # These need vectors that mean something, and not one score for each label.
    needs_vectors = changes.get("pooling") == "self-attention" or changes.get("pretrained_vectors")
    if needs_vectors or changes.get("damping"):
        implied["optimizer"] = "adagrad"
    return implied | dict(changes)


def _features(profile: Profile, settings: Settings, fixed: Mapping[str, Any]) -> Choice:
    has_many_words = profile.is_unspaced or profile.distinct_words > LARGE_VOCABULARY
    chosen = {"min_count": 2} if has_many_words else {}
    if profile.is_unspaced:
        return chosen | {"word_ngrams": 1, "minn": 1, "maxn": 3}, "the text has few spaces"
    if profile.words > HUGE_FILE or profile.words_a_line > LONG_LINE:
        chosen |= {"minn": 0, "maxn": 0}
        if profile.labels > MANY_LABELS:
            return chosen | {"word_ngrams": 1}, "wide rows leave no room for n-grams"
        if profile.words_a_line > LONG_LINE:
            return chosen, "long lines need no character n-grams"
        return chosen, "so much text needs no character n-grams"
    if profile.mixes_scripts:
        return chosen | {"word_ngrams": 1, "minn": 1, "maxn": 4}, "the text has several scripts"
    if profile.ideographic > 0.5:
        return chosen | {"minn": 1, "maxn": 4}, "the lines are short, and so are the words"
    return chosen | {"minn": 2, "maxn": 5}, "the lines are short"


def _head(profile: Profile, settings: Settings, fixed: Mapping[str, Any]) -> Choice:
    labels = counted(profile.labels, "label")
    if profile.labels > MOST_SOFTMAX_LABELS:
        return {"loss": "hs", "rivals": 512}, f"softmax would be slow to predict with {labels}"
    if profile.labels > MANY_LABELS:
        return {"loss": "softmax", "rivals": 512}, f"scoring all {labels} would be slow"
    return {"loss": "softmax"}, f"the most accurate, and affordable for {labels}"


def _size(profile: Profile, settings: Settings, fixed: Mapping[str, Any]) -> Choice:
    if settings.optimizer != "scaled":
        dim, why = 64, "enough for most data"
    elif profile.labels <= MOST_COLUMNS:
        dim, why = profile.labels, "one column for each label"
    else:
        dim, why = 128 if profile.labels <= MANY_LABELS else 256, "the labels share the columns"
    lengths = max(settings.maxn - max(settings.minn, 1) + 1, 0)
    subwords = profile.distinct_words * profile.characters_a_word * lengths
    ngrams = (subwords + profile.words * max(settings.word_ngrams - 1, 0)) / 3  # distinct, roughly
    # Collisions cost in proportion to ngrams / bucket, and the file to bucket × dim.
    width = fixed.get("dim", dim)
    bucket = min(BUCKET_FACTOR * math.sqrt(ngrams / width), 20 * ngrams, 600_000 * width, 2_000_000)
    return {"dim": dim, "bucket": max(int(float(f"{bucket:.2g}")), 10_000)}, why


def _epochs(profile: Profile, settings: Settings, fixed: Mapping[str, Any]) -> Choice:
    epochs = USUAL_EPOCHS * min(math.sqrt(USUAL_LINES / profile.lines), 1)
    if profile.words > MANY_WORDS:
        epochs = min(epochs, EPOCHS_OF_MANY_WORDS)
    if profile.is_mostly_taught:
        epochs = TAUGHT_EPOCHS
    if profile.labels > MANY_LABELS:  # most labels have few lines, however large the file
        epochs = USUAL_EPOCHS
    if settings.optimizer != "scaled":
        epochs = min(max(epochs * 5 / 3, 40_000 / profile.lines), 100)
    epochs = min(epochs, MOST_WORDS_READ / profile.words)
    return {"epoch": max(round(epochs), 3)}, f"enough for {profile.lines:,} lines"


def _steps(profile: Profile, settings: Settings, fixed: Mapping[str, Any]) -> Choice:
    if settings.optimizer == "scaled":
        dropout = 0.5 if profile.words_a_line > LONG_LINE else 0.1
        total = TAUGHT_TOTAL_RATE if profile.is_mostly_taught else TOTAL_RATE
        chosen = {"lr": rate_for(total, settings), "dropout": dropout}
        return chosen, "features count by how much they tell of the label"
    if settings.optimizer == "sgd":
        return {"lr": 0.5}, "plain SGD needs a high rate"
    if settings.loss in ("ova", "ns"):
        return {"lr": 1.0, "dropout": 0.5}, "with no bias term, these heads need a high rate"
    return {"lr": 0.4, "dropout": 0.8}, "rare features learn fast, and none is relied on"


def rate_for(total: float, settings: Settings) -> float:
    """Return the first rate of a run whose rates, falling to 0, add up to `total` for each line."""
    return float(f"{min(2 * total / max(settings.epoch, 1), HIGHEST_RATE):.2g}")
