import numpy as np
import pytest

import fasttext_engine.autodiff as ad
from fasttext_engine.errors import InputError

RAGGED = ad.Ragged([2, 4, 1, 3])
LABELS = [2, 0, 4, 2]
ROWS = [0, 1, 1, 4, 2, 3, 0, 0, 2, 4]
SPANS = np.array([0, 2, 6]), np.array([2, 7, 7])


def rng():
    return np.random.default_rng(0)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def attended(q, k, values, v=None):
    scores = q @ k.T if v is None else np.tanh(q[:, None] + k) @ v
    spans = enumerate(zip(*SPANS, strict=True))
    return np.array([softmax(scores[n, a:b]) @ values[a:b] for n, (a, b) in spans])


def unrolled(inputs, weight, reverse):
    """The GRU and the LSTM as their papers write them, one token at a time."""
    states = []
    for sequence in np.split(inputs[ROWS], RAGGED.stops[:-1]):
        h, c, own = np.zeros(16), np.zeros(16), []
        for x in sequence[::-1] if reverse else sequence:
            gates = (x + h @ weight).reshape(-1, 16)
            switches = 1 / (1 + np.exp(-gates))
            if len(gates) == 4:
                c = switches[1] * c + switches[0] * np.tanh(gates[2])
                h = switches[3] * np.tanh(c)
            else:
                new = np.tanh(x[32:] + (switches[0] * h) @ weight[:, 32:])
                h = switches[1] * h + (1 - switches[1]) * new
            own.append(h)
        states += own[::-1] if reverse else own
    return np.array(states)


def pooled(x, pool):
    return np.array([pool(part, 0) for part in np.split(x, RAGGED.stops[:-1])])


def entropy(logits):
    return -np.log(softmax(logits)[range(4), LABELS]).mean()


# The op, its NumPy twin, and its inputs' shapes.
CASES = {
    "add": (ad.add, np.add, [(3, 1), (4,)]),
    "add a scalar": (ad.add, np.add, [(3, 2), ()]),
    "subtract": (ad.subtract, np.subtract, [(2, 1, 4), (3, 1)]),
    "multiply": (ad.multiply, np.multiply, [(3, 4), (1, 4)]),
    "square": (lambda x: ad.multiply(x, x), np.square, [(3, 4)]),
    "scale": (lambda x: ad.scale(x, -2.5), lambda x: -2.5 * x, [(3,)]),
    "matmul": (ad.matmul, np.matmul, [(7, 3), (3, 19)]),
    "linear": (ad.linear, lambda x, w, b: x @ w + b, [(7, 3), (3, 19), (19,)]),
    "transpose": (ad.transpose, np.transpose, [(2, 3)]),
    "tanh": (ad.tanh, np.tanh, [(5,)]),
    "sigmoid": (ad.sigmoid, lambda x: 1 / (1 + np.exp(-x)), [(5,)]),
    "relu": (ad.relu, lambda x: x * (x > 0), [(9,)]),
    "exp": (ad.exp, np.exp, [(5,)]),
    "log": (lambda x: ad.log(ad.add(x, 3)), lambda x: np.log(x + 3), [(5,)]),
    "softmax": (ad.softmax, softmax, [(2, 3, 4)]),
    "normalize": (ad.normalize, lambda x: x / np.linalg.norm(x, axis=1)[:, None], [(2, 4)]),
    "total": (ad.total, np.sum, [(2, 3)]),
    "mean": (ad.mean, np.mean, [(2, 3)]),
    "concat": (lambda *xs: ad.concat(xs), lambda *xs: np.hstack(xs), [(2, 3), (2, 1), (2, 2)]),
    "lookup": (lambda x: ad.lookup(x, ROWS), lambda x: x[ROWS], [(6, 3)]),
    "dropout": (lambda x: ad.dropout(x, 0.5, rng()), None, [(6, 5)]),
    "squared error": (ad.mean_squared_error, lambda a, b: np.mean((a - b) ** 2), [(4, 2)] * 2),
    "cross_entropy": (lambda x: ad.cross_entropy(x, LABELS), entropy, [(4, 5)]),
    **{
        f"vocabulary_loss {draws}": (
            lambda *xs, draws=draws: ad.vocabulary_loss(*xs, LABELS, draws, rng()),
            lambda x, table, bias: entropy(x @ table.T + bias),
            [(4, 3), (37, 3), (37,)],
        )
        for draws in (0, 10**9)
    },
    "sequence_mean": (
        lambda x: ad.sequence_mean(x, RAGGED),
        lambda x: pooled(x, np.mean),
        [(10, 3)],
    ),
    "sequence_max": (lambda x: ad.sequence_max(x, RAGGED), lambda x: pooled(x, np.max), [(10, 3)]),
    "dot attention": (lambda *xs: ad.attend(*xs, *SPANS), attended, [(3, 16), (7, 16), (7, 32)]),
    "additive attention": (
        lambda q, k, values, v: ad.attend(q, k, values, *SPANS, v),
        attended,
        [(3, 32), (7, 32), (7, 16), (32,)],
    ),
    **{
        f"rnn {gates} {reverse}": (
            lambda x, w, reverse=reverse: ad.rnn(x, ROWS, w, RAGGED, reverse),
            lambda x, w, reverse=reverse: unrolled(x, w, reverse),
            [(5, 16 * gates), (16, 16 * gates)],
        )
        for gates in (3, 4)
        for reverse in (False, True)
    },
}


