import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest

from fasttext_engine.autodiff import gradient_errors
from fasttext_engine.seq2seq.architecture import Architecture, weight_shapes
from fasttext_engine.seq2seq.network import Network
from fasttext_engine.seq2seq.options import CHOICES
from fasttext_engine.seq2seq.scorer import ModelScorer
from fasttext_engine.seq2seq.tokens import END, SPECIALS, START, Vocabulary

TOKENS = 21
EXTRAS = [
    {},
    {"window": 1, "pace": 1.4, "layers": 2},
    {"input_feeding": False, "shared_embeddings": True},
    {"window": 2, "input_feeding": False},
    {"layers": 2, "shared_embeddings": True},
]
VARIANTS = [
    Architecture(cell=cell, bridge=bridge, attention=attention, dim=16, hidden=32, **extra)
    for (cell, bridge, attention), extra in zip(
        itertools.product(CHOICES["cell"], CHOICES["bridge"], CHOICES["attention"]),
        itertools.cycle(EXTRAS),
    )
]
each_variant = pytest.mark.parametrize(
    "design", VARIANTS, ids=lambda design: f"{design.cell}-{design.bridge}-{design.attention}"
)


def example(design):
    """Random float64 weights, and pairs of unequal lengths."""
    rng = np.random.default_rng(0)
    shapes = weight_shapes(design, TOKENS, TOKENS)
    weights = {name: rng.normal(0, 0.25, shape) for name, shape in shapes.items()}
    sources = [rng.integers(2, TOKENS, length) for length in (3, 7, 1, 5, 7, 2, 4, 6)]
    targets = [rng.integers(2, TOKENS, length) for length in (6, 2, 4, 1, 4, 3, 5, 2)]
    return weights, sources, targets


def loss_and_gradients(design, weights, sources, targets, draws=0):
    loss = Network(design, weights).loss(sources, targets, draws)
    loss.graph.backward(loss)
    return loss.value, {name: loss.graph[name].grad for name in weights}


@pytest.fixture(scope="module")
def torch_model():
    pytest.importorskip("torch")
    baseline = Path(__file__).parents[2] / "benchmarks" / "seq2seq_torch.py"
    return runpy.run_path(str(baseline))["TorchModel"]


@each_variant
def test_gradients_match_finite_differences(design):
    weights, sources, targets = example(design)

    def build(variables):
        network = Network(design, weights, dropout=0.2, rng=np.random.default_rng(1))
        network.graph = variables["embeddings"].graph
        return network.loss(sources, targets)

    errors = gradient_errors(build, weights)
    assert max(errors.values()) < 1e-5, errors


@each_variant
def test_loss_and_gradients_match_a_padded_pytorch_model(design, torch_model):
    weights, sources, targets = example(design)
    loss, gradients = loss_and_gradients(design, weights, sources, targets)
    oracle = torch_model(design, weights)
    expected = oracle.loss(sources, targets)
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-12)
    for name, gradient in oracle.gradients().items():
        assert np.abs(gradients[name]).max() > 0, name
        np.testing.assert_allclose(gradients[name], gradient, atol=1e-11, err_msg=name)


@each_variant
def test_a_pair_is_untouched_by_longer_pairs_in_its_batch(design):
    weights, sources, targets = example(design)
    loss, gradients = loss_and_gradients(design, weights, sources, targets)
    tokens = sum(len(target) + 1 for target in targets)
    for source, target in zip(sources, targets, strict=True):
        alone, own = loss_and_gradients(design, weights, [source], [target])
        share = (len(target) + 1) / tokens
        loss = loss - share * alone
        gradients = {name: gradients[name] - share * own[name] for name in weights}
    assert abs(loss) < 1e-12
    assert max(np.abs(left).max() for left in gradients.values()) < 1e-12


@pytest.mark.parametrize("draws", [0, 100_000])
@pytest.mark.parametrize("design", [VARIANTS[0], VARIANTS[-1]])
def test_float32_agrees_with_float64(design, draws):
    weights, sources, targets = example(design)
    loss, gradients = loss_and_gradients(design, weights, sources, targets)
    single = {name: weight.astype(np.float32) for name, weight in weights.items()}
    rough_loss, rough = loss_and_gradients(design, single, sources, targets, draws)
    assert rough_loss == pytest.approx(loss, rel=1e-5)
    for name in weights:
        assert rough[name].dtype == np.float32
        np.testing.assert_allclose(rough[name], gradients[name], atol=2e-5, err_msg=name)


@each_variant
def test_stepping_the_scorer_gives_the_training_logits(design):
    weights, sources, targets = example(design)
    words = Vocabulary([*SPECIALS, *(f"w{number}" for number in range(3, TOKENS))])
    scorer = ModelScorer(design, weights, words, words, longest=6)
    texts = [" ".join(f"w{token}" for token in source) for source in sources[:2]]
    batch = scorer.start(texts, width=2, attention=True)
    batch.step(np.array([0, 1]), np.array([START, START]))
    batch.step(np.array([0, 1, 1]), np.array([END, 9, targets[1][0]]))
    logits, attention = batch.step(np.array([1, 2]), np.array([4, targets[1][1]]))
    expected = (
        Network(design, weights).loss(sources[1:2], targets[1:2]).graph["output/logits"].value
    )
    np.testing.assert_allclose(logits[1, :TOKENS], expected[2], atol=1e-12)
    np.testing.assert_allclose(attention.sum(1), 1)
    assert np.count_nonzero(attention[1]) == (2 * design.window + 1 if design.window else 7)
