"""Everything that shapes a model or its training. Imports nothing heavy, for `--help`."""

from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.text.labels import PREFIX

LOSSES = ("softmax", "hs", "ns", "ova")
POOLINGS = ("mean", "weighted", "self-attention")
MODES = ("supervised", "skipgram", "cbow")
INT32_MAX = 2**31 - 1


def _setting(default: Any, about: str, allowed: tuple[Any, ...] = ()) -> Any:
    """`allowed` is the choices of a string, or the lowest and highest value of a number."""
    return field(default=default, metadata={"about": about, "allowed": allowed})


@dataclass(frozen=True, slots=True)
class Settings:
    """The defaults are those of fastText's `supervised`."""

    model: str = _setting("supervised", "what to learn", MODES)
    loss: str = _setting("softmax", "the head", LOSSES)
    pooling: str = _setting("mean", "how a line's vectors become one", POOLINGS)
    dim: int = _setting(100, "width of the vectors", (1, 65_536))
    epoch: int = _setting(5, "passes over the data", (0, INT32_MAX))
    lr: float = _setting(0.1, "learning rate, which falls linearly to 0", (0, 1e30))
    word_ngrams: int = _setting(1, "longest word n-gram", (0, 256))
    minn: int = _setting(0, "shortest character n-gram", (0, 256))
    maxn: int = _setting(0, "longest character n-gram; 0 for none", (0, 256))
    bucket: int = _setting(2_000_000, "rows that n-grams are hashed into", (0, 100_000_000))
    min_count: int = _setting(1, "fewest occurrences of a word", (0, INT32_MAX))
    min_count_label: int = _setting(0, "fewest occurrences of a label", (0, INT32_MAX))
    neg: int = _setting(5, "negatives drawn by the ns head", (0, 100_000))
    ws: int = _setting(5, "widest context window of skipgram and cbow", (0, 10_000))
    t: float = _setting(1e-4, "subsampling threshold of skipgram and cbow", (0, 1e30))
    lr_update_rate: int = _setting(100, "stored only; the rate falls at every line", (0, INT32_MAX))
    label: str = _setting(PREFIX, "prefix that marks a label")
    optimizer: str = _setting("sgd", "adagrad adapts each row's rate", ("sgd", "adagrad"))
    damping: float = _setting(0.0, "under adagrad, slows the learning of rare features", (0, 1e30))
    dropout: float = _setting(0.0, "share of a line's features left out at each step", (0, 0.99))
    multi_label: str = _setting(
        "draw",
        "under softmax, draw one of a line's labels, or make each beat the wrong ones",
        ("draw", "each"),
    )
    normalize: bool = _setting(False, "apply NFKC and case folding, and split off punctuation")
    balance: bool = _setting(False, "repeat the lines of rare labels")
    patience: int = _setting(0, "stop after this many epochs with no held-out gain", (0, INT32_MAX))
    pretrained_vectors: str = _setting("", "a .vec file to start the words from")
    thread: int = _setting(0, "most threads to use; every core by default", (0, INT32_MAX))
    seed: int = _setting(0, "with one thread, the same seed gives the same bytes", (0, 2**63 - 1))
    rivals: int = _setting(
        0, "under softmax, wrong labels drawn at each step; 0 for all", (0, 100_000)
    )

    def __setstate__(self, state: list[Any]) -> None:
        """Pickles hold the values in order, so a new setting goes last and takes its default."""
        Settings.__init__(self, *state)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = _checked(setting.name, getattr(self, setting.name))
            object.__setattr__(self, setting.name, value)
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

    def with_changes(self, **changes: Any) -> "Settings":
        """Apply a user's choices, with the checks that only a new run needs."""
        if changes.get("thread") == 0:
            raise InputError("thread must be at least 1.")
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


FIELDS = {setting.name: setting for setting in fields(Settings)}


def _checked(name: str, value: Any) -> Any:
    kind: Any
    kind, allowed = type(FIELDS[name].default), FIELDS[name].metadata["allowed"]
    if kind is str:
        value = "ova" if (name, value) == ("loss", "one-vs-all") else value
        if not isinstance(value, str) or (allowed and value not in allowed):
            wanted = f"one of {', '.join(allowed)}" if allowed else "text"
            raise InputError(f"{name} must be {wanted}, not {value!r}.")
        return value
    if kind is bool:
        return bool(value)
    number = isinstance(value, Integral if kind is int else Real)
    if not number or not allowed[0] <= value <= allowed[1]:
        wanted = "a whole number" if kind is int else "a number"
        raise InputError(
            f"{name} must be {wanted} from {allowed[0]} to {allowed[1]:,}, not {value!r}."
        )
    return kind(value)
