import math

import numpy as np
import pytest

from fasttext_engine.analysis.tree import Descent, LabelTree, path_to
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.predictor import Predictor
from inspected import SAMPLE, corpus_from, sample_model, stock_model, trained

TEXTS = ["my parcel still hasn't arrived", "the jug is cracked, how do I return it", "日本 🙂", ""]


def worked_tree():
    lines = [f"__label__{label} word" for label in "AAAAABBBBCCDE"]
    return LabelTree(trained(corpus_from(*lines), loss="hs").model)


def test_paths_reproduce_the_probabilities_of_fasttexts_own_model(tmp_path):
    oracle = stock_model(tmp_path / "m", loss="hs", wordNgrams=2, bucket=3001)
    predictor = Predictor(load_model(tmp_path / "m"))
    tree, compared = LabelTree(predictor.model), set()
    # fastText leaves out very unlikely labels, and its model differs from run to run.
    text_of_label = dict(line.split(" ", 1) for line in SAMPLE.read_text("utf-8").splitlines())
    for text in [*TEXTS, *text_of_label.values()]:
        descent, ([labels], [chances]) = Descent(predictor, tree, text), oracle.predict([text], -1)
        assert descent.winner == tree.find(labels[0])
        for label, chance in zip(labels, chances, strict=True):
            path = path_to(tree, tree.find(label), descent)
            # fastText adds 1e-5 to each branch.
            product = math.prod(step.probability + 1e-5 for step in path)
            assert product == pytest.approx(chance, rel=1e-3, abs=1e-6)
            compared.add(label)
    assert len(compared) == tree.n_leaves


def test_the_worked_codes_and_their_building():
    tree = worked_tree()
    codes = ["".join(str(step.bit) for step in path_to(tree, leaf)) for leaf in range(5)]
    assert codes == tree.codes() == ["0", "11", "101", "1001", "1000"]
    assert tree.mean_code_length == pytest.approx((5 + 8 + 6 + 4 + 4) / 13)
    assert tree.entropy == pytest.approx(-sum(n / 13 * math.log2(n / 13) for n in (5, 4, 2, 1, 1)))
    waiting = [tree.counts[tree.queue(merges, 9)].tolist() for merges in range(5)]
    assert waiting == [[1, 1, 2, 4, 5], [2, 2, 4, 5], [4, 4, 5], [5, 8], [13]]
    assert tree.frequent_leaves(tree.children(tree.root)[1], 3) == [1, 2, 3]


@pytest.mark.parametrize(
    "changes",
    [{}, *({"loss": "hs", "pooling": each} for each in ("mean", "weighted", "self-attention"))],
)
def test_branches_multiply_to_the_label_and_pushes_add_up_to_each_logit(changes):
    predictor = sample_model(**changes)
    tree = LabelTree(predictor.model)
    descent = Descent(predictor, tree, TEXTS[1])
    for leaf, chance in zip(*predictor.predict_one(TEXTS[1], -1, 0), strict=True):
        path = path_to(tree, leaf, descent)
        assert math.prod(step.probability for step in path) == pytest.approx(chance, rel=1e-3)
        for step in path if changes else ():
            logit = sum(push.logit for push in step.pushes) * (1 if step.bit else -1)
            assert 1 / (1 + math.exp(-logit)) == pytest.approx(step.probability, abs=1e-5)


@pytest.mark.parametrize("k, threshold", [(1, 0.0), (3, 0.0), (12, 0.0), (5, 0.05)])
def test_the_replayed_search_finds_what_prediction_does(k, threshold):
    predictor = sample_model(loss="hs")
    tree = LabelTree(predictor.model)
    for text in TEXTS:
        visits = Descent(predictor, tree, text).search(k, threshold)
        assert list(visits[-1].best) == predictor.predict_one(text, k, threshold)[0]
        ends = [visit.node for visit in visits if visit.outcome != "opened"]
        assert tree.sizes[ends].sum() == tree.n_leaves
        assert (k == 12) != any(visit.outcome == "pruned" for visit in visits)


def test_independent_labels_give_no_branch_probabilities():
    predictor = sample_model(loss="ova")
    tree = LabelTree(predictor.model)
    descent, ([best], [chance]) = (
        Descent(predictor, tree, TEXTS[0]),
        predictor.predict_one(TEXTS[0], 1, 0),
    )
    assert descent.probability(best) == pytest.approx(chance)
    assert {step.probability for step in path_to(tree, best, descent)} == {None}
    assert descent.search() == []


def test_one_label_is_a_tree_with_no_decision():
    predictor = trained(corpus_from("__label__a x", "__label__a y"), loss="hs")
    tree = LabelTree(predictor.model)
    descent = Descent(predictor, tree, "x")
    assert (path_to(tree, 0, descent), descent.probability(0), tree.entropy) == ((), 1, 0)
    assert np.array_equal(tree.queue(0, 5), [0])


def test_the_likeliest_leaves_under_a_node_are_its_own_in_order():
    tree = LabelTree((predictor := sample_model(loss="hs")).model)
    descent = Descent(predictor, tree, "where is my parcel")
    for node in range(tree.root + 1):
        under = [leaf for leaf in range(tree.n_leaves) if node in tree.lineage(leaf)]
        assert descent.likeliest(node, 5) == sorted(under, key=descent.probability)[::-1][:5]
