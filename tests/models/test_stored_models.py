import json

import pytest

import fasttext_engine as fasttext
from fasttext_engine import seq2seq
from stored import STORED

ANSWERS = json.loads((STORED / "answers.json").read_text(encoding="utf-8"))


def test_every_stored_model_has_its_answer():
    assert {path.name for path in STORED.iterdir()} == {*ANSWERS, "answers.json"}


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
