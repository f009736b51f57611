"""A word's rows, and the load on a model's buckets."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from fasttext_engine.analysis.buckets import Load, Sizing
from fasttext_engine.analysis.subwords import Breakdown, Subword
from fasttext_engine.errors import counted
from fasttext_explorer.figures import percent, short_count
from fasttext_explorer.printouts.listing import Listing, faint, filled, name_column, number_column
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal

NO_ROWS = "The model has no row for it: it is not in the dictionary, and there are no subwords."
NO_BUCKETS = "This model uses no n-grams, so it has no buckets."


def summary(word: Breakdown) -> str:
    """Say in a few words what the model has for a word."""
    parts = word.subwords + word.pruned
    if " " in word.word:
        facts = [counted(word.word.count(" ") + 1, "word")]
    else:
        facts = [f"seen {counted(word.count, 'time')}" if word.known else "not in the dictionary"]
    if word.tied_to:
        facts.insert(0, f"read as {_pieces(word)}")
    facts.append(counted(sum(part.bucket is not None for part in parts), "n-gram"))
    if word.pruned:
        facts.append(f"{len(word.pruned):,} pruned")
    if sharing := sum(bool(part.shared_with) for part in word.subwords):
        facts.append(f"{sharing:,} in shared buckets")
    return " · ".join(facts)


def _pieces(word: Breakdown) -> str:
    return " and ".join(f"“{piece}”" for piece in word.tied_to)


def about_own_row(word: Breakdown) -> str:
    if not word.tied_to:
        return "A word's own row is shared with nothing."
    about = (
        f"The word's own row is not learned. It is set so that the word counts as {_pieces(word)}"
    )
    if word.word.lower() != word.word:
        about += ": it cancels the n-grams with capitals, and adds those in lower case"
    return f"{about}."


def _shared_with(word: Breakdown, part: Subword) -> Text:
    if part.bucket is None:
        return literal(f"derived from {_pieces(word)}" if word.tied_to else "its own row", "dim")
    if not part.shared_with:
        return Text("…" if part.shared_with is None else "–", "dim")
    others = (
        Text.assemble(literal(other.text, "yellow"), (f" ×{short_count(other.count)}", "dim"))
        for other in part.others[:6]
    )
    return Text.assemble(f"{part.shared_with:,}: ", Text(", ").join(others))


def row_listing(word: Breakdown, labelled: bool) -> Listing:
    parts = word.subwords + word.pruned
    longest = max((part.norm for part in parts), default=0) or 1
    digits = max((len(f"{part.hash:08x}") for part in parts), default=8)
    last_row = max((part.row or 0 for part in parts), default=0)
    names = name_column("n-gram", (part.text for part in parts))
    columns = (
        names,
        Column(
            "hash", digits, right=True, needs=(68 if labelled else 52) + names.width + digits - 8
        ),
        number_column("bucket", max((part.bucket or 0 for part in parts), default=0)),
        number_column("row", last_row + 9999 if word.pruned else last_row),  # room for "pruned"
        Column("norm", 5, right=True),
        Column("", 6, needs=88 if labelled else 0),
        name_column("toward", (part.label or "" for part in parts), hidden=not labelled),
        Column("shared with", 11, share=1, wants=20),
    )

    def cells(part: Subword) -> list[Cell]:
        kept = part.row is not None
        weight = "bold" if part.kind == "word" else ""
        return [
            literal(part.text, weight if kept else "dim"),
            Text(f"{part.hash:08x}", "dim"),
            "" if part.bucket is None else f"{part.bucket:,}",
            Text("pruned", "dim") if part.row is None else faint(part.row),
            f"{part.norm:.2f}"[:5].rstrip(".") if kept else "",
            filled(part.norm / longest),
            literal(part.label or "", "blue"),
            _shared_with(word, part),
        ]

    return Listing(word.word, columns, parts, cells, empty=NO_ROWS, note=summary(word))


def occupancy(load: Load) -> str:
    used = percent(load.used / max(load.buckets, 1))
    return f"{counted(load.ngrams, 'n-gram')} use {used} of the buckets"


def sizing_listing(load: Load) -> Listing:
    sizes: Sequence[Sizing] = load.sizes
    columns = (
        number_column("buckets", max((each.buckets for each in sizes), default=0)),
        Column(".bin", 6, right=True),
        Column("collide", 7, right=True),
        Column("", 3, share=1),
    )

    def cells(each: Sizing) -> list[Cell]:
        now = each.buckets == load.buckets
        return [
            Text(f"{each.buckets:,}", "bold" if now else ""),
            Text(f"{short_count(each.bytes)}B", "bold" if now else "dim"),
            Text(percent(each.collision_rate, 1), "bold" if now else ""),
            filled(each.collision_rate, "yellow" if now else "blue"),
        ]

    return Listing(
        "Collisions by bucket count", columns, sizes, cells, empty=load.missing or NO_BUCKETS
    )


def word_page(word: Breakdown, labelled: bool) -> Iterator[RenderableType]:
    yield row_listing(word, labelled)
    if word.tied_to:
        yield literal(about_own_row(word), "dim")
    if (load := word.load) is not None:
        yield sizing_listing(load)
        if load.ngrams:
            yield Text(f"\n{occupancy(load)}. {load.missing or ''}".rstrip())
