"""What the search needs from a model. R = rows (live hypotheses), V = tokens, S = source tokens."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.search.settings import Settings


class Prediction(NamedTuple):
    """The search only reads these, and only until the next step, so buffers can be reused."""

    logits: Floats  # (R, V or more); columns past V are ignored
    attention: Floats | None = None  # (R, S or more); columns past a row's source are ignored


class Batch(Protocol):
    """The model's state while it decodes some sources."""

    @property
    def source_tokens(self) -> Sequence[Sequence[str]]:
        """For each source, the label of each of its attention columns."""

    def step(self, parents: Ints, tokens: Ints) -> Prediction:
        """Make row r the old row `parents[r]` followed by `tokens[r]`, and predict what is next.

        Before the first step there is one row for each source; that step's tokens are all the
        start token. A source's rows stay adjacent and in order. Rows that have finished or been
        pruned are left out, so R changes from step to step.
        """


class Scorer(ABC):
    """A model that writes one token at a time. Set `vocabulary` and `end_tokens`; write `start`."""

    vocabulary: Sequence[str]
    end_tokens: tuple[int, ...]
    start_token = 0
    unknown_token: int | None = None  # stands for the source token that it attends to most
    excluded_tokens: tuple[int, ...] = ()  # never written, such as padding
    lead: tuple[str, ...] = ()  # what every output starts with, such as a language's token
    forced_end: int | None = None  # written at no cost when the length limit is reached
    normalised = False  # whether logits are already log-probabilities, to be taken as they are
    separator = " "  # between tokens in text; empty for characters
    defaults = Settings()
    batch_rows = 256  # how many hypotheses to advance at once
    wide_beam = 32  # the width that looks for search errors
    thread_safe = False  # whether several batches may run at once
    example = ""  # a source to open on, where there is no data
    notes: tuple[str, ...] = ()  # what a user should know about how this model is searched

    @abstractmethod
    def start(self, sources: Sequence[str], width: int, attention: bool) -> Batch:
        """Read the sources. Each will have at most `width` rows; `attention` says if it is used."""

    def length_limit(self, source_length: int) -> int:
        """Return the most tokens to write for a source of so many tokens, unless the user says."""
        return 2 * source_length + 10

    def length_floor(self, source_length: int) -> int:
        """Return the fewest tokens to write before an end token, unless the user says."""
        return 0

    def context(self, source: str) -> Sequence[int]:
        """Return the tokens before the output whose n-grams also count as repeats."""
        return ()

    def split(self, text: str, source: str) -> list[str]:
        """Cut an output for `source` into tokens, whether or not the vocabulary has them."""
        return text.split() if self.separator else list(text)

    def spellings(self, words: str, source: str) -> list[list[str]]:
        """Return the ways to cut words that may stand anywhere in an output, the usual first."""
        return [self.split(words, source)]

    def stand_in(self) -> int | None:
        """Return the token that is scored in place of a word outside the vocabulary."""
        return self.unknown_token

    def join(self, tokens: Sequence[str]) -> str:
        return self.separator.join(tokens)

    def label(self, token: int) -> str:
        """Return a token as it is shown to a person."""
        return self.vocabulary[token]

    def warnings(self, source: str) -> tuple[str, ...]:
        """Say what the model cannot read in a source."""
        return ()

    @cached_property
    def token_ids(self) -> dict[str, int]:
        return {text: token for token, text in enumerate(self.vocabulary)}


def unknown_warning(words: Sequence[str], where: str = "to the model") -> str:
    distinct = list(dict.fromkeys(words))
    shown = distinct if len(distinct) <= 5 else [*distinct[:5], "…"]
    return f"Unknown {where}: {', '.join(shown)}"
