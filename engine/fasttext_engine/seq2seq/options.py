"""What a user may set for training, and what each setting accepts. Imports nothing heavy."""

import math
from dataclasses import dataclass, fields
from typing import Any

from fasttext_engine.errors import InputError

UNITS = ("word", "char")
CHOICES = {
    "tokens": UNITS,
    "source_tokens": UNITS,
    "target_tokens": UNITS,
    "cell": ("gru", "lstm"),
    "bridge": ("average", "last", "max", "self-attention"),
    "attention": ("normalized", "bahdanau", "luong"),
    "optimizer": ("soap", "adam"),
}
SWITCHES = ("input_feeding", "shared_embeddings")
WHOLE = {
    "window": range(1001),
    "dim": range(16, 2049, 16),
    "hidden": range(32, 4097, 32),
    "layers": range(1, 9),
    "vocabulary": range(1, 1_000_001),
    "min_count": range(1, 1_000_001),
    "batch": range(1, 16_385),
    "draws": range(100_001),
    "threads": range(1, 257),
    "seed": range(2**32),
}
REAL = {
    "pace": (1e-3, 1e3),
    "epochs": (1e-3, 1e6),
    "minutes": (1e-3, 1e6),
    "lr": (1e-9, math.inf),
    "dropout": (0, 0.9),
}


def check_setting(name: str, value: object) -> None:
    if name in CHOICES:
        fits, wanted = value in CHOICES[name], "one of " + ", ".join(CHOICES[name])
    elif name in SWITCHES:
        fits, wanted = isinstance(value, bool), "true or false"
    elif name in WHOLE:
        allowed = WHOLE[name]
        kind = f"a multiple of {allowed.step}" if allowed.step > 1 else "a whole number"
        fits = type(value) is int and value in allowed
        wanted = f"{kind} from {allowed[0]} to {allowed[-1]:,}"
    else:
        low, high = REAL[name]
        fits = isinstance(value, int | float) and low <= value <= high and math.isfinite(value)
        wanted = f"from {low:g} to {high:g}" if high < math.inf else "a positive number"
    if not fits:
        raise InputError(f"{name.replace('_', '-')} must be {wanted}, not {value!r}.")


@dataclass(frozen=True, slots=True)
class Options:
    """Whatever is left as None is chosen from the data."""

    tokens: str | None = None
    cell: str | None = None
    bridge: str | None = None
    attention: str | None = None
    window: int | None = None
    input_feeding: bool | None = None
    shared_embeddings: bool | None = None
    dim: int | None = None
    hidden: int | None = None
    layers: int | None = None
    vocabulary: int | None = None  # the most tokens to know on a side
    min_count: int | None = None
    epochs: float | None = None
    minutes: float | None = None
    optimizer: str | None = None
    lr: float | None = None
    batch: int | None = None  # pairs
    dropout: float | None = None
    draws: int | None = None  # of `vocabulary_loss`; 0 takes the exact gradient
    threads: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            check_setting(name, value)

    def given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}
