import numpy as np
import pytest

import fasttext_engine
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.text.reading import corpus_of


@pytest.mark.parametrize("sureness", [0.01, 0.3, 3])
@pytest.mark.parametrize(("k", "threshold"), [(1, 0), (5, 0), (5, 0.004), (-1, 0.001)])
def test_the_tree_search_finds_what_trying_every_label_finds(sureness, k, threshold):
    random = np.random.default_rng(0)
    text = "".join(f"__label__{label} a\n" for label in random.zipf(1.2, 5000) % 900)
    model = Trainer(corpus_of([text.encode()], "lines"), Settings(loss="hs", dim=16)).model
    model.output[:] = random.normal(0, sureness, model.output.shape)
    hidden = random.normal(0, 0.5, (20, 16)).astype(np.float32)
    logits = hidden.astype(float) @ model.output.T
    paths = [np.array(model.tree.path(label)).T for label in range(len(model.output))]
    losses = [np.logaddexp(0, logits[:, rows] * (1 - 2 * bits)).sum(1) for rows, bits in paths]
    chances = np.exp(-np.array(losses).T)
    found = Predictor(model).rank(hidden, k, threshold)
    best = np.sort(chances)[:, ::-1][:, : found.ids.shape[1]]
    np.testing.assert_allclose(found.probabilities, best * (best >= threshold), rtol=1e-4)
    own = np.take_along_axis(chances, found.ids, 1) * (found.ids >= 0)
    np.testing.assert_allclose(found.probabilities, own, rtol=1e-4)


@pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
def test_a_label_is_found_in_any_case_unless_that_leaves_two(tmp_path):
    (tmp_path / "data").write_text("__label__REQUEST a\n__label__Bill b\n__label__bill c\n")
    model = fasttext_engine.train_supervised(tmp_path / "data", epoch=1).core
    for typed, meant in [
        ("request", "REQUEST"),
        ("__label__Request", "REQUEST"),
        ("bill", "bill"),
        ("Bill", "Bill"),
    ]:
        assert model.label_names[model.find_label(typed)] == meant
    with pytest.raises(InputError, match=r"Did you mean [Bb]ill or [Bb]ill\?"):
        model.find_label("BILL")
