from app_driver import running
from fasttext_engine.analysis.tree import Descent
from fasttext_explorer.cli.main import main
from inspected import SAMPLE, sample_model, saved

TEXT = "the jug is cracked, how do I return it"


async def test_a_path_is_walked_folded_searched_and_built(tmp_path, capsys):
    predictor = sample_model(loss="hs")
    model, (best, _) = predictor.model, predictor.predict_one(TEXT, 3, 0)
    names = [model.label_names[label] for label in best]
    async with running(saved(predictor, tmp_path), size=(80, 24)) as app:
        await app.press("4")
        await app.type(TEXT)
        assert f"{names[0]}  code {model.tree.code(best[0])}" in app.screen
        await app.press("enter", "home", "enter")
        assert "▸ 12 labels" in app.screen and "Pushes toward" in app.screen
        await app.press(*["right"] * len(model.tree.code(best[0])))
        assert app.app.focused.item.node == best[0]

        await app.press("l")
        await app.type("spam")
        await app.press("enter")
        assert f"the answer is {names[0]}" in app.screen
        command = app.app.view.command()

        await app.press("f", "k", "k", "end")
        [found] = [line for line in app.screen.splitlines() if "best so far" in line]
        assert [word for word in found.split() if word in model.label_names] == names
        assert "pruned" in app.screen

        await app.press("b")
        assert f"Merge 1 of 11  {model.label_names[-1]}" in app.screen
        await app.press("end", "left")
        assert "Merge 10 of 11" in app.screen and "3 left" in app.screen
    assert main(command) == 0 and "Path to spam" in capsys.readouterr().out


async def test_one_key_trains_a_run_that_uses_the_tree():
    async with running(SAMPLE, "-epoch", 2, "-dim", 8) as app:
        await app.press("4", "escape")
        assert "the head is softmax" in app.screen and "Pushes" not in app.screen
        await app.press("t")
        await app.trained()
        await app.see("Pushes toward")
        await app.press("f")  # a key, not a letter typed over the text
        assert "Search for the top 1" in app.screen


async def test_the_search_is_replayed_only_on_its_own_page(tmp_path, monkeypatch):
    searches, search = [], Descent.search
    monkeypatch.setattr(Descent, "search", lambda *a: searches.append(a) or search(*a))
    async with running(saved(sample_model(), tmp_path)) as app:
        await app.press("4", "a", "escape", "b")
        assert not searches
        await app.press("f")
        await app.see("Step 1 of")
