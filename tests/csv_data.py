"""A small table with awkward texts, and reading it back, for the tests of CSV."""

import csv
import io

from fasttext_engine.text.source import Source, read_blocks

TEXTS = ["my card, please", 'he said "no"; twice', "two\nlines here", "很好 看 the film", "a | b c"]
ROWS = [(f"{TEXTS[n % 5]} {n}", ["New York", "New Delhi", "other"][n % 3]) for n in range(30)]
WANTED = [[f"__label__{label.replace(' ', '␣')}", *text.split()] for text, label in ROWS]


def table(rows=ROWS, header=("text", "label"), **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(
        [header, *rows] if header else rows
    )
    return file.getvalue()


def read_saved(folder, content, name="data.csv", labelled=True, **columns):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    data = b"".join(read_blocks(Source(path, **columns), labelled=labelled))
    return [line.split() for line in data.decode(errors="replace").split("\n")[:-1]]
