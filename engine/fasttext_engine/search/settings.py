"""How to search."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from fasttext_engine.errors import InputError

RULES = ("tensorflow", "transformers")
MAX_WIDTH = 1024
MAX_LENGTH = 16_384
MAX_PENALTY = 10


@dataclass(frozen=True)
class Settings:
    """Tokens are named as in the scorer's vocabulary. A length of None is the scorer's choice."""

    width: int = 5
    length_penalty: float = 0.6
    coverage_penalty: float = 0.0
    min_length: int | None = None  # tokens before the end token is allowed
    max_length: int | None = None  # tokens, counting the end token; longer outputs are cut off
    no_repeat: int = 0  # no n-gram of this size may occur twice; 0 allows all
    prefix: tuple[str, ...] = ()  # every output starts with these, whatever else is set
    banned: tuple[str, ...] = ()
    banned_at: tuple[tuple[int, str], ...] = ()  # step, from 1, and token
    rule: Literal["tensorflow", "transformers"] = "tensorflow"
    early_stopping: bool | Literal["never"] = False  # as in transformers, and for its rule only

    def __post_init__(self) -> None:
        for name, value, low, high in [
            ("width", self.width, 1, MAX_WIDTH),
            ("length penalty", self.length_penalty, -MAX_PENALTY, MAX_PENALTY),
            ("coverage penalty", self.coverage_penalty, 0, MAX_PENALTY),
            ("minimum length", self.min_length, 0, self.max_length or MAX_LENGTH),
            ("maximum length", self.max_length, 1, MAX_LENGTH),
            ("size of n-gram that may not repeat", self.no_repeat, 0, MAX_LENGTH),
            *(("step of a ban", step, 1, MAX_LENGTH) for step, _ in self.banned_at),
        ]:
            if value is None and name.endswith("length"):
                continue
            if not isinstance(value, Real if name.endswith("penalty") else Integral):
                raise InputError(f"The {name} cannot be {value!r}.")
            if not low <= value <= high:
                raise InputError(f"The {name} must be from {low} to {high}, not {value}.")
        if self.rule not in RULES:
            raise InputError(f"The rule must be {' or '.join(RULES)}, not {self.rule!r}.")
        if isinstance(self.prefix, str) or isinstance(self.banned, str):
            raise InputError("The prefix and the bans are tuples of tokens, not strings.")
