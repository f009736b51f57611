import json
import pickle

import pytest

import fasttext_engine as fasttext
from fasttext_engine import seq2seq
from stored import STORED

ANSWERS = json.loads((STORED / "answers.json").read_text(encoding="utf-8"))
PICKLE = "v1-trained.pickle"


def test_every_stored_model_has_its_answer():
    assert {path.name for path in STORED.iterdir()} == {*ANSWERS, "answers.json", PICKLE}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_model_answers_as_it_did_when_written(name):
    expected = ANSWERS[name]
    if "output" in expected:
        assert seq2seq.load(STORED / name).generate([expected["text"]]) == [expected["output"]]
        return
    model = fasttext.load_model(STORED / name)
    assert model.get_sentence_vector(expected["text"]) == pytest.approx(
        expected["vector"], abs=1e-5
    )
    if "labels" in expected:
        found = dict(zip(*model.predict(expected["text"], k=-1), strict=True))
        assert found == pytest.approx(expected["labels"], abs=1e-5)


def test_a_stored_pickle_keeps_its_recipe():
    model = pickle.loads(pickle.dumps(pickle.loads((STORED / PICKLE).read_bytes())))
    assert model.predict("good")[0] == ("__label__yes",) and model.outcome.epochs == 30
    settings = model.recipe.settings
    assert (settings.dim, settings.ws, settings.seed, settings.rivals) == (2, 5, 7, 0)
