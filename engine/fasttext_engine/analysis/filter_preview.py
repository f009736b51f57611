"""What a filter keeps of a sample of documents, wherever its cut is.

Documents are ranked by score, so a cut is a count: that many from the top are kept.
"""

import re
from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.text.blocks import text_blocks
from fasttext_engine.text.readers.accounting import RowPlace

LENGTH, NO_VALUE = "text length", "(none)"
LENGTHS = (10, 30, 100, 300, 1000, 3000, 10_000)  # words
SOURCE_LIKE = re.compile(r"source|domain|dataset|subset|set_name|origin", re.I)
MOST_NUMBERS = 30  # distinct ones; a field with more is a measure, and names no groups
SUREST = 1e-6  # a probability nearer to 0 or 1 is drawn at the end of the axis


@dataclass(frozen=True, slots=True)
class SampledDocument:
    text: str
    place: RowPlace
    fields: dict[str, str]  # the short values of its other columns


@dataclass(frozen=True, slots=True)
class CorpusSample:
    documents: tuple[SampledDocument, ...]  # each has a text
    read: int  # the rows that they were drawn from
    files_read: int
    files: int
    is_whole: bool  # those files were read to their ends


@dataclass(frozen=True, slots=True)
class FilterCut:
    """Either a top share or a threshold. With both, the share says how many ties are kept."""

    top: float | None = None
    threshold: float | None = None


@dataclass(frozen=True, slots=True)
class FieldGroup:
    value: str
    ranks: Ints  # of its documents, in order
    kept: int


def top_count(scored: int, share: float) -> int:
    """Return the nearest whole number of documents, and at least one if there is any."""
    return min(max(round(share * scored), 1), scored)


def spelled(score: np.float32) -> float:
    """Return the shortest decimal that stands for a score, such as 0.7 for 0.699999988."""
    return float(str(score))


class FilterPreview:
    def __init__(self, predictor: Predictor, sample: CorpusSample, label: str) -> None:
        self.predictor, self.sample = predictor.folded(), sample  # as `filter` scores them
        self.label_id = predictor.model.find_label(label)
        self.label = predictor.model.label_names[self.label_id]
        blocks = text_blocks([each.text for each in sample.documents])
        scores = self.predictor.probabilities(blocks, self.label_id)
        order = np.argsort(-scores, kind="stable")
        self.scores: Floats = scores[order]
        self.documents = [sample.documents[at] for at in order.tolist()]
        self.log_odds = self.log_odds_of(self.scores)
        self._groups = _groups_by_field(self.documents)

    @staticmethod
    def log_odds_of(scores: Floats | float) -> Floats:
        """Scores pile up at 0 and 1, and spread out on this scale."""
        chances = np.clip(np.asarray(scores, np.float64), SUREST, 1 - SUREST)
        return np.log(chances / (1 - chances))

    def kept(self, cut: FilterCut) -> int:
        wanted = len(self.scores) if cut.top is None else top_count(len(self.scores), cut.top)
        if cut.threshold is None:
            return wanted
        least = np.float32(cut.threshold)
        return min(max(wanted, int((self.scores > least).sum())), int((self.scores >= least).sum()))

    def threshold(self, cut: FilterCut) -> float:
        return spelled(self.scores[self.kept(cut) - 1]) if cut.threshold is None else cut.threshold

    def histogram(self, bins: int, kept: int) -> tuple[Floats, Ints, Ints]:
        """Return the bins' edges in log odds, and how many kept and dropped documents each has."""
        edges = np.linspace(self.log_odds[-1] - 0.01, self.log_odds[0] + 0.01, bins + 1)
        sides = self.log_odds[:kept], self.log_odds[kept:]
        return edges, np.histogram(sides[0], edges)[0], np.histogram(sides[1], edges)[0]

    @property
    def fields(self) -> list[str]:
        """Those that divide the documents into groups, the likeliest to matter first."""
        return list(self._groups)

    def groups(self, field: str, kept: int) -> list[FieldGroup]:
        return [
            FieldGroup(value, ranks, int(np.searchsorted(ranks, kept)))
            for value, ranks in self._groups[field].items()
        ]


def _groups_by_field(documents: list[SampledDocument]) -> dict[str, dict[str, Ints]]:
    """Each field's largest group is first, but lengths go from short to long."""
    found = {}
    for name in dict.fromkeys(name for each in documents for name in each.fields):
        values = [each.fields.get(name, NO_VALUE) for each in documents]
        counts = Counter(values)
        is_number = all(value.lstrip("-").isdecimal() for value in counts.keys() - {NO_VALUE})
        repeats = sum(count for count in counts.values() if count > 1) >= len(values) / 10
        if len(counts) > 1 and repeats and (not is_number or len(counts) <= MOST_NUMBERS):
            found[name] = _ranks_of(values, [value for value, _ in counts.most_common()])
    names = sorted(found, key=lambda name: (not SOURCE_LIKE.search(name), len(found[name])))
    bands = [f"{low:,} to {high - 1:,} words" for low, high in pairwise((1, *LENGTHS))]
    bands.append(f"{LENGTHS[-1]:,} words or more")
    lengths = [bands[bisect(LENGTHS, len(each.text.split()))] for each in documents]
    return {name: found[name] for name in names} | {LENGTH: _ranks_of(lengths, bands)}


def _ranks_of(values: list[str], order: list[str]) -> dict[str, Ints]:
    ranks: dict[str, list[int]] = {value: [] for value in order}
    for rank, value in enumerate(values):
        ranks[value].append(rank)
    return {value: np.array(each) for value, each in ranks.items() if each}
