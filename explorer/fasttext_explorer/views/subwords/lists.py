"""The lists of the Subwords view that only the app shows."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from fasttext_engine.analysis.buckets import BucketEntry, Census
from fasttext_engine.analysis.corpus_index import CorpusIndex
from fasttext_engine.analysis.subwords import WordVectorIndex
from fasttext_engine.api.model import Model
from fasttext_engine.errors import counted
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.labels import display_label
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.listing import Listing, faint, filled, name_column, number_column
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal

MOST_WORDS = 200
NEAREST = 50


def main_labels(
    entries: Sequence[BucketEntry], prefix: str, index: CorpusIndex, monitor: Monitor
) -> dict[BucketEntry, Text]:
    """Return the commonest label of the lines that hold each n-gram. Slow."""
    labels = {}
    for number, entry in enumerate(entries):
        monitor.report(Progress("", number / len(entries)))
        tally = index.tally(entry.text, entry.kind)
        if tally.labels:
            label, lines = next(iter(tally.labels.items()))
            name = literal(display_label(label, prefix), "blue")
            labels[entry] = Text.assemble(f"{percent(lines / tally.lines):>4} ", name)
    return labels


def bucket_listing(
    model: Model,
    census: Census,
    bucket: int,
    entries: Sequence[BucketEntry],
    labels: Mapping[BucketEntry, Text],
    own: str | None,
) -> Listing:
    """`own` is the n-gram by which the user came here."""
    has_lines = census.corpus is not None
    columns = (
        name_column("n-gram", (entry.text for entry in entries)),
        number_column("count", max((entry.count for entry in entries), default=0)),
        name_column("as in", (entry.word or "" for entry in entries), needs=40 if has_lines else 0),
        Column("commonest label", 8, share=3, wants=30, hidden=not has_lines),
    )

    def cells(entry: BucketEntry) -> list[Cell]:
        style = "bold" if entry.text == own else "yellow"
        if own is None:
            style = ""
        example = literal(entry.word or "", "dim")
        return [literal(entry.text, style), f"{entry.count:,}", example, labels.get(entry, "")]

    note = counted(census.size_of(bucket), "n-gram")
    is_pruned, label = model.inspector.describe_bucket(bucket)
    if is_pruned:
        note += " · pruned"
    elif label is not None:
        note += f" · toward {label}"
    if census.corpus is None and census.load.missing:
        note += f" · {'more' if model.core.pruned else 'word n-grams'} need the data (o)"
    empty = "No known n-gram falls here."
    return Listing(f"Bucket {bucket:,}", columns, entries, cells, empty=empty, note=note)


def dictionary_listing(part: str, found: Sequence[tuple[str, int]], size: int) -> Listing:
    def cells(entry: tuple[str, int]) -> list[Cell]:
        word = literal(entry[0])
        if letters := part.strip("<>"):
            word.highlight_words([letters], "bold yellow")
        return [word, faint(entry[1])]

    columns = Column("word"), number_column("count", max((n for _, n in found), default=0))
    more = "+" if len(found) == MOST_WORDS else ""
    note = f"{len(found):,}{more} of {counted(size, 'word')}"
    return Listing("Dictionary", columns, found, cells, empty="No word holds this.", note=note)


def neighbour_listing(
    vectors: WordVectorIndex, word: str, terms: Sequence[str], learning: bool
) -> Listing:
    """Search near `word`, or near a - b + c if those `terms` are given. Slow."""
    if terms:
        a, b, c = terms
        found, title = vectors.analogies(a, b, c, NEAREST), f"{a} − {b} + {c}"
    else:
        found = vectors.nearest(word.strip(), NEAREST) if len(word.split()) == 1 else []
        title = "Nearest"

    def cells(entry: tuple[str, float]) -> list[Cell]:
        return [entry[0], f"{entry[1]:.3f}", filled(entry[1])]

    columns = Column("word", 10, share=2), Column("cosine", 6, right=True), Column("", 4, share=1)
    empty = "It has no vector." if len(word.split()) == 1 else "Type one word, or a - b + c."
    note = "" if terms else "or type a - b + c"
    if learning:
        note = "updated when training ends"
    return Listing(title, columns, [entry[::-1] for entry in found], cells, empty=empty, note=note)
