"""An explanation with its edits and evidence, and its summary lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from rich.cells import cell_len
from rich.text import Text

from fasttext_engine.analysis.corpus_index import Tally
from fasttext_engine.analysis.edits import Edits
from fasttext_engine.analysis.explanation import Explanation, LabelProbability, Word
from fasttext_engine.analysis.neighbours import Neighbour
from fasttext_engine.errors import counted
from fasttext_engine.text.labels import display_label
from fasttext_explorer.figures import percent
from fasttext_explorer.widgets.marks import AGAINST, FOR, literal, signed

Row = tuple[int, ...]  # the places of a word in the text
BASELINE: Row = ()  # the part that no word explains
PREPARED_WORDS = 40
MOST_LETTERS = 1000  # shown of one word


def chance(probability: float) -> str:
    """Format a probability. Even one that is 0 or 1 as a float is shown as <0.1% or >99.9%."""
    digits = 0 if 0.01 <= probability < 0.99 else 1
    return percent(min(max(probability, 1e-9), 1 - 1e-9), digits)


def is_unspaced(word: str) -> bool:
    """Whether a word is of a script that has no spaces, and so is really a phrase."""
    return cell_len(word) > len(word) > 1


@dataclass
class Explained:
    """An explanation, with whatever else has been found out about it so far."""

    result: Explanation
    prefix: str
    edits: Edits | None = None
    tallies: Mapping[tuple[str, str], Tally] = field(default_factory=dict)  # by text and kind
    neighbours: Sequence[Neighbour] = ()
    corpus_name: str = ""  # empty if there is no data
    _letters: dict[int, list[float]] = field(default_factory=dict)

    def name(self, label: str | None) -> str:
        return display_label(label or "", self.prefix)

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of the table of words. Their contributions sum to the margin."""
        words = self.result.distinct_words()
        return [*words, BASELINE] if abs(self.result.baseline) > 1e-9 else words

    @cached_property
    def _values(self) -> dict[Row, float]:
        return {row[:1]: self.result.contribution_of(row) for row in self.rows if row}

    def value(self, row: Row) -> float:
        return self._values[row[:1]] if row else self.result.baseline

    def letters(self, places: range) -> dict[int, list[float]]:
        """Return each character's contribution, for the words there that are unspaced."""
        unspaced = {at for at in places if is_unspaced(self.result.words[at].text)}
        if missing := unspaced - self._letters.keys():
            self._letters |= self.result.letters(missing)
        return {at: self._letters[at] for at in unspaced}

    def prepare(self) -> "Explained":
        """Work out what is slow on a long text, so that the UI thread need not."""
        self.letters(range(min(len(self.result.words), PREPARED_WORDS)))
        self.extremes  # noqa: B018
        return self

    @cached_property
    def extremes(self) -> tuple[float, float]:
        values = list(map(self.value, self.rows))
        return min(values), max(values)

    def headline(self) -> Text:
        result, margin = self.result, signed(self.result.margin)
        label = literal(self.name(result.label), "bold")
        versus = literal(self.name(result.versus))
        question = "why " if result.label == result.answer else "why not "
        if result.versus is None:
            return Text.assemble(question, label, "? its logit is ", margin)
        verb = "leads" if result.margin >= 0 else "trails"
        return Text.assemble(question, label, f"? it {verb} ", versus, " by ", margin)

    def known(self) -> str:
        known, total = self.result.known_words, len(self.result.words) - 1
        if total == 0:
            return "no words: this is the bias"
        if all(each.kind == "bias" for each in self.result.features[:2]):
            return "nothing here is known: the answer is only the bias"
        unknown = (at for at, word in enumerate(self.result.words[:-1]) if not word.known)
        guessed = self.result.features.touching(islice(unknown, 20))
        has_subwords = any(each.kind == "subword" for each in guessed)
        rest = ", the rest read by their subwords" if has_subwords else ""
        return f"{known:,} of {counted(total, 'word')} known{rest}"

    def candidates(self, most: int) -> list[LabelProbability]:
        """Return the likeliest labels, and always the two that are being compared."""
        result = self.result
        wanted = {result.label: result.probability, result.versus: result.versus_probability}
        shown = [LabelProbability(label, p or 0.0) for label, p in wanted.items() if label]
        shown += [each for each in result.likeliest if each.label not in wanted]
        return sorted(shown[: max(most, 2)], key=lambda each: -each.probability)

    def colour(self, *labels: str) -> str:
        result = self.result
        if result.label in labels:
            return FOR
        return AGAINST if result.versus in labels else ""

    def word_at(self, row: Row) -> Word | None:
        """Return None for the baseline and for </s>."""
        return self.result.words[row[0]] if row and row[0] < len(self.result.words) - 1 else None