@pytest.mark.parametrize(("op", "twin", "shapes"), CASES.values(), ids=CASES)
def test_value_matches_numpy_and_gradient_matches_finite_differences(op, twin, shapes):
    draw = rng()
    values = {f"x{i}": draw.normal(0, 0.5, shape) for i, shape in enumerate(shapes)}

    def build(variables):
        result = op(*variables.values())
        assert result.shape == result.value.shape
        if twin:
            np.testing.assert_allclose(result.value, twin(*(x.value for x in variables.values())))
        return ad.total(ad.multiply(result, rng().normal(size=result.shape)))

    errors = ad.gradient_errors(build, values)
    assert max(errors.values()) < 1e-5, errors


def test_the_checker_catches_a_wrong_backward():
    def build(variables):
        rule = ad.signature("n -> n")
        cube = ad.apply("cube", [variables["x"]], rule, lambda x: (x**3, lambda d: [d * x**2]))
        return ad.total(cube)

    assert ad.gradient_errors(build, {"x": np.arange(3.0)})["x"] > 0.5


def test_an_op_is_held_to_the_shape_and_type_that_it_promised():
    def custom(x, function):
        rule = ad.signature("mn -> mn")
        return ad.apply("custom", [x], rule, lambda x: (function(x), lambda d: [function(d)]))

    graph = ad.Graph()
    table = graph.variable("table", np.ones((3, 16)))
    with pytest.raises(ad.ShapeError, match=r"custom gave a value of shape \(1, 16\)"):
        custom(table, lambda x: x[:1])
    wide = custom(table, lambda x: np.asfortranarray(x, np.float64))
    fixed = np.ones((16, 2), np.float32)
    fixed.flags.writeable = False
    graph.backward(ad.total(ad.matmul(ad.add(wide, ad.lookup(table, [0, 0, 1])), fixed)))
    assert table.grad.dtype == np.float32 and table.grad[:, 0].tolist() == [6, 4, 2]


def test_a_few_draws_give_the_exact_loss_and_an_unbiased_gradient():
    graph, draw = ad.Graph(), rng()
    x, table = graph.variable("x", draw.normal(size=(4, 3))), draw.normal(size=(100, 3))
    bias = graph.variable("bias", draw.normal(size=100))
    exact = ad.cross_entropy(ad.add(ad.matmul(x, table.T), bias), LABELS)
    graph.backward(exact)
    expected = bias.grad
    drawn = ad.vocabulary_loss(x, graph.constant(table), bias, LABELS, 8, draw)
    gradients = []
    for _ in range(1000):
        graph.run()
        graph.backward(drawn)
        gradients.append(bias.grad)
    assert drawn.value == pytest.approx(exact.value, rel=1e-5)
    assert np.count_nonzero(gradients[0]) <= 4 * 9
    assert np.abs(gradients - expected).max() <= 1 / 8
    np.testing.assert_allclose(np.mean(gradients, 0), expected, atol=0.003)


def test_the_fused_loss_has_the_plain_gradient_over_several_blocks_of_examples():
    graph, draw = ad.Graph(np.float64), rng()
    shapes = {"x": (300, 16), "table": (275, 16), "bias": (275,)}
    x, table, bias = (graph.variable(name, draw.normal(size=s)) for name, s in shapes.items())
    labels = draw.integers(275, size=300)
    graph.backward(ad.cross_entropy(ad.linear(x, ad.transpose(table), bias), labels), 0.5)
    expected = [variable.grad for variable in graph.variables]
    graph.backward(ad.vocabulary_loss(x, table, bias, labels, 0, draw), 0.5)
    for variable, gradient in zip(graph.variables, expected, strict=True):
        np.testing.assert_allclose(variable.grad, gradient, atol=1e-14)


def test_a_backward_pass_that_keeps_nothing_needs_a_run_before_the_next():
    graph = ad.Graph()
    x = graph.variable("x", [1.0, 2.0])
    loss = ad.total(ad.multiply(x, x))
    graph.backward(loss, keep=False)
    assert x.grad.tolist() == [2, 4] and loss.gradient is None
    with pytest.raises(InputError, match="run"):
        graph.backward(loss)
    graph.run()
    graph.backward(loss)
    assert x.grad.tolist() == [2, 4]


def test_huge_logits_do_not_overflow():
    graph = ad.Graph()
    x = graph.variable("x", [[1e4, -1e4, 0]])
    identity, bias = graph.constant(np.eye(3)), graph.constant(np.zeros(3))
    for label, loss, slope in [(0, 0, [0, 0, 0]), (1, 2e4, [1, -1, 0])]:
        for node in (
            ad.cross_entropy(x, [label]),
            ad.vocabulary_loss(x, identity, bias, [label], 4, rng()),
            ad.vocabulary_loss(x, identity, bias, [label], 0, rng()),
        ):
            graph.backward(node)
            assert node.value == pytest.approx(loss)
            np.testing.assert_allclose(x.grad[0], slope, atol=1e-6)
    assert ad.softmax(x).value.tolist() == [[1, 0, 0]]
    assert ad.sigmoid(x).value.tolist() == [[1, 0, 0.5]]


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = ad.dropout(ad.Graph().constant(np.ones(100_001)), 0.3, rng()).value
    assert (dropped == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
