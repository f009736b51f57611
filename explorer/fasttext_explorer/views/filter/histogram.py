"""The histogram of a sample's scores, on which a click moves the cut."""

import math
from dataclasses import dataclass

from textual import events
from textual.message import Message

from fasttext_engine.analysis.filter_preview import FilterCut, FilterPreview
from fasttext_explorer.printouts.filtering import cut_line, histogram_lines, sample_note
from fasttext_explorer.widgets.canvas import Canvas, set_title


class Histogram(Canvas):
    @dataclass
    class Clicked(Message):
        threshold: float

    _preview: FilterPreview | None = None

    def show_scores(self, preview: FilterPreview, cut: FilterCut) -> None:
        self._preview = preview
        set_title(self, cut_line(preview, cut), f"← → move the cut · {sample_note(preview.sample)}")
        self.draw(lambda width, height: histogram_lines(preview, cut, width, height))

    def clear(self) -> None:
        self._preview = None
        set_title(self, "Scores")
        self.show()

    def on_click(self, event: events.Click) -> None:
        if self._preview is not None and (offset := event.get_content_offset(self)) is not None:
            edges, _, _ = self._preview.histogram(self.size.width, 0)
            self.post_message(self.Clicked(round(1 / (1 + math.exp(-edges[offset.x])), 7)))
