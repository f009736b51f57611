"""The job of `score`: one line of JSON for each row of a file."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal

from fasttext_engine.fasttext.predictor import Predictions
from fasttext_engine.text.readers.columns import Chooser
from fasttext_engine.text.readers.shards import Part, Shard, Texts
from fasttext_engine.text.readers.table import to_json
from fasttext_engine.workflows.scoring_job import OutputJob, Tick, predictor_for
from fasttext_engine.workflows.scoring_threads import Cores

ANSWERS_AT_ONCE = 1 << 16  # lines times k: bounds memory when every label is asked for


@dataclass(frozen=True)
class LabelsJob(OutputJob):
    def run(self, shard: Shard, cores: Cores, tick: Tick) -> int:
        predictor = predictor_for(self.model, self.options.labels)
        k, threshold = predictor.wanted(self.options.k), self.options.threshold
        names = [to_json(name) for name in predictor.model.label_names]
        id_column, most = self._id_column(shard), max(ANSWERS_AT_ONCE // k, 1)

        def label(part: Part) -> tuple[Texts, list[str], Predictions | None]:
            texts, ids = part.texts(), _ids(part, id_column)
            if len(ids) > most:
                return texts, ids, None  # too many answers to hold, so they come in pieces
            return texts, ids, predictor.predict([texts.block], k, threshold, threads=1)

        lines = 0
        with self.writing() as file, closing(cores.map(label, shard.parts())) as results:
            for texts, ids, whole in results:
                self.watch_receipt()
                shard.counts.add(texts.counts)
                is_empty = texts.is_empty
                for block, starts in _parts(texts.block, ids, most):
                    found = whole or predictor.predict([block], k, threshold, cores.share)
                    found.ids[is_empty[: len(starts)]] = -1
                    is_empty = is_empty[len(starts) :]
                    file.write(_format(found, names, starts))
                lines += len(ids)
                tick(len(texts.block))
        return lines

    def _id_column(self, shard: Shard) -> int | None:
        if shard.table is None or shard.columns is None:
            return None
        return Chooser(shard.table, shard.reader.options).identifier(self.options.id_column)


def _ids(part: Part, column: int | None) -> list[str]:
    """Return each row's `"id": ..., `, or an empty string."""
    if column is None:
        return [""] * len(part)
    return [
        f'"id": {cell if type(cell) in (int, Decimal) else to_json(cell)}, '
        for cell in part.cells(column)
    ]


def _parts(block: bytes, ids: list[str], size: int) -> Iterator[tuple[bytes, list[str]]]:
    if len(ids) <= size:
        yield block, ids
        return
    lines = block.split(b"\n")[:-1]
    for start in range(0, len(ids), size):
        yield b"\n".join([*lines[start : start + size], b""]), ids[start : start + size]


def _format(found: Predictions, names: list[str], starts: list[str]) -> bytes:
    if found.ids.shape[1] == 1:  # the usual case needs no inner loop
        labels = [names[label] if label >= 0 else "" for label in found.ids[:, 0].tolist()]
        pairs = zip(labels, found.probabilities[:, 0].tolist(), strict=True)
        chances = [f"{chance:.6g}" if label else "" for label, chance in pairs]
    else:
        counts = (found.ids >= 0).sum(axis=1).tolist()
        rows = list(zip(found.ids.tolist(), found.probabilities.tolist(), counts, strict=True))
        labels = [", ".join([names[label] for label in ids[:count]]) for ids, _, count in rows]
        chances = [", ".join([f"{p:.6g}" for p in row[:count]]) for _, row, count in rows]
    lines = [
        f'{{{start}"labels": [{label}], "probabilities": [{chance}]}}\n'
        for start, label, chance in zip(starts, labels, chances, strict=True)
    ]
    return "".join(lines).encode()
