"""A pandas DataFrame as a table. pandas is never imported: whoever has a frame has it already."""

import sys
from typing import Any

from fasttext_engine.text.readers.table import BATCH_ROWS, InputTable, RowBatch, column_names

FRAME_NAME = "The DataFrame"


def is_frame(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))


class FrameTable(InputTable):
    """Its rows are slices of the frame."""

    def __init__(self, frame: Any) -> None:
        frame = frame.reset_index(drop=True)  # so that a slice goes by position
        parts = (frame[start : start + BATCH_ROWS] for start in range(0, len(frame), BATCH_ROWS))
        batches = (RowBatch(range(part.index[0] + 1, part.index[-1] + 2), part) for part in parts)
        super().__init__(FRAME_NAME, "a DataFrame", column_names(map(str, frame.columns)), batches)

    def column(self, rows: Any, position: int) -> list[Any]:
        return [_plain(cell) for cell in rows.iloc[:, position].tolist()]

    def fields(self, rows: Any) -> list[dict[str, Any]]:
        columns = [self.column(rows, position) for position in range(len(self.names))]
        return [dict(zip(self.names, row, strict=True)) for row in zip(*columns, strict=True)]


def _plain(cell: Any) -> Any:
    """A list of labels may be an array, a tuple or a set."""
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    if isinstance(cell, tuple):
        return list(cell)
    return cell.tolist() if hasattr(cell, "tolist") else cell
