"""An explanation as styled text: the pieces that the app, the terminal and a page all show."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, islice

from rich.cells import cell_len, chop_cells
from rich.style import Style
from rich.text import Text

from fasttext_engine.analysis.contributions import Feature
from fasttext_engine.analysis.corpus_index import Tally
from fasttext_engine.analysis.edits import Edit, Edits
from fasttext_engine.analysis.explanation import Candidate, Explanation, Word
from fasttext_engine.analysis.neighbours import Neighbour
from fasttext_engine.text.labels import display_label
from fasttext_explorer.safe_text import visible
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import (
    AGAINST,
    FOR,
    bar,
    literal,
    percent,
    short_count,
    signed,
    signed_bar,
    tint,
)

Row = tuple[int, ...]  # the places of a word in the text
BASELINE: Row = ()  # the part that no word explains
MOST_NAMED = 4
MOST_LETTERS = 1000  # shown of one word
NEVER = 1 << 20  # a width that no table has
MOST_PADDED = 40  # words; more are shown close together


def chance(probability: float) -> str:
    return percent(probability, 0 if 0.01 < probability < 0.99 else 1)


def wrapped(pieces: Iterable[Text], width: int) -> list[Text]:
    """Lay pieces out in lines. Only one that is longer than a line is broken."""
    lines = [Text()]
    for piece in pieces:
        cuts = list(accumulate(map(len, chop_cells(piece.plain, max(width, 2)))))
        for part in piece.divide(cuts[:-1]):
            if lines[-1] and lines[-1].cell_len + part.cell_len > width:
                lines.append(Text())
            lines[-1].append_text(part)
        lines[-1].append(" " * (lines[-1].cell_len < width))
    return lines


def two_sided(value: float, lowest: float, highest: float) -> Callable[[int], Text]:
    """Return a bar whose axis stands where both signs get the same scale."""
    below, above = max(-lowest, 0), max(highest, 0)

    def draw(width: int) -> Text:
        left = round(width * below / (below + above or 1))
        left = min(max(left, below > 0), width - (above > 0))
        longer = max(left, width - left)
        return signed_bar(value, (below + above) * longer / width, left, width - left)

    return draw


@dataclass
class Explained:
    """An explanation, with whatever else has been found out about it so far."""

    result: Explanation
    prefix: str
    edits: Edits | None = None
    tallies: Mapping[tuple[str, str], Tally] = field(default_factory=dict)  # by text and kind
    neighbours: Sequence[Neighbour] = ()
    corpus_name: str = ""  # empty if there is no data

    def name(self, label: str | None) -> str:
        return display_label(label or "", self.prefix)

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of the table of words. Their contributions sum to the margin."""
        return self.result.distinct_words() + [BASELINE] * (abs(self.result.baseline) > 1e-9)

    def value(self, row: Row) -> float:
        return self.result.contribution_of(row) if row else self.result.baseline

    @cached_property
    def _range(self) -> tuple[float, float]:
        values = list(map(self.value, self.rows))
        return min(values), max(values)

    def headline(self) -> Text:
        result, margin = self.result, signed(self.result.margin)
        label, versus = literal(self.name(result.label), "bold"), literal(self.name(result.versus))
        question = "why " if result.label == result.answer else "why not "
        if result.versus is None:
            return Text.assemble(question, label, "? its logit is ", margin)
        verb = "leads" if result.margin >= 0 else "trails"
        return Text.assemble(question, label, f"? it {verb} ", versus, " by ", margin)

    def known(self) -> str:
        known, total = self.result.known_words, len(self.result.words) - 1
        if total and not any(each.kind != "bias" for each in self.result.features):
            return "nothing here is known: the answer is only the bias"
        return f"{known:,} of {total:,} words known" if total else "no words: this is the bias"

    def candidates(self, most: int) -> list[Candidate]:
        """Return the likeliest labels, and always the two that are being compared."""
        result = self.result
        wanted = {result.label: result.probability, result.versus: result.versus_probability}
        shown = [Candidate(label, p or 0.0) for label, p in wanted.items() if label]
        shown += [each for each in result.likeliest if each.label not in wanted]
        return sorted(shown[: max(most, 2)], key=lambda each: -each.probability)

    def _colour(self, *labels: str) -> str:
        return (
            FOR if self.result.label in labels else AGAINST if self.result.versus in labels else ""
        )

    def label_columns(self, shown: Sequence[Candidate]) -> list[Column]:
        longest = max(cell_len(self.name(each.label)) for each in shown)
        return [Column(width=min(longest, 22)), Column(width=6, right=True), Column()]

    def label_cells(self, each: Candidate) -> list[Cell]:
        colour = self._colour(each.label) or "white"
        weight = "bold" if each.label == self.result.answer else ""
        name, number = (
            literal(self.name(each.label), weight),
            Text(chance(each.probability), weight),
        )
        return [name, number, lambda width: bar(each.probability, width, colour)]

    def tinted(self, dark: bool, places: range, marked: Row = ()) -> Iterator[Text]:
        """Yield words, with what counts against the label underlined as well as red."""
        words = self.result.words
        pad = " " * (len(words) <= MOST_PADDED)
        pieces = {at: [(pad + words[at].text + pad, words[at].contribution)] for at in places}
        if unspaced := {at for at in places if cell_len(words[at].text) > len(words[at].text) > 1}:
            for at, values in self.result.letters(unspaced).items():
                pieces[at] = list(zip(words[at].text[:MOST_LETTERS], values, strict=False))
        largest = max((abs(value) for part in pieces.values() for _, value in part), default=0) or 1
        for at, part in pieces.items():
            text = Text()
            for piece, value in part:
                look = tint(round(value / largest, 2), dark)
                text.append(
                    visible(piece[:MOST_LETTERS]), look + Style(underline=value < -0.1 * largest)
                )
            text.stylize(Style(bold=at in marked, italic=not words[at].known, meta={"word": at}))
            yield text

    def word_columns(self) -> list[Column]:
        longest = max(self._word_name(row).cell_len for row in self.rows[:MOST_PADDED])
        flips = self.edits and any(e.answer != self.result.answer for e in self.edits.removals)
        return [
            Column("word", min(longest, 18)),
            Column("adds", 6, right=True),
            Column("", 6, share=4),
            Column("weight", 6, right=True, needs=NEVER * (self.result.pooling == "mean")),
            Column("without it", 16 if flips else 10, share=3 if flips else 0),
            *self._tally_columns(60),
        ]

    def _tally_columns(self, needs: int) -> list[Column]:
        """How many lines of the data hold a feature: in all, with the label and with its rival."""
        if not self.corpus_name:
            return []
        columns = [Column("lines", 6, right=True, needs=needs + 12)]
        for label in filter(None, (self.result.label, self.result.versus)):
            title = literal(self.name(label), self._colour(label))
            columns.append(Column(title, 7, share=len(title) // 8, right=True, needs=needs))
        return [*columns, Column("mostly", 12, share=2, needs=104)]

    def word_at(self, row: Row) -> Word | None:
        """Return None for the baseline and for </s>."""
        return self.result.words[row[0]] if row and row[0] < len(self.result.words) - 1 else None

    def _word_name(self, row: Row) -> Text:
        if (word := self.word_at(row)) is None:
            return Text("</s> bias" if row else "code length", "dim")
        name = literal(word.text[:MOST_LETTERS], "" if word.known else "italic")
        return Text.assemble(name, (f" ×{len(row)}" * (len(row) > 1), "dim"))

    def word_cells(self, row: Row) -> list[Cell]:
        value, digits = self.value(row), 2 if max(map(abs, self._range)) >= 0.2 else 3
        cells: list[Cell] = [
            self._word_name(row),
            signed(value, digits),
            two_sided(value, *self._range),
        ]
        if row:
            cells += [percent(sum(self.result.words[at].share for at in row)), self._without(row)]
        word = self.word_at(row)
        return cells + (self._tally_cells(word.text, "word") if word else [])

    def _without(self, row: Row) -> Text:
        removals = self.edits.removals if self.edits else ()
        if (edit := next((each for each in removals if each.removed == row), None)) is None:
            return Text()
        left = Text(f"{chance(edit.label_probability):>6}")
        if edit.answer == self.result.answer:
            return left
        return Text.assemble(left, literal(f" → {self.name(edit.answer)}", "yellow"))

    def _tally_cells(self, text: str, kind: str) -> list[Cell]:
        if (tally := self.tallies.get((text, kind))) is None:
            return []
        compared = filter(None, (self.result.label, self.result.versus))
        counts = tally.lines, *(tally.labels.get(label, 0) for label in compared)
        cells: list[Cell] = [
            Text(f"{count:,}" if count < 10_000 else short_count(count), "" if count else "dim")
            for count in counts
        ]
        for label, count in islice(tally.labels.items(), 1):
            cells.append(literal(f"{percent(count / tally.lines):>4} {self.name(label)}", "dim"))
        return cells

    def feature_columns(self, features: Sequence[Feature]) -> list[Column]:
        longest = max((cell_len(each.text) for each in features), default=0)
        return [
            Column("feature", min(max(longest, 7), 16)),
            Column("adds", 6, right=True),
            Column("", 4, share=3),
            Column("kind", 11, needs=72 if self.corpus_name else 40),
            *self._tally_columns(44),
        ]

    def feature_cells(self, features: Sequence[Feature]) -> Callable[[Feature], list[Cell]]:
        values = [each.contribution for each in features] or [0]
        limits = min(values), max(values)
        return lambda each: [
            literal(each.text, "" if each.kind == "subword" else "bold"),
            signed(each.contribution, 3),
            two_sided(each.contribution, *limits),
            Text(each.kind, "dim"),
            *self._tally_cells(each.text, each.kind),
        ]

    def breakdown(self, row: Row, features: Sequence[Feature]) -> str:
        """Say what a word's contribution is made of. It has an equal part of each word n-gram."""
        parts = {}
        for kind in ("word", "bias", "subword"):
            if some := [each.contribution for each in features if each.kind == kind]:
                parts[f"{len(some):,} subwords" if kind == "subword" else kind] = sum(some)
        if any(each.kind == "word n-gram" for each in features):
            parts["n-grams"] = self.value(row) - sum(parts.values())
        return ", ".join(f"{name} {signed(value).plain.strip()}" for name, value in parts.items())

    def flips(self) -> Iterator[tuple[Edit | None, Text]]:
        """Yield the smallest removal and addition that flip the answer, each with a sentence."""
        if self.edits is None:
            return
        goal = literal(f"gives {self.name(self.edits.goal)}" if self.edits.goal else "flips it")
        for edit, verb in (
            (self.edits.flip_by_removing, "remove"),
            (self.edits.flip_by_adding, "add"),
        ):
            if edit is None:
                yield None, Text.assemble(f"found nothing to {verb} that ", goal, style="dim")
                continue
            removed = (self.result.words[at].text for at in edit.removed)
            words = [*dict.fromkeys(removed), *edit.added]
            named = " ".join(f"“{word}”" for word in words[:MOST_NAMED])
            more = f" and {len(words) - MOST_NAMED:,} more" * (len(words) > MOST_NAMED)
            answer = literal(self.name(edit.answer), "yellow")
            outcome = " and it becomes ", answer, f" {chance(edit.probability)}"
            yield edit, Text.assemble(f"{verb} ", literal(named, "bold"), more, *outcome)

    def _names(self, near: Neighbour) -> str:
        return ", ".join(map(self.name, near.labels))

    def neighbour_columns(self) -> list[Column]:
        longest = max((cell_len(self._names(near)) for near in self.neighbours), default=1)
        return [Column(width=4, right=True), Column(width=min(longest + 1, 24)), Column()]

    def neighbour_cells(self, near: Neighbour) -> list[Cell]:
        labels = literal(self._names(near), self._colour(*near.labels))
        return [Text("same" if near.same else f"{near.similarity:.2f}", "dim"), labels, near.text]

    def matrix(self, dark: bool, width: int, height: int, around: int = 0) -> list[Text]:
        """Return how much the word of each row attends to each other, near the word `around`."""
        if (links := self.result.attention) is None:
            return []
        places, block = links.words.tolist(), links.matrix.shape[1]
        centre = min(range(len(places)), key=lambda unit: abs(places[unit] - around))
        first = centre // block * block
        size = min(block, len(places) - first)
        cell = min(max((width - 12) // size, 4), 9)

        def window(room: int) -> range:
            room = min(max(room, 1), size)
            start = min(max(centre - room // 2, first), first + size - room)
            return range(start, start + room)

        def word(unit: int, room: int, style: str) -> Text:
            name = literal(
                self.result.words[places[unit]].text, "bold" if unit == centre else style
            )
            name.truncate(room - 1, overflow="crop", pad=True)
            return Text.assemble(name, " ")

        columns = window((width - 12) // cell)
        lines = [Text.assemble(" " * 12, *(word(unit, cell, "dim") for unit in columns))]
        for row in window(height - 1):
            shares = links.matrix[row, columns.start - first : columns.stop - first].tolist()
            cells = (
                Text(
                    (f"{100 * share:.0f}" if share >= 0.005 else "·").center(cell),
                    tint(share**0.5 * 1.3, dark, "blue"),
                )
                for share in shares
            )
            lines.append(Text.assemble(word(row, 12, ""), *cells))
        return lines
