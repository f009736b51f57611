"""One step's candidates on both sides of the cut, and how a score is computed."""

import itertools
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from fasttext_engine.search.trace import CUT_OFF, Candidate, Fate
from fasttext_explorer.printouts.beam.marks import FATES, Paths, label, number, spelled

NUMBER = 7  # cells for each figure
LEAD = 6  # cells for the rank and the signs
FATE = 11  # cells for its sign and its word
ROOM_FOR_FATES = 64


def candidate_lines(paths: Paths, step: int, cells: int, places: Sequence[int]) -> list[Text]:
    """Return a header, the cut, and these of `paths.rows(step)`."""
    trace, rows = paths.trace, paths.rows(step)
    cut = trace.steps[step - 1].cut
    covers = cells >= ROOM_FOR_FATES and any(row.coverage for row in rows)
    titles = ["token", "total", "cover", "score"] if covers else ["token", "total", "score"]
    fate_cells = FATE if cells >= ROOM_FOR_FATES else 2
    room = max(8, cells - LEAD - NUMBER * len(titles) - fate_cells)
    header = f"{'#':>3}   {'output':{room}}" + "".join(f"{title:>{NUMBER}}" for title in titles)
    lines = [Text(header, "dim")]
    for before, place in itertools.pairwise([-1, *places]):
        if before < cut <= place:
            lines.append(Text(" cut ".center(cells, "─"), "yellow"))
        candidate = rows[place]
        rank, sign, word = _rank_and_fate(paths, candidate, place)
        follows_gap = place > before + 1 and 0 < len(rank) < 3
        line = Text(f"⋮{rank:>2}" if follows_gap else f"{rank:>3}")
        line.append_text(paths.signs(candidate)).append(" ")
        line.append_text(spelled(candidate.path, trace.separator, room))
        for title in titles:
            line.append(
                f"{_figure(candidate, title):>{NUMBER}}", "bold" if title == "score" else ""
            )
        line.append(f" {sign:1} {word:{FATE}}"[:fate_cells])
        line.stylize_before(paths.style(candidate))
        lines.append(line)
    return lines


def fitting_cells(paths: Paths, most: int) -> int:
    """Return the width at which the last step's outputs need no shortening."""
    trace = paths.trace
    texts = (
        trace.separator.join(label(c.label) for c in row.path)
        for row in paths.rows(len(trace.steps))
    )
    longest = max(map(cell_len, texts), default=0)
    return min(most, max(ROOM_FOR_FATES, LEAD + longest + 4 * NUMBER + FATE + 4))


def _figure(candidate: Candidate, title: str) -> str:
    if title == "token" and candidate.fate in (Fate.HELD, Fate.EVICTED):
        return "·"
    figures = {
        "token": candidate.token_log_prob,
        "total": candidate.log_prob,
        "cover": candidate.coverage,
        "score": candidate.score,
    }
    value = figures[title]
    return number(value, 2 if abs(value) < 99 else 0)


def _rank_and_fate(paths: Paths, candidate: Candidate, place: int) -> tuple[str, str, str]:
    """Return a row's rank, and the sign and the word for its fate."""
    if candidate in paths.lost:
        fall = paths.lost[candidate][1].fall
        if fall is None or fall.step != candidate.length or not fall.rank:
            return "", "✗", "lost"
        return (str(fall.rank) if fall.rank < 1000 else ""), "✗", "pruned"
    rank = "" if candidate.fate is Fate.BLOCKED else str(place + 1)
    word = "cut off" if candidate.reason == CUT_OFF else candidate.fate.value
    return rank, FATES[candidate.fate][0], "" if candidate.fate is Fate.LIVE else word


def arithmetic(paths: Paths, candidate: Candidate) -> list[Text]:
    """Return two lines: what became of a candidate, and how its score comes about."""
    before = candidate.parent.log_prob if candidate.parent else 0.0
    parts: list[str | tuple[str, str]] = [f"({number(before, 3)}", (" before + ", "dim")]
    parts += [number(candidate.token_log_prob, 3), (" token", "dim")]
    parts += [f") ÷ {number(candidate.divisor, 3)}", (f" for length {candidate.length}", "dim")]
    if candidate.coverage:
        parts += [f" + {number(candidate.coverage, 3)}", (" cover", "dim")]
    parts += [" = ", (number(candidate.score, 3), "bold")]
    fate = candidate.reason
    if candidate in paths.lost:
        whose = "the expected" if paths.is_expected(candidate) else "the higher-scoring"
        fate = f"{whose} output, which the search has lost"
    about = f"  probability {candidate.probability:#.3g} · {fate}"
    style = f"bold {paths.style(candidate)} not dim"
    return [Text.assemble((label(candidate.label), style), about), Text.assemble(*parts)]
