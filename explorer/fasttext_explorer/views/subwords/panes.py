"""The panes of the Subwords view, and the questions that fill them."""

import re
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical

from fasttext_engine.analysis.buckets import BucketEntry, Census
from fasttext_engine.analysis.subwords import Breakdown
from fasttext_engine.errors import counted
from fasttext_explorer.printouts.subwords import (
    NO_BUCKETS,
    about_own_row,
    row_listing,
    sizing_listing,
)
from fasttext_explorer.views.listings import clear, fill
from fasttext_explorer.views.paged import CENSUS, PagedView
from fasttext_explorer.views.subwords.bucket_map import BucketMap
from fasttext_explorer.views.subwords.lists import (
    MOST_WORDS,
    bucket_listing,
    dictionary_listing,
    main_labels,
    neighbour_listing,
)
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.grid import Grid
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.widgets.text_box import TextBox

ANALOGY = re.compile(r"\s*(\S+)\s+[-−]\s+(\S+)\s+\+\s+(\S+)\s*")
VECTORS, SEARCH = "computing word vectors", "reading the dictionary"
LOOKED_UP = 4  # n-grams from the cursor down, since each takes a pass over the data's words
FIRST_ROWS = 8  # in sight on a small screen
MOST_EAGER_FLOATS = 50_000_000  # more word vectors than this are worked out only on the Words page


def _first_row(word: Breakdown) -> int:
    """Return the row to open on: a phrase's own n-gram, or else one with collisions."""
    if word.tied_to:  # its own row explains the others
        return 0
    ranks = [
        (
            part.kind == "word n-gram" and part.text == word.word,
            sum(other.count for other in part.others) if at < FIRST_ROWS else 0,
            part.bucket is not None,
        )
        for at, part in enumerate(word.subwords)
    ]
    return ranks.index(max(ranks)) if ranks else 0


