"""The automatic recipe: a classifier's settings, chosen from the statistics of its data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fasttext_engine.errors import counted
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.workflows.profile import Profile

BASE = Settings(dim=64, optimizer="adagrad", lr=0.4, word_ngrams=2, multi_label="each")
LONG_LINE = 100  # words
PLENTY = 500  # lines to a label
MANY_LINES = 15_000
MOST_WORDS_READ = 200_000_000  # in all epochs together
HUGE_FILE = 20_000_000  # words
MANY_LABELS = 500
MOST_SOFTMAX_LABELS = 100_000


@dataclass(frozen=True, slots=True)
class Decision:
    what: str  # "bigrams, chars 2-5"
    why: str  # "short lines"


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
    words = {0: "words", 1: "words", 2: "bigrams"}.get(
        settings.word_ngrams, f"word {settings.word_ngrams}-grams"
    )
    return words + (f", chars {max(settings.minn, 1)}-{settings.maxn}" if settings.maxn else "")


def _describe_head(settings: Settings) -> str:
    if settings.loss == "softmax" and settings.rivals > 0:
        return f"softmax head against {settings.rivals:,} drawn labels"
    return f"{settings.loss} head"


def choose_recipe(profile: Profile, changes: Mapping[str, Any], resumed: bool = False) -> Recipe:
    """Choose every setting that `changes` does not give."""
    given = "from the old model, or as you asked" if resumed else "as you asked"
    settings, decisions = BASE.with_changes(**_consistent(changes)), []
    for decide, describe in (
        (_features, describe_features),
        (_buckets, lambda s: f"{s.bucket if s.has_ngrams else 0:,} buckets"),
        (_epochs, lambda s: counted(s.epoch, "epoch")),
        (_head, _describe_head),
        (_steps, lambda s: f"{s.optimizer} at rate {s.lr:g}, dropout {s.dropout:g}"),
    ):
        chosen, why = decide(profile, settings)
        free = {name: value for name, value in chosen.items() if name not in _consistent(changes)}
        settings = replace(settings, **free)
        decisions.append(Decision(describe(settings), why if free == chosen else given))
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
    return implied | dict(changes)


def _features(profile: Profile, settings: Settings) -> tuple[dict[str, Any], str]:
    if profile.is_unspaced:
        return {"word_ngrams": 1, "minn": 1, "maxn": 3}, "the text has few spaces"
    if profile.words > HUGE_FILE:
        return {"minn": 0, "maxn": 0, "min_count": 2}, "a huge file has words enough"
    if profile.words_a_line > LONG_LINE:
        word_ngrams = (
            2 if profile.lines >= MANY_LINES else 1
        )  # a few lines would be learned by heart
        return {"word_ngrams": word_ngrams, "minn": 0, "maxn": 0}, "long lines have words enough"
    if profile.mixes_scripts:
        return {"word_ngrams": 1, "minn": 1, "maxn": 4}, "several scripts and many rare words"
    return {"minn": 2, "maxn": 5}, "short lines"


def _buckets(profile: Profile, settings: Settings) -> tuple[dict[str, Any], str]:
    lengths = max(settings.maxn - max(settings.minn, 1) + 1, 0)
    subwords = profile.distinct_words * profile.characters_a_word * lengths
    ngrams = subwords + profile.words * max(settings.word_ngrams - 1, 0)  # repeats included
    bucket = min(2 * ngrams, max(300_000, ngrams / 3), 2_000_000)
    return {"bucket": max(int(float(f"{bucket:.2g}")), 10_000)}, "sized to the vocabulary"


def _has_plenty(profile: Profile) -> bool:
    """With many lines to a label, what remains to be learned from rare features is mostly noise."""
    has_rare_cues = profile.mixes_scripts or profile.words_a_line > LONG_LINE
    return profile.lines >= max(PLENTY * profile.labels, MANY_LINES) and not has_rare_cues


def _epochs(profile: Profile, settings: Settings) -> tuple[dict[str, Any], str]:
    usual = 3_000 if _has_plenty(profile) else 50_000  # the most lines that get 20 epochs
    epochs = min(20 * (usual / profile.lines) ** 0.5, max(20, 40_000 / profile.lines), 100)
    epochs = min(epochs, MOST_WORDS_READ / profile.words)
    why = f"{profile.lines:,} lines; it stops sooner if it overfits"
    return {"epoch": max(round(epochs), 3)}, why


def _head(profile: Profile, settings: Settings) -> tuple[dict[str, Any], str]:
    labels = counted(profile.labels, "label")
    rivals = 256 if profile.labels < 10 * MANY_LABELS else 512  # if softmax is asked for, too
    if profile.labels > MOST_SOFTMAX_LABELS:
        return {"loss": "hs", "rivals": rivals}, f"softmax would be slow to predict with {labels}"
    if profile.labels > MANY_LABELS:
        return {"loss": "softmax", "rivals": rivals}, f"as accurate as all {labels}, and quicker"
    return {"loss": "softmax"}, f"the most accurate, and affordable for {labels}"


def _steps(profile: Profile, settings: Settings) -> tuple[dict[str, Any], str]:
    if settings.optimizer == "sgd":
        return {"lr": 0.5}, "plain SGD needs a high rate"
    if _has_plenty(profile):
        return {
            "dropout": 0.3,
            "damping": 3.0,
        }, "many lines to a label: rare features count less"
    if settings.loss in ("ova", "ns"):
        return {"lr": 1.0, "dropout": 0.5}, "with no bias term, these heads need a high rate"
    dropout = 0.8 if settings.maxn > 0 or profile.words_a_line > LONG_LINE else 0.5
    return {"dropout": dropout}, "rare features learn fast, and none is relied on"
