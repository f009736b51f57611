import numpy as np
import pytest

from app_driver import running
from fasttext_engine import seq2seq
from fasttext_engine.workflows import decoders
from fasttext_explorer.samples import sample_path
from toy_scorers import RandomScorer


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / "model.ftx"
    seq2seq.train(sample_path("pairs.tsv"), epochs=1, dim=16, hidden=32, threads=1).save(path)
    return path


async def test_the_graph_is_of_the_beam_views_example_and_its_edges_can_be_walked(model_file):
    async with running(model_file, size=(80, 24)) as app:
        await app.press("n", "7")
        await app.see("a token")
        model, view = app.state.decoder.model, app.app.view
        source, target = model.examples[1]
        report = model.inspect(source, target)
        assert source in app.screen and f"loss {report.loss:.3g} a token" in app.screen
        await app.press("end", "left")
        assert report.nodes[view.table.cursor].name in report.nodes[-1].inputs
        assert "●" in app.screen and "└▶" in app.screen
        await app.press("right")
        await app.see("loss = cross_entropy(")
        await app.press("slash")
        await app.type("the [/b] car")
        await app.see("the search's winner")


@pytest.mark.parametrize(
    ("weight", "value", "mark"),
    [("logits.bias", np.nan, "! NaN"), ("bridge.bias", 1e3, "▼ vanishing")],
)
async def test_unhealthy_gradients_are_marked(model_file, weight, value, mark):
    async with running(model_file) as app:
        model = app.state.decoder.model
        model.weights[weight][:] = value
        model.updates += 1
        await app.press("7", "m")
        await app.see(mark)
        assert mark in next(line for line in app.screen.splitlines() if "●" in line)


async def test_a_model_with_no_graph_says_so(monkeypatch):
    monkeypatch.setattr(decoders, "open_scorer", lambda _: RandomScorer())
    async with running("hf:toy") as app:
        await app.press("7")
        await app.see("graph cannot be shown")


async def test_the_graph_is_of_beams_winner_and_warns_of_unknown_words(model_file):
    async with running(model_file, size=(100, 24)) as app:
        await app.press("slash")
        await app.type("the red zebra")
        await app.press("enter", *["minus"] * 4, "B")
        winner = app.app.view.answer.paths.trace.hypotheses[0].text
        assert winner != app.state.decoder.model.generate(["the red zebra"])[0]
        await app.press("7")
        await app.see(f"winner: {winner}")
        assert "Unknown to the model: zebra" in app.screen and "healthy" not in app.screen
        await app.press("x")
        await app.type("le zèbre.")
        await app.see("Unknown in the output: zèbre")
