"""The smallest edits that change the answer, each as a sentence."""

from collections.abc import Iterator

from rich.text import Text

from fasttext_engine.analysis.edits import Edit
from fasttext_explorer.printouts.explanation.explained import MOST_LETTERS, Explained, chance
from fasttext_explorer.widgets.columns import shortened
from fasttext_explorer.widgets.marks import literal

MOST_NAMED = 4
SHORTEST_NAME = 8  # cells


def flips(explained: Explained, width: int) -> Iterator[tuple[Edit | None, Text]]:
    """Yield the removal and the addition, if they have been looked for."""
    if (edits := explained.edits) is None:
        return
    goal = literal(f"gives {explained.name(edits.goal)}" if edits.goal else "flips it")
    for edit, verb in ((edits.flip_by_removing, "remove"), (edits.flip_by_adding, "add")):
        if edit is None:
            yield None, Text.assemble(f"found nothing to {verb} that ", goal, style="dim")
        else:
            yield edit, _sentence(explained, edit, verb, width)


def _sentence(explained: Explained, edit: Edit, verb: str, width: int) -> Text:
    """Name as many of the strongest words as leave room for the outcome."""
    gone, result = set(edit.removed), explained.result
    words = [result.words[row[0]].text for row in explained.rows if row and row[0] in gone]
    words += edit.added
    answer = literal(explained.name(edit.answer), "yellow")
    for count in range(min(len(words), MOST_NAMED), 0, -1):
        named = literal(" ".join(f"“{word[:MOST_LETTERS]}”" for word in words[:count]), "bold")
        more = f" and {len(words) - count:,} more" if len(words) > count else ""
        outcome = Text.assemble(more, " and it becomes ", answer, f" {chance(edit.probability)}")
        room = max(width - len(verb) - 1 - outcome.cell_len, SHORTEST_NAME)
        if named.cell_len <= room:
            return Text.assemble(f"{verb} ", named, outcome)
    return Text.assemble(f"{verb} ", shortened(named, room, keep_end=True), outcome)
