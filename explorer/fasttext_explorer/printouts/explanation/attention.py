"""The word-by-word matrix of a model that pools with self-attention."""

from rich.text import Text

from fasttext_explorer.printouts.explanation.explained import Explained
from fasttext_explorer.widgets.marks import literal, tint

TITLE = "attention of each row's word to the others, in %"


def matrix_lines(
    explained: Explained, dark: bool, width: int, height: int, around: int = 0
) -> list[Text]:
    """Return how much the word of each row attends to each other, near the word `around`."""
    if (links := explained.result.attention) is None:
        return []
    places, block = links.words.tolist(), links.matrix.shape[1]
    centre = min(range(len(places)), key=lambda unit: abs(places[unit] - around))
    first = centre // block * block
    size = min(block, len(places) - first)
    cell = min(max((width - 12) // size, 4), 9)

    def window(room: int) -> range:
        room = min(max(room, 1), size)
        start = min(max(centre - room // 2, first), first + size - room)
        return range(start, start + room)

    def word(unit: int, room: int, style: str) -> Text:
        name = literal(
            explained.result.words[places[unit]].text, "bold" if unit == centre else style
        )
        name.truncate(room - 1, overflow="crop", pad=True)
        return Text.assemble(name, " ")

    columns = window((width - 12) // cell)
    lines = [Text.assemble(" " * 12, *(word(unit, cell, "dim") for unit in columns))]
    for row in window(height - 1):
        shares = links.matrix[row, columns.start - first : columns.stop - first].tolist()
        cells = (
            Text(
                (f"{100 * share:.0f}" if share >= 0.005 else "·").center(cell),
                tint(share**0.5 * 1.3, dark, "blue"),
            )
            for share in shares
        )
        lines.append(Text.assemble(word(row, 12, ""), *cells))
    return lines
