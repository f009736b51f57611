"""Everything that shapes a model or its training. Imports nothing heavy, for `--help`."""

from dataclasses import dataclass, fields, replace
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.runs.settings import check_settings, setting
from fasttext_engine.text.labels import PREFIX

LOSSES = ("softmax", "hs", "ns", "ova")
POOLINGS = ("mean", "weighted", "self-attention")
OPTIMIZERS = ("sgd", "scaled", "adagrad")
MODES = ("supervised", "skipgram", "cbow")
INT32_MAX = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Settings:
    """The defaults are those of fastText's `supervised`."""

    model: str = setting("supervised", "what to learn", MODES)
    loss: str = setting(
        "softmax", "the head, which turns a line's vector into probabilities", LOSSES
    )
    pooling: str = setting("mean", "how a line's vectors become one", POOLINGS)
    dim: int = setting(100, "width of the vectors", (1, 65_536))
    epoch: int = setting(5, "passes over the data", (0, INT32_MAX))
    lr: float = setting(0.1, "learning rate, which falls linearly to 0", (0, 1e30))
    word_ngrams: int = setting(1, "longest word n-gram", (0, 256))
    minn: int = setting(0, "shortest character n-gram", (0, 256))
    maxn: int = setting(0, "longest character n-gram; 0 for none", (0, 256))
    bucket: int = setting(2_000_000, "rows that n-grams are hashed into", (0, 100_000_000))
    min_count: int = setting(1, "fewest occurrences of a word", (0, INT32_MAX))
    min_count_label: int = setting(0, "fewest occurrences of a label", (0, INT32_MAX))
    neg: int = setting(5, "negatives drawn by the ns head", (0, 100_000))
    ws: int = setting(5, "widest context window of skipgram and cbow", (0, 10_000))
    t: float = setting(1e-4, "subsampling threshold of skipgram and cbow", (0, 1e30))
    lr_update_rate: int = setting(100, "stored only; the rate falls at every line", (0, INT32_MAX))
    label: str = setting(PREFIX, "prefix that marks a label")
    optimizer: str = setting(
        "sgd", "scaled weights the features; adagrad adapts each row's rate", OPTIMIZERS
    )
    damping: float = setting(0.0, "under adagrad, slows the learning of rare features", (0, 1e30))
    dropout: float = setting(0.0, "share of a line's features left out at each step", (0, 0.99))
    multi_label: str = setting(
        "draw",
        "under softmax, draw one of a line's labels, or make each beat the wrong ones",
        ("draw", "each"),
    )
    normalize: bool = setting(False, "apply NFKC and case folding, and split off punctuation")
    balance: bool = setting(False, "repeat the lines of rare labels")
    patience: int = setting(0, "stop after this many epochs with no held-out gain", (0, INT32_MAX))
    pretrained_vectors: str = setting("", "a .vec file to start the words from")
    thread: int = setting(0, "most threads to use; every core by default", (0, INT32_MAX))
    seed: int = setting(
        0, "with one thread, a seed always gives the same bytes", (-(2**31), 2**63 - 1)
    )
    rivals: int = setting(
        0, "under softmax, wrong labels drawn at each step; 0 for all", (0, 100_000)
    )
    teacher: str = setting("", "a sentence encoder for `train` to learn from")

    def __setstate__(self, state: list[Any]) -> None:
        """Pickles hold the values in order, so a new setting goes last and takes its default."""
        Settings.__init__(self, *state)

    def __post_init__(self) -> None:
        if self.loss == "one-vs-all":
            object.__setattr__(self, "loss", "ova")
        check_settings(self)
        if self.seed < 0:  # fastText reads it as unsigned, and NumPy takes no negative seed
            object.__setattr__(self, "seed", self.seed % 2**32)
        if self.has_ngrams and self.bucket == 0:
            raise InputError("N-grams need buckets: bucket must be at least 1.")
        if self.label.split() != [self.label] or "\0" in self.label:
            raise InputError(f"The label prefix must be text with no spaces, not {self.label!r}.")

    @classmethod
    def defaults(cls, model: str) -> "Settings":
        if model == "supervised":
            return cls()
        return cls(model=model, loss="ns", lr=0.05, min_count=5, minn=3, maxn=6)

    @property
    def supervised(self) -> bool:
        return self.model == "supervised"

    @property
    def has_ngrams(self) -> bool:
        return self.maxn > 0 or (self.supervised and self.word_ngrams > 1)

    @property
    def is_stock(self) -> bool:
        """Whether fastText itself would predict correctly with a model of these settings."""
        return self.pooling == "mean" and not self.normalize

    @property
    def ties_spellings(self) -> bool:
        """Whether `Broken,` learns through `broken` and `,`. Normalising does that by itself."""
        return self.optimizer == "scaled" and self.is_stock

    def with_changes(self, **changes: Any) -> "Settings":
        """Apply a user's choices, with the checks that only a new run needs."""
        settings = replace(self, **changes)
        if settings.minn > settings.maxn > 0:
            raise InputError(f"minn ({settings.minn}) is larger than maxn ({settings.maxn}).")
        if not settings.supervised:
            if settings.ws < 1:
                raise InputError("ws must be at least 1.")
            for name in ("pooling", "optimizer", "dropout", "balance", "patience"):
                if getattr(settings, name) != FIELDS[name].default:
                    raise InputError(f"{name} applies to classifiers, not to {settings.model}.")
        return settings


FIELDS = {each.name: each for each in fields(Settings)}