class SubwordsPanes(PagedView):
    NEEDS = "model"
    PAGES: ClassVar = {"n-grams": "n", "buckets": "b", "words": "w"}
    SCOPED_CSS = False
    DEFAULT_CSS = """
    SubwordsPanes {
        #panels, #left, #right, #pair, #words, .panel { width: 1fr; height: 1fr; }
    }
    .-narrow SubwordsPanes, .-short SubwordsPanes {
        #map, #sizes, #words, &.-buckets #left, &.-words #rows, &.-words #right { display: none; }
        &.-buckets #map, &.-buckets #sizes, &.-words #words { display: block; }
        &.-n-grams #left { height: 2fr; }
        #pair { layout: horizontal; }
        &.-buckets #pair { height: 10; }
        #sizes { width: 35; }
    }
    .-wide.-tall SubwordsPanes {
        #panels { layout: horizontal; }
        #left { width: 3fr; }
        #right { width: 2fr; }
        #rows { height: 2fr; }
        #sizes { height: 10; }
        #map { height: 2fr; }
        #pair { height: 3fr; }
    }
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._box = TextBox(placeholder="a word, part of one, or a - b + c")
        self._rows, self._entries, self._sizes, self._near, self._found = (
            Table(id=part, classes="panel")
            for part in ("rows", "entries", "sizes", "near", "found")
        )
        self._map = BucketMap(id="map", classes="panel")
        self._word: Breakdown | None = None
        self._moved, self._kind = False, "labels"
        self._labels: dict[BucketEntry, Text] = {}  # of the lines of the bucket's n-grams
        self._census: Census | None = None
        self._asked: dict[str, object] = {}  # what each list was last asked for

    def compose(self) -> ComposeResult:
        yield from (self._box, self.strip)
        with Container(id="panels"):
            with Vertical(id="left"):
                yield self._rows
                yield Horizontal(self._near, self._found, id="words")
            with Vertical(id="right"):
                yield self._map
                yield Container(self._entries, self._sizes, id="pair")

    def main_part(self) -> Canvas | Table:
        if self.page == "buckets":
            return self._map
        return self._near if self.page == "words" else self._rows

    def on_resize(self) -> None:
        if self._composed and not self.blocked:
            self._show_neighbours()

    @property
    def _shown_word(self) -> str:
        return match[1] if (match := ANALOGY.fullmatch(self.state.word)) else self.state.word

    def redraw(self) -> None:
        if self._kind != self.run.kind:  # word vectors are trained for their neighbours
            self._kind = self.run.kind
            self.set_page("words" if self._kind == "text" else "n-grams")
        inspector, word = self.state.model.inspector, self._shown_word
        self._box.put(self.state.word)
        set_title(self._box, "Word", self.weights_note())
        self.draw_strip(Text(self._features(), "dim"))
        self._census = census = self.census()
        self._map.open(census, self._no_census())
        if census:
            fill(self._sizes, sizing_listing(census.load), cursor=None)
        else:
            clear(self._sizes, "Collisions by bucket count", self._no_census())
        self.ask(lambda: inspector.break_down(word, census), self._show_word, failed=self._refuse)
        self._show_dictionary()
        self._show_neighbours()

    def _features(self) -> str:
        model = self.run.model
        features = model.inspector.describe_features()
        if model.core.settings.has_ngrams:
            features += f", {counted(model.core.settings.bucket, 'bucket')}"
        return features

    def _no_census(self) -> str:
        if self._census is None:
            return self.waiting_for(CENSUS)
        return self._census.load.missing or NO_BUCKETS

    def _refuse(self, message: str) -> None:
        self._word = None
        clear(self._rows, "N-grams", message if self.state.word.strip() else "Type a word.")
        clear(self._entries, "Bucket", "")

    def _show_word(self, word: Breakdown) -> None:
        # Until the user moves the cursor, it may go to a better row when the census arrives.
        same = self._moved and self._word is not None and self._word.word == word.word
        self._word, self._moved = word, same
        listing = row_listing(word, self.run.model.core.settings.supervised)
        if not same:
            self._rows.move_to(0)
        fill(self._rows, listing, cursor=None if same else _first_row(word))
        if self._map.has_focus or (same and self._entries.has_focus):
            self._show_bucket(self._map.cursor)
        else:
            self._follow_row()

    @on(Table.Highlighted, "#rows, #entries")
    @on(Grid.Highlighted)
    def _note_move(self) -> None:
        self._moved = True

    @on(Table.Highlighted, "#rows")
    def _follow_row(self) -> None:
        part = self._rows.item
        if part is None or part.bucket is None:
            self.drop("labels")
            own = f"{about_own_row(self._word)} Enter lists its lines." if self._word else ""
            clear(self._entries, "Bucket", own if part else "")
        else:
            self._map.cursor = part.bucket
            self._map.update()
            self._show_bucket(part.bucket)

    @on(Table.Highlighted, "#entries")
    @on(Grid.Highlighted)
    def _follow_map(self) -> None:
        self._show_bucket(self._map.cursor)

    def _show_bucket(self, bucket: int) -> None:
        if self.blocked:
            return
        census, run, part = self._census, self.run, self._rows.item
        if census is None or not 0 <= bucket < census.load.buckets:
            clear(self._entries, "Bucket", self._no_census())
            return
        own = part.text if part and part.bucket == bucket else None
        entries, model = census.entries(bucket, MOST_WORDS), self.state.model

        def show(labels: dict[BucketEntry, Text], cursor: int | None = None) -> None:
            self._labels |= labels
            listing = bucket_listing(model, census, bucket, entries, self._labels, own)
            fill(
                self._entries,
                listing,
                cursor=cursor,
                enter="" if run.corpus is None else "its lines",
            )

        if not self._is_shown("bucket", census, bucket):
            self._labels = {}
        show({}, None if self._entries.has_focus else 0)
        prefix, near = run.model.core.settings.label, entries[self._entries.cursor :][:LOOKED_UP]
        if census.corpus is not None and (index := self.need("indexing", run.index)):
            self.ask_slowly("", partial(main_labels, near, prefix, index), show, key="labels")

    def _is_shown(self, key: str, *question: object) -> bool:
        """Whether a list was last asked the same, so that it may keep its rows and its cursor."""
        before, self._asked[key] = self._asked.get(key), question
        return before == question

    def _show_dictionary(self) -> None:
        model, part = self.run.model, self._shown_word.strip()
        search = self.need(SEARCH, lambda _: model.inspector.word_search())
        if self._is_shown("found", search, part) and search:
            return
        if search is None:
            clear(self._found, "Dictionary", self.waiting_for(SEARCH))
            return
        size = model.core.dictionary.n_words
        self.ask(
            lambda: search.holding(part, MOST_WORDS),
            lambda found: fill(self._found, dictionary_listing(part, found, size)),
            key="found",
        )

    def _show_neighbours(self) -> None:
        run, model, typed = self.run, self.state.model, self.state.word
        is_large = (
            run.model.core.dictionary.n_words * run.model.core.settings.dim > MOST_EAGER_FLOATS
        )
        if self.page != "words" and (is_large or not self.query_one("#words").display):
            self._asked.pop("near", None)
            clear(
                self._near, "Nearest", "Press w to compute every word's vector." if is_large else ""
            )
            return
        stamp = run.version, model.core  # each fold has its own weights
        vectors = self.need(VECTORS, model.inspector.word_vectors, stamp)
        if self._is_shown("near", vectors, typed) and vectors:
            return
        if vectors is None:
            clear(self._near, "Nearest", self.waiting_for(VECTORS))
            return
        terms = match.groups() if (match := ANALOGY.fullmatch(typed)) else ()
        self.ask(
            lambda: neighbour_listing(vectors, typed, terms, run.active),
            lambda listing: fill(self._near, listing),
            key="near",
        )
