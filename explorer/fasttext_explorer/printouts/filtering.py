"""What a filter keeps, for the Filter view and for `filter --html`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import RenderableType
from rich.text import Text

from fasttext_engine.analysis.filter_features import SeparatingFeature
from fasttext_engine.analysis.filter_preview import (
    CorpusSample,
    FieldGroup,
    FilterCut,
    FilterPreview,
)
from fasttext_engine.errors import counted
from fasttext_explorer.exports import PAGE_COLUMNS, unwrapped
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.listing import (
    Listing,
    faint,
    filled,
    name_column,
    number_column,
    text_column,
)
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import AGAINST, FOR, literal

HEIGHTS = " ▁▂▃▄▅▆▇█"
TICKS = (0.5, 0.01, 0.99, 0.0001, 0.9999, 0.1, 0.9, 0.001, 0.999, 0.00001, 0.99999, 0.3, 0.7)
FEATURE_TITLES = ("Why documents are kept", "Why they are dropped")
MOST_FEATURES = 50
ON_PAGE = 15  # rows of each list
FIELDS_ON_PAGE = 4
HISTOGRAM_LINES = 12
Features = Sequence[Sequence[SeparatingFeature]]  # those that keep, and those that drop


def score_text(score: float) -> str:
    if 0 < score < 1e-5:
        return f"{score:.2g}"
    return f"{score:.7f}".rstrip("0").ljust(3, "0")


def cut_line(preview: FilterPreview, cut: FilterCut) -> Text:
    kept, total = preview.kept(cut), len(preview.documents)
    return Text.assemble(
        (f"Keeps {percent(kept / total, 1)}", f"bold {FOR}"),
        f": {kept:,} of {counted(total, 'document')}, with ",
        literal(preview.label, "bold"),
        f" at {score_text(preview.threshold(cut))} or more",
    )


def sample_note(sample: CorpusSample) -> str:
    files = counted(sample.files, "file")
    if sample.files_read < sample.files:
        files = f"{sample.files_read:,} of {files}"
    rows = f"{counted(sample.read, 'row')} {'in' if sample.is_whole else 'at the start of'} {files}"
    drawn = len(sample.documents)  # rows with no text are left out too
    return f"all {rows}" if drawn == sample.read else f"{drawn:,} of the {rows}"


def histogram_lines(preview: FilterPreview, cut: FilterCut, width: int, height: int) -> list[Text]:
    """Return the bars, a line that marks the cut, and the axis."""
    edges, kept, dropped = preview.histogram(width, preview.kept(cut))

    def place(score: float) -> int:
        return math.floor((preview.log_odds_of(score) - edges[0]) / (edges[1] - edges[0]))

    rows, counts = max(height - 2, 1), (kept + dropped).tolist()
    eighths = [math.ceil(8 * rows * math.sqrt(count / max(counts))) for count in counts]
    mark = min(max(place(preview.threshold(cut)), 0), width - 1)
    lines = []
    for row in reversed(range(rows)):
        bars = "".join(HEIGHTS[min(max(each - 8 * row, 0), 8)] for each in eighths)
        at_cut = (bars[mark].strip() or "│", "yellow")
        lines.append(Text.assemble((bars[:mark], "dim"), at_cut, (bars[mark + 1 :], FOR)))
    before = "dropped ".rjust(mark) if mark >= len("dropped ") else " " * mark
    after = " kept" if width - mark > len(" kept") else ""
    lines.append(Text.assemble((before, "dim"), ("▲", "yellow"), (after, FOR)))
    axis = " " * width
    for tick in TICKS:
        name = f" {score_text(tick)} "
        start = place(tick) - len(name) // 2
        if start >= 0 and axis[start : start + len(name)] == " " * len(name):
            axis = axis[:start] + name + axis[start + len(name) :]
    return [*lines, Text(axis, "dim")]


def feature_listings(features: Features) -> list[Listing]:
    largest = max((each.gap for side in features for each in side), default=1.0)
    names = [each.text for side in features for each in side]  # so that the bars have one scale

    def listing(title: str, side: Sequence[SeparatingFeature], colour: str) -> Listing:
        def cells(feature: SeparatingFeature) -> list[Cell]:
            shares = percent(feature.in_kept), percent(feature.in_dropped)
            gap = Text(f"{feature.gap:.2f}", colour), filled(feature.gap / largest, colour)
            return [feature.text, *gap, *shares]

        columns = [
            name_column("feature", names, most=20),
            Column("gap", len(f"{largest:.2f}"), right=True),
            Column(width=4, share=1, needs=46, most=30),
            Column("kept", 4, right=True),
            Column("dropped", 7, right=True),
        ]
        return Listing(title, columns, side, cells, note="% of documents that have it")

    return list(map(listing, FEATURE_TITLES, features, (FOR, AGAINST)))


def document_listings(
    preview: FilterPreview, kept: int, ranks: Sequence[int] | None = None
) -> list[Listing]:
    """Each side starts at the cut. `ranks` are the only documents to list."""
    ranks = range(len(preview.documents)) if ranks is None else ranks

    def cells(rank: int) -> list[Cell]:
        document = preview.documents[rank]
        text = " ".join(document.text[:1000].split())
        return [score_text(preview.scores[rank]), text, literal(str(document.place), "dim")]

    columns = [Column("score", 9), text_column(), Column("from", 28, needs=105, names=True)]
    sides = {
        "Kept": [rank for rank in reversed(ranks) if rank < kept],
        "Dropped": [rank for rank in ranks if rank >= kept],
    }
    return [
        Listing(f"{title}: {len(side):,}, from the cut on", columns, side, cells)
        for title, side in sides.items()
    ]


def field_listing(preview: FilterPreview, field: str, kept: int) -> Listing:
    groups = preview.groups(field, kept)

    def cells(group: FieldGroup) -> list[Cell]:
        share = group.kept / len(group.ranks)
        of_kept = percent(group.kept / kept if kept else None)
        return [group.value, faint(len(group.ranks)), percent(share), filled(share, FOR), of_kept]

    columns = [
        name_column("value", (group.value for group in groups)),
        number_column("documents"),
        Column("kept", 4, right=True),
        Column(width=6, share=1, most=30),
        Column("of all kept", 11, right=True),
    ]
    return Listing(f"Kept by {field}", columns, groups, cells)


def filter_page(
    preview: FilterPreview, features: Features, cut: FilterCut
) -> Iterator[RenderableType]:
    kept = preview.kept(cut)
    yield f"The figures below are from {sample_note(preview.sample)}."
    yield cut_line(preview, cut)
    yield Text.assemble(("\nScores", "bold"), ("  on a log-odds scale", "dim"))
    yield from map(unwrapped, histogram_lines(preview, cut, PAGE_COLUMNS, HISTOGRAM_LINES))
    note = "gap: mean log odds added, kept minus dropped; %: documents that have it"
    for listing in feature_listings(features):
        yield replace(listing.first(ON_PAGE), note=note)
    for field in dict.fromkeys([*preview.fields[: FIELDS_ON_PAGE - 1], preview.fields[-1]]):
        yield field_listing(preview, field, kept).first(ON_PAGE)
    for listing in document_listings(preview, kept):
        yield listing.first(ON_PAGE)
