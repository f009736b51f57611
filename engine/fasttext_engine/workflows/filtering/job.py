"""The jobs of `filter`: saving a file's scores, and writing the rows that a cut keeps."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fasttext_engine.compute.arrays import Floats
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.storage import urls
from fasttext_engine.text.readers.kept_rows import KeptRows, require_new_column, write_kept
from fasttext_engine.text.readers.shards import Part, Shard, Texts
from fasttext_engine.text.readers.streams import packed
from fasttext_engine.workflows.filtering.cut import SCORE
from fasttext_engine.workflows.scoring_job import Job, OutputJob, Tick, predictor_for
from fasttext_engine.workflows.scoring_threads import Cores

ScoredParts = Generator[tuple[Part, Floats], None, None]


def scores_of(predictor: Predictor, texts: Texts) -> Floats:
    """`predictor` is limited to one label. A row with no text gets NaN."""
    scores = predictor.predict([texts.block], threads=1).probabilities[:, 0].astype(SCORE)
    scores[texts.is_empty] = np.nan
    return scores


def _score_and_save(job: Job, path: Path, shard: Shard, cores: Cores, tick: Tick) -> ScoredParts:
    predictor = predictor_for(job.model, job.options.labels)

    def score(part: Part) -> tuple[Part, Texts, Floats]:
        texts = part.texts()
        return part, texts, scores_of(predictor, texts)

    with urls.whole_write(path) as file, closing(cores.map(score, shard.parts())) as results:
        for part, texts, scores in results:
            shard.counts.add(texts.counts)
            file.write(scores.tobytes())
            yield part, scores
            tick(len(texts.block))
        job.input.check()


def _with_saved(job: Job, path: Path, shard: Shard, cores: Cores, tick: Tick) -> ScoredParts:
    size, _, _ = urls.stamp(path)
    damaged = InputError(f"{path} does not fit {job.input.path}. Delete it, and run again.")
    parts = cores.map(lambda part: (part, len(part) * SCORE.itemsize), shard.parts())
    with urls.open_to_read(path) as file, closing(parts):
        for part, wanted in parts:
            if len(data := file.read(wanted)) < wanted:
                job.input.check()
                raise damaged
            yield part, np.frombuffer(data, SCORE)
            tick(job.input.size_hint * wanted // max(size, 1))
        if file.read(1):
            job.input.check()
            raise damaged


@dataclass(frozen=True)
class ScoresJob(Job):
    """Its output is a file of scores."""

    column: str

    def run(self, shard: Shard, cores: Cores, tick: Tick) -> int:
        require_new_column(shard, self.column)  # now, and not after the whole corpus is scored
        return sum(len(part) for part, _ in _score_and_save(self, self.output, shard, cores, tick))


@dataclass(frozen=True)
class KeepJob(OutputJob):
    """It scores the rows as it goes, unless their scores are saved."""

    column: str
    scores: Path
    threshold: float
    ties: int | None  # how many of the rows at the threshold to keep, if not all

    def run(self, shard: Shard, cores: Cores, tick: Tick) -> int:
        require_new_column(shard, self.column)
        source = _with_saved if self.scores.is_file() else _score_and_save
        with (
            self.writing() as file,
            packed(file, self.output.name, cores.share) as unpacked,
            closing(source(self, self.scores, shard, cores, tick)) as scored,
        ):
            write_kept(unpacked, shard, self.column, self._kept(scored))
        return shard.counts.read

    def _kept(self, scored: ScoredParts) -> Iterator[KeptRows]:
        least, ties_left = np.float32(self.threshold), self.ties
        for part, scores in scored:
            self.watch_receipt()
            is_kept = scores > least
            tied = np.flatnonzero(scores == least)[:ties_left]
            is_kept[tied] = True
            if ties_left is not None:
                ties_left -= len(tied)
            if is_kept.any():
                yield KeptRows(part, np.flatnonzero(is_kept), scores[is_kept])
