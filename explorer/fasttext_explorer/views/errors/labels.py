"""The page of the Errors view that scores each label, and shows its strongest features."""

from math import nan
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from fasttext_engine.analysis.report import LabelScore
from fasttext_engine.analysis.top_features import TopFeature, TopFeatures
from fasttext_engine.api.model import Model
from fasttext_explorer.exports import Export
from fasttext_explorer.printouts.evaluation import label_listing
from fasttext_explorer.printouts.listing import Listing, faint, filled, name_column, number_column
from fasttext_explorer.shell.dialogs import SearchDialog
from fasttext_explorer.views.errors.page import ErrorsPage, table_of
from fasttext_explorer.views.errors.scores import ScoresView
from fasttext_explorer.views.lines import show_lines
from fasttext_explorer.views.listings import clear, fill
from fasttext_explorer.views.paged import CENSUS
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.table import Table

RANKING = "ranking features"
MOST_FEATURES = 40


class LabelsPage(ErrorsPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "find", "Find", tooltip="Find a label by name"),
        Binding("h", "path", "Huffman", tooltip="Show the label's Huffman path"),
    ]
    DEFAULT_CSS = """
    LabelsPage > Horizontal > .subjects { width: 2fr !important; }
    """

    def __init__(self, view: ScoresView) -> None:
        super().__init__(view)
        self._ngrams = Table(classes="panel details")
        self._shown: object = None
        self._top_features: TopFeatures | None = None

    def compose(self) -> ComposeResult:
        yield Horizontal(self.subjects, Vertical(self.details, self._ngrams))

    def redraw(self) -> None:
        view, run = self.view, self.view.run
        if (shown := (run.number, view.evaluation, view.k, view.threshold)) != self._shown:
            self._shown = shown
            scores = view.evaluation and view.evaluation.label_scores(view.k, view.threshold)
            if scores:
                fill(self.subjects, label_listing(scores), cursor=0, enter="mistakes")
            else:
                fill(self.subjects, _count_listing(run.model))
        census, self._top_features = view.census(), None
        if census is not None:
            model = run.evaluation_set.model if run.evaluation_set else run.model
            self._top_features = view.need(
                RANKING, lambda _: model.inspector.top_features(census), run.version
            )
        self._ngrams.display = run.model.core.settings.has_ngrams
        self._show_features()

    @on(Table.Highlighted, ".subjects")
    def _show_features(self) -> None:
        view, top_features = self.view, self._top_features
        if view.blocked:
            return
        if top_features is None:
            clear(self._ngrams, "Strongest n-grams", "")
            waiting = view.waiting_for(RANKING if view.census() else CENSUS)
            clear(self.details, "Strongest words", waiting)
            return
        label = self.subjects.item.label

        def show(found: tuple[list[TopFeature], list[TopFeature]]) -> None:
            fill(self.details, _feature_listing("Strongest words", label, found[0]))
            fill(self._ngrams, _feature_listing("Strongest n-grams", label, found[1]))

        view.ask(
            lambda: (
                top_features.words(label, MOST_FEATURES),
                top_features.ngrams(label, MOST_FEATURES),
            ),
            show,
            key="features",
        )

    def open_subject(self) -> None:
        if self.view.evaluation is None:
            super().open_subject()
        else:
            self.view.open_mistakes(self.subjects.item.label)

    @on(Table.Chosen, ".details")
    def _open_feature(self, event: Table.Chosen) -> None:
        feature: TopFeature = event.item
        if feature.kind != "subword":
            self.view.go("subwords", word=feature.text, held_out=True)
        elif self.view.run.corpus is None:
            self.view.go("subwords", word=feature.text.removeprefix("<").removesuffix(">"))
        else:
            show_lines(self.view, feature.text, feature.kind)

    def action_path(self) -> None:
        if not self.view.blocked:
            label = self.view.token_of(self.subjects.item.label)
            self.view.go("huffman", label=label, versus=None)

    def action_find(self) -> None:
        def move_to(label: LabelScore) -> None:
            self.subjects.action_step(labels.index(label) - self.subjects.cursor)

        labels = self.subjects.items
        self.view.shell.ask(SearchDialog("Label", "", labels, lambda each: [each.label]), move_to)

    def export(self) -> Export | None:
        return self.view.export_report(*table_of(LabelScore, self.subjects.items))


def _count_listing(model: Model) -> Listing:
    """List the labels of a model that has no data to be scored on."""
    names, counts = model.core.label_names, model.core.dictionary.label_counts.tolist()
    labels = [
        LabelScore(name, lines=count, predicted=0, precision=nan, recall=nan, f1=nan)
        for name, count in zip(names, counts, strict=True)
    ]
    most = max(1, *counts)
    columns = name_column("label", names), number_column("in training", most), Column()

    def cells(each: LabelScore) -> list[Cell]:
        return [each.label, f"{each.lines:,}", filled(each.lines / most, widest=60)]

    return Listing("Labels", columns, labels, cells)


def _feature_listing(title: str, label: str, features: list[TopFeature]) -> Listing:
    columns = (
        Column("", 8, share=2),
        number_column("count", max((each.count for each in features), default=0)),
        Column("", 3, share=1, needs=34),
    )

    def cells(each: TopFeature) -> list[Cell]:
        return [each.text, faint(each.count), filled(each.strength / features[0].strength, "green")]

    return Listing(
        title, columns, features, cells, empty="No feature favours this label.", note=label
    )
