import random

import pytest
from rich.cells import cell_len
from rich.text import Text

from fasttext_engine.runs.monitor import Progress
from fasttext_engine.search.metrics import BLEU
from fasttext_explorer.cli.output import progress_line
from fasttext_explorer.figures import file_size, short_count
from fasttext_explorer.navigation import VIEWS
from fasttext_explorer.printouts.estimate import interval_text
from fasttext_explorer.printouts.listing import name_column
from fasttext_explorer.shell.bars import tab_line
from fasttext_explorer.widgets.columns import GAP, Column, column_widths, table_lines
from fasttext_explorer.workspace.decoder_run import DecoderRun

NAMES = ["balance_not_updated_after_transfer", "balance_not_updated_after_cheque", "日本語" * 9]


def lines(room):
    columns = name_column("", NAMES), Column("", 4, share=1, most=20), Column("", 3, right=True)
    return [line.plain for line in table_lines(columns, ([n, "", "end"] for n in NAMES), room)]


def test_names_get_their_room_before_a_bar_does():
    assert all(name in line for name, line in zip(NAMES[:2], lines(59), strict=False))
    assert cell_len(lines(500)[0]) < 80


@pytest.mark.parametrize("room", [17, 24, 29, 36])
def test_names_that_are_cut_stay_apart_and_the_last_column_stays_in_sight(room):
    shown = lines(room)
    assert all(cell_len(line) == room and line.endswith("end") for line in shown)
    assert room < 29 or len(set(shown)) == 3


def test_columns_that_can_fit_do():
    rng = random.Random(0)
    for _ in range(500):
        columns = [
            Column("", rng.randint(1, 6), rng.randint(0, 3), wants=rng.randint(0, 40))
            for _ in range(rng.randint(1, 6))
        ]
        widths = column_widths(columns, room := rng.randint(46, 200))
        assert sum(widths) + GAP * (len(columns) - 1) <= room
        assert all(width >= column.width for width, column in zip(widths, columns, strict=True))


def test_nine_tabs_keep_their_names_in_80_columns():
    names = [*VIEWS[:7], "label", "filter"]
    for current in names:
        line = tab_line(names, current, (), Text("run 1, unsaved", "dim"), 80).plain
        assert len(line) < 80 and line.endswith(" run 1")
        assert all(name.title() in line for name in names)
        busy = tab_line(names, "train", ("beam", "graph"), Text("training 50%", "yellow"), 80).plain
        assert "Explain" in busy and "Beam" not in busy and busy.endswith(" training 50%")
        busy = tab_line(names, current, (), Text("cross-validating 50%", "yellow"), 80).plain
        assert current.title() in busy and busy.endswith(" cross-validating 50%")


def test_bleu_is_no_percentage():
    run = DecoderRun()
    assert run.score_text(0.412) == "41.2%"
    run.measure = BLEU
    assert run.score_text(0.412) == "41.2"
    progress = Progress("training", 0.5, valid_score=0.412)
    assert progress_line(progress).endswith("held-out 41.2%")
    assert progress_line(progress, is_bleu=True).endswith("held-out BLEU 41.2")


def test_a_short_count_fits_a_matrix_cell_with_its_unit():
    units = {"k": 1e3, "M": 1e6, "G": 1e9}
    for power in range(9):
        for count in (int(first * 10**power) for first in (1, 3.14, 9.94, 9.96, 9.9996)):
            shown = short_count(count)
            value = float(shown.rstrip("kMG")) * units.get(shown[-1], 1)
            assert len(shown) <= 4 and value == pytest.approx(count, rel=0.05)


def test_a_small_file_has_a_size_and_a_high_interval_has_no_arrow(tmp_path):
    (path := tmp_path / "small.ftz").write_bytes(bytes(31_400))
    assert file_size(path) == "31.4 kB"
    assert interval_text((0.91, 0.997)) == "91–100%"
