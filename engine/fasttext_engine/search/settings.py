"""How to search."""

from dataclasses import dataclass
from typing import Literal

from fasttext_engine.errors import InputError
from fasttext_engine.runs.settings import check_settings, setting

RULES = ("tensorflow", "transformers")
MAX_LENGTH = 16_384
MAX_WIDTH = 1024


@dataclass(frozen=True)
class Settings:
    """Tokens are named as in the scorer's vocabulary. A length of None is the scorer's choice."""

    width: int = setting(5, "hypotheses kept at each step", (1, MAX_WIDTH))
    length_penalty: float = setting(0.6, "higher favours longer outputs", (-10, 10))
    coverage_penalty: float = setting(0.0, "higher favours attending to all the source", (0, 10))
    min_length: int | None = setting(None, "tokens before the end token", (0, MAX_LENGTH), int)
    max_length: int | None = setting(None, "tokens, counting the end token", (1, MAX_LENGTH), int)
    no_repeat: int = setting(0, "no n-gram of this size may recur; 0 allows all", (0, MAX_LENGTH))
    prefix: tuple[str, ...] = ()  # every output starts with these, whatever else is set
    banned: tuple[str, ...] = ()
    banned_at: tuple[tuple[int, str], ...] = ()  # step, from 1, and token
    rule: Literal["tensorflow", "transformers"] = setting("tensorflow", "whose beam search", RULES)
    early_stopping: bool | Literal["never"] = False  # as in transformers, and for its rule only
    banned_phrases: tuple[tuple[str, ...], ...] = ()  # runs of tokens that are never completed

    def __post_init__(self) -> None:
        check_settings(self)
        if self.min_length and self.min_length > (self.max_length or MAX_LENGTH):
            raise InputError(f"min_length must be at most max_length, which is {self.max_length}.")
        for step, _ in self.banned_at:
            if step not in range(1, MAX_LENGTH + 1):
                raise InputError(f"A ban's step must be from 1 to {MAX_LENGTH:,}, not {step!r}.")
        if self.early_stopping not in (True, False, "never"):
            raise InputError('early_stopping must be true, false or "never".')
        if any(isinstance(each, str) for each in (self.prefix, self.banned, *self.banned_phrases)):
            raise InputError("The prefix and the bans are tuples of tokens, not strings.")
