"""The Filter view: what a cut on one label's probability keeps of a corpus."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from fasttext_engine.analysis.filter_features import FilterFeatures
from fasttext_engine.analysis.filter_preview import FilterCut, FilterPreview
from fasttext_engine.api.filtering import sample_corpus
from fasttext_engine.errors import InputError
from fasttext_explorer.exports import Export
from fasttext_explorer.flags import number_or_percent
from fasttext_explorer.printouts import filtering as printouts
from fasttext_explorer.printouts.filtering import MOST_FEATURES, Features
from fasttext_explorer.shell.dialogs import Prompt, SearchDialog
from fasttext_explorer.views.base import Obstacle
from fasttext_explorer.views.filter.histogram import Histogram
from fasttext_explorer.views.listings import clear, fill
from fasttext_explorer.views.paged import PagedView, page_bindings
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.workspace.dataset import Dataset

SAMPLING, SCORING, EXPLAINING = "sampling", "scoring the sample", "adding up features"
USUALLY_KEPT = ("hq", "high", "high_quality", "good", "keep", "positive", "pos", "wiki", "1")


def _typed_cut(word: str) -> FilterCut:
    value, is_share = number_or_percent(word), word.endswith("%")
    if not 0 <= value <= 1 or (is_share and value == 0):
        raise InputError(f"Expected a share such as 10%, or a threshold from 0 to 1, not {word}.")
    return FilterCut(top=value) if is_share else FilterCut(threshold=value)


class FilterView(PagedView):
    HELP = """
    This shows what `filter` would keep of a random sample. The histogram has a log-odds axis, and
    its heights are square roots. A feature's gap is how much more it adds to the score of an
    average kept document than to that of an average dropped one, in log odds. Beside it are the
    shares of the kept and of the dropped documents that have it. Enter on a feature or a group
    lists its documents, and on a document explains its score. `c` copies the command that filters
    the whole corpus.
    """
    PAGES: ClassVar = {"features": "f", "documents": "d", "groups": "g"}
    BINDINGS: ClassVar[list[BindingType]] = [
        *page_bindings(PAGES),
        Binding("left", "move(1)", "Keep 1% more", show=False),
        Binding("right", "move(-1)", "Keep 1% less", show=False),
        Binding("shift+left", "move(10)", "Keep 10% more", show=False),
        Binding("shift+right", "move(-10)", "Keep 10% less", show=False),
        Binding("t", "type_cut", "Cut", tooltip="Type a top share or a threshold"),
        Binding("l", "pick_label", "Label", tooltip="Choose the label to keep"),
        Binding("b", "next_field", "Group by", tooltip="Group the documents by the next field"),
    ]
    SCOPED_CSS = False
    DEFAULT_CSS = """
    FilterView Histogram { height: 8; }
    FilterView > Horizontal, FilterView > Vertical, FilterView Table { width: 1fr; height: 1fr; }
    FilterView > .page { display: none; }
    FilterView.-features > #features, FilterView.-documents > #documents { display: block; }
    FilterView.-groups > #groups, .-tall FilterView > .page { display: block; }
    .-tall FilterView Histogram { height: 9; }
    .-tall.-wide FilterView > #documents { layout: horizontal; }
    .-tall FilterView > #features { height: 1.3fr; }
    .-tall FilterView > #groups { height: 0.7fr; }
    FilterView.-blocked > .page { display: none !important; }
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.cut = FilterCut(top=0.1)
        self._field = 0  # the number of the field that groups the documents
        self._labels: dict[int, str] = {}  # that were chosen, by run
        self._only: tuple[str, Sequence[int]] | None = None  # which documents are listed, and why
        self._preview: FilterPreview | None = None
        self._index: FilterFeatures | None = None
        self._strongest: Features = ((), ())
        self._listed: object = None
        self.histogram = Histogram(classes="panel")
        self.groups = Table(classes="panel")
        self.features = [Table(classes="panel"), Table(classes="panel")]
        self.documents = [Table(classes="panel"), Table(classes="panel")]

    def compose(self) -> ComposeResult:
        yield from (self.histogram, self.strip)
        yield Horizontal(*self.features, id="features", classes="page")
        yield Vertical(*self.documents, id="documents", classes="page")
        yield Vertical(self.groups, id="groups", classes="page")

    @property
    def data(self) -> Dataset:
        assert self.run.documents is not None
        return self.run.documents

    @property
    def label(self) -> str:
        names = self.run.model.core.label_names
        usual = next((name for name in names if name.lower() in USUALLY_KEPT), names[0])
        return self._labels.get(self.run.number, usual)

    def obstacle(self) -> Obstacle | None:
        if obstacle := super().obstacle():
            return obstacle
        if self.run.active:
            return Obstacle(f"{self.run.name} is still training.")
        if self.run.documents is None:
            return Obstacle("This view needs documents to filter.", "open a file", "open")
        return None

    def depends_on(self) -> Hashable:
        return self.run.version, self.data, self.label, self.cut, self._field, self._built

    def main_part(self) -> Table:
        sides = {"features": self.features, "documents": self.documents, "groups": [self.groups]}
        return next((each for each in sides[self.page] if len(each.items)), sides[self.page][0])

    def redraw(self) -> None:
        model, data, label = self.run.model, self.data, self.label
        self.draw_strip(literal(self._only[0] if self._only else data.name, "dim"))
        sample = self.need(SAMPLING, partial(sample_corpus, model, data.source), data)
        if sample is None:
            self._wait_for(SAMPLING)
            return
        stamp = data, label
        preview = self.need(SCORING, lambda _: model.inspector.filter_preview(sample, label), stamp)
        if preview is None:
            self._wait_for(SCORING)
            return
        if preview is not self._preview:
            self._preview, self._only = preview, None
        kept = preview.kept(self.cut)
        self.histogram.show_scores(preview, self.cut)
        field = preview.fields[self._field % len(preview.fields)]
        fill(self.groups, printouts.field_listing(preview, field, kept), None, "its documents")
        if (listed := (preview, kept, self._only)) != self._listed:
            self._listed, ranks = listed, self._only[1] if self._only else None
            listings = printouts.document_listings(preview, kept, ranks)
            for table, listing in zip(self.documents, listings, strict=True):
                fill(table, listing, enter="explain")
        explain = partial(model.inspector.filter_features, preview)
        index = self._index = self.need(EXPLAINING, explain, stamp)
        if index is None:
            self._clear_features(self.waiting_for(EXPLAINING))
            return
        self.ask(lambda: index.strongest(kept, MOST_FEATURES), self._show_features)

    def _wait_for(self, title: str) -> None:
        self._preview = self._index = self._listed = None
        self.histogram.clear()
        self._clear_features(self.waiting_for(title))
        for table in (*self.documents, self.groups):
            clear(table, "", self.waiting_for(title))

    def _clear_features(self, message: str) -> None:
        self.drop()
        self._strongest = (), ()
        for table, title in zip(self.features, printouts.FEATURE_TITLES, strict=True):
            clear(table, title, message)

    def _show_features(self, strongest: Features) -> None:
        self._strongest = strongest
        listings = printouts.feature_listings(strongest)
        for table, listing in zip(self.features, listings, strict=True):
            fill(table, listing, None, "its documents")

    def _set_cut(self, cut: FilterCut) -> None:
        self.cut = cut
        self.sync()

    def action_move(self, percent: int) -> None:
        if preview := self._preview:
            share = self.cut.top or preview.kept(self.cut) / len(preview.documents)
            self._set_cut(FilterCut(top=min(max(round(100 * share) + percent, 1), 100) / 100))

    @on(Histogram.Clicked)
    def _clicked(self, event: Histogram.Clicked) -> None:
        self._set_cut(FilterCut(threshold=event.threshold))

    def action_type_cut(self) -> None:
        about = "A top share such as 10%, or a threshold such as 0.9."
        prompt = Prompt("Cut", about, self._cut_words()[1])
        self.shell.ask(prompt, lambda typed: self._set_cut(_typed_cut(typed)))

    def action_pick_label(self) -> None:
        number = self.run.number

        def chosen(label: str) -> None:
            self._labels[number] = label
            self.sync()

        self.shell.ask(SearchDialog("Keep…", "", self.run.model.core.label_names), chosen)

    def action_next_field(self) -> None:
        if self.groups.region:  # or else this first shows the current one
            self._field += 1
        self.groups.move_to(0)
        self.action_page("groups")

    def action_page(self, name: str) -> None:
        self._only = None
        super().action_page(name)

    def back(self) -> bool:
        if self._linked_from:
            self._only = None
        return super().back()

    @on(Table.Chosen)
    def _chosen(self, event: Table.Chosen) -> None:
        if self._preview is None or self.blocked:
            return
        if event.table in self.documents:
            text = " ".join(self._preview.documents[event.item].text.splitlines())
            label = self.token_of(self.label)
            self.go("explain", text=text, label=label, versus=None, held_out=False)
            return
        if event.table is self.groups:
            self._only = f"only {event.item.value}", event.item.ranks.tolist()
        elif self._index is not None:
            ranks = self._index.ranks_with(event.item).tolist()
            self._only = f"only those with “{event.item.text}”", ranks
        self.set_page("groups" if event.table is self.groups else "features")
        self.follow("documents")

    def _cut_words(self) -> list[str]:
        if self.cut.top is None:
            return ["--threshold", str(self.cut.threshold)]
        return ["--top", f"{100 * self.cut.top:g}%"]

    def export(self) -> Export | None:
        if (preview := self._preview) is None or self._index is None:
            return None
        kept = preview.kept(self.cut)
        rows = (
            [float(preview.scores[rank]), rank < kept, str(each.place), each.text]
            for rank, each in enumerate(preview.documents)
        )
        page = printouts.filter_page(preview, self._strongest, self.cut)
        title = f"What {self.run.file} keeps of {self.data.name}"
        return Export(title, list(page), ["score", "kept", "from", "text"], rows)

    def command(self) -> Sequence[object]:
        start = ["filter", self.run.file, *self.data.source.paths, "--output", "kept"]
        flags = self.data.data_flags(labelled=False)
        return [*start, f"--keep={self.label}", *self._cut_words(), *flags]
