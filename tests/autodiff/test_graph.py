import numpy as np
import pytest

import fasttext_engine.autodiff as ad
from fasttext_engine.errors import DivergedError, InputError


def line():
    graph = ad.Graph()
    x, y = graph.placeholder("x", (None, 1)), graph.placeholder("y", (None, 1))
    w = graph.variable("w", [[0.0]])
    return graph, w, ad.mean_squared_error(ad.matmul(x, w, "guess"), y, "loss")


@pytest.mark.parametrize("optimizer", [lambda: ad.SGD(0.05), lambda: ad.Adam(0.2)])
def test_a_graph_on_placeholders_fits_a_line(optimizer):
    (graph, w, loss), optimizer = line(), optimizer()
    for step in range(300):
        x = np.arange(1, 3 + step % 2)[:, None]
        graph.run(x=x, y=6 * x)
        graph.backward(loss)
        optimizer.step(graph)
    assert w.value.item() == pytest.approx(6, abs=1e-3)


def test_a_shape_error_names_the_op_and_both_shapes_and_adds_nothing():
    graph = ad.Graph()
    a = graph.placeholder("a", (None, 3))
    with pytest.raises(ad.ShapeError, match=r"matmul cannot take shapes \(None, 3\) and \(4, 5\)"):
        ad.matmul(a, np.ones((4, 5)))
    assert list(graph.nodes) == ["a"]


def test_open_lengths_are_checked_when_they_become_known():
    graph, _, _ = line()
    with pytest.raises(InputError, match="placeholder y needs a value"):
        graph.run(x=[[1]])
    with pytest.raises(ad.ShapeError, match=r"x takes shape \(None, 1\), not \(2,\)"):
        graph.run(x=[1, 2])
    with pytest.raises(ad.ShapeError, match=r"mean_squared_error .* \(2, 1\) and \(1, 1\)"):
        graph.run(x=[[1], [2]], y=[[1]])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: ad.lookup(x, [16]), "indices from 0 to 15"),
        (lambda x: ad.lookup(x, [-1]), "indices from 0 to 15"),
        (lambda x: ad.lookup(x, [0.5]), "Expected integers"),
        (lambda x: ad.cross_entropy(x, [48] * 16), "indices from 0 to 47"),
        (lambda x: ad.rnn(x, [0, 99], x, ad.Ragged([2])), "indices from 0 to 15"),
        (lambda x: ad.rnn(x, [0, 1], x, ad.Ragged([3])), "rnn cannot take shapes"),
        (lambda x: ad.Ragged([2, 0]), "at least 1"),
        (lambda x: ad.attend(x, x, x, np.zeros(16, int), np.full(16, 17)), "within 16 keys"),
        (lambda x: ad.add(x, ad.Graph().constant(1)), "exactly one graph"),
        (lambda x: x.graph.variable("x", 1), "already has a node named x"),
        (lambda x: x.graph.backward(x), "single number"),
    ],
)
def test_mistakes_are_refused_before_any_kernel_runs(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(ad.Graph().variable("x", np.ones((16, 48))))


def test_a_graph_deeper_than_pythons_stack_runs_backward():
    graph = ad.Graph()
    x = total = graph.variable("x", 1.0)
    for _ in range(3000):
        total = ad.add(total, x)
    for _ in range(2):
        graph.backward(total)
        assert x.grad == 3001


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_step_with_nan_names_the_node_and_changes_nothing():
    graph = ad.Graph()
    x, y = graph.variable("x", [-1.0]), graph.variable("y", [2.0])
    loss = ad.total(ad.multiply(ad.log(x, "culprit"), y))
    graph.backward(loss)
    with pytest.raises(DivergedError, match="value of culprit"):
        ad.Adam().step(graph)
    assert (x.value, y.value) == (-1, 2)
    assert {node.name: node.health for node in ad.describe(loss).nodes}["culprit"] == "nan"


@pytest.mark.parametrize(
    ("factor", "health"), [(1e-12, "vanishing"), (1, "ok"), (1e6, "exploding")]
)
def test_a_report_marks_unhealthy_gradients(factor, health):
    x = ad.Graph().variable("x", [3.0, 4.0])
    first, scaled, _ = ad.describe(ad.total(ad.scale(x, factor))).nodes
    assert (first.health, first.value_norm, scaled.inputs) == (health, 5, ("x",))
    assert first.gradient_norm == pytest.approx(factor * 2**0.5)


def test_adam_over_two_graphs_matches_pytorch_with_clipping():
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    arrays = {"large": rng.normal(size=(501, 400)), "table": rng.normal(size=(2, 501))}
    twins = {name: torch.tensor(array, requires_grad=True) for name, array in arrays.items()}
    ours, theirs = (
        ad.Adam(0.1, 0.5, decay=0.2),
        torch.optim.AdamW(twins.values(), 0.1, weight_decay=0.2),
    )
    for _ in range(3):
        graphs = ad.Graph(np.float64), ad.Graph(np.float64)
        theirs.zero_grad()
        for graph, rows in zip(graphs, ([0, 1, 1], [1]), strict=True):
            large, table = (graph.variable(name, array) for name, array in arrays.items())
            graph.backward(ad.mean(ad.sigmoid(ad.matmul(ad.lookup(table, rows), large))), 50)
            (50 * (twins["table"][rows] @ twins["large"]).sigmoid().mean()).backward()
        norm = torch.nn.utils.clip_grad_norm_(twins.values(), 0.5).item()
        theirs.step()
        assert ours.step(*graphs) == pytest.approx(norm, rel=1e-3) and norm > 0.5
    for name, array in arrays.items():
        np.testing.assert_allclose(array, twins[name].detach(), atol=1e-4)


def test_soap_outruns_adam_where_inputs_are_correlated():
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(32, 32)))[0] * np.geomspace(1, 0.01, 32)[:, None]
    x = rng.normal(size=(256, 32)) @ mixing
    y, losses = x @ rng.normal(size=(32, 16)), []
    for optimizer in ad.Adam(), ad.Soap():
        graph = ad.Graph()
        graph.variable("unused", np.ones((16, 16)))
        loss = ad.mean_squared_error(ad.matmul(x, graph.variable("w", np.zeros((32, 16)))), y)
        for step in range(200):
            graph.backward(loss)
            optimizer.rate = 0.05 * (1 - step / 200)
            optimizer.step(graph)
            graph.run()
        losses.append(loss.value)
    assert losses[1] < losses[0] / 3


def test_soap_survives_a_gradient_of_zero_or_of_rank_one():
    for x in np.zeros((1, 32)), np.ones((1, 32)):
        graph, optimizer = ad.Graph(), ad.Soap(0.01)
        w = graph.variable("w", np.ones((32, 16)))
        graph.backward(ad.total(ad.matmul(x, w)))
        for _ in range(130):
            optimizer.step(graph)
        assert np.isfinite(w.value).all() and (w.value.mean() < 1) == x.any()
