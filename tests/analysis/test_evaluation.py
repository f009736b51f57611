from collections import Counter

import numpy as np
import pytest

from fasttext_engine.analysis import evaluation as evaluating
from fasttext_engine.analysis.data import was_trained_on
from fasttext_engine.analysis.evaluation import evaluate
from fasttext_engine.analysis.scores import score
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.predictor import Predictor
from inspected import SAMPLE, corpus_from, sample, sample_model, stock_model, trained

LINES = SAMPLE.read_text("utf-8").splitlines()
MIXED = [
    *LINES[:400],
    "",
    "no label",
    "__label__new x",
    *(f"__label__spam {x}" for x in LINES[-99:]),
]


def test_scores_are_fasttexts(tmp_path):
    oracle, path = stock_model(tmp_path / "m"), tmp_path / "test.txt"
    path.write_text("\n".join([*MIXED, ""]), "utf-8")
    evaluation = evaluate(Predictor(load_model(tmp_path / "m")), corpus_from(*MIXED), k=3)
    for k, threshold in [(1, 0.0), (1, 0.9), (3, 0.01), (3, 0.2)]:
        report = evaluation.report(k, threshold)
        totals = report.lines, report.precision, report.recall
        assert totals == pytest.approx(oracle.test(str(path), k, threshold))
        expected = oracle.test_label(str(path), k, threshold)
        for each in report.labels:
            assert expected[f"__label__{each.label}"] == pytest.approx(
                {"precision": each.precision, "recall": each.recall, "f1score": each.f1}
            )
    assert "1 with no label" in report.skipped and "new" in report.skipped
    assert was_trained_on(evaluation.model, sample()) and not report.on_training_lines


def answers(predictor, corpus):
    names = predictor.model.label_names
    for line in range(len(corpus)):
        labels = [label[9:] for label in corpus.labels(line, "__label__") if label[9:] in names]
        [best], [chance] = predictor.predict_one(corpus.text(line, "__label__"), 1, 0)
        if labels:
            yield line + 1, labels, names[best], chance


def test_confusions_mistakes_and_thresholds_match_a_line_by_line_count():
    predictor, corpus = sample_model(epoch=1), corpus_from(*MIXED)
    evaluation, found = evaluate(predictor, corpus), list(answers(predictor, corpus))
    wrong = sorted((each for each in found if each[2] not in each[1]), key=lambda each: -each[3])
    assert [each.line for each in evaluation.mistakes()] == [each[0] for each in wrong]
    pairs = Counter((label, best) for _, labels, best, _ in wrong for label in set(labels))
    assert {(each.label, each.predicted): each.lines for each in evaluation.confusions()} == pairs
    for (label, best), count in pairs.items():
        assert len(evaluation.mistakes(label, best)) == count
    cells = pairs + Counter((best, best) for _, labels, best, _ in found if best in labels)
    for matrix in (evaluation.matrix(4), evaluation.matrix(99)):
        assert matrix.lines.tolist() == [
            [cells[a, b] for b in matrix.labels] for a in matrix.labels
        ]
        assert max(pairs.values()) in matrix.lines
    assert evaluation.cutoff(1, 0.4).kept == np.mean([each[3] >= 0.4 for each in found])


def test_two_models_are_compared_on_the_lines_that_both_held_out():
    first, second = sample_model(epoch=1), trained(corpus_from(*LINES[:100]))
    here = evaluate(first, sample(), np.arange(0, 600))
    found = here.compare(evaluate(second, sample(), np.arange(900, 300, -1)))
    theirs = {line: best for line, _, best, _ in answers(second, sample())}
    differ = [
        (line, best in labels, theirs[line] in labels)
        for line, labels, best, _ in answers(first, sample())
        if 301 < line <= 600 and theirs.get(line, best) != best
    ]
    assert sorted(a.line for a, _ in found.examples) == [line for line, _, _ in differ]
    assert found.first_right == sum(mine and not other for _, mine, other in differ) > 0
    assert not here.on_training_lines


@pytest.mark.parametrize("changes", [{}, {"normalize": True}, {"min_count": 3}])
def test_training_lines_are_recognised(changes):
    model = trained(corpus_from(*LINES[:1000]), epoch=1, **changes).model
    assert was_trained_on(model, corpus_from(*reversed(LINES[:1000])))
    assert not was_trained_on(model, corpus_from(*LINES[1000:2000]))
    assert "min_count" in changes or was_trained_on(model, corpus_from(*LINES[:300]))


@pytest.mark.parametrize("line, cause", [("plain", "no line with a label"), ("__label__q x", "q")])
def test_data_that_cannot_be_scored_is_refused(line, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(sample_model(), corpus_from(line))


def test_each_line_is_predicted_once(monkeypatch):
    predictor, blocks = Predictor(sample_model().model), []
    predict = predictor.predict_block
    monkeypatch.setattr(predictor, "predict_block", lambda *a: blocks.append(a[0]) or predict(*a))
    evaluate(predictor, sample(), k=2).report()
    assert b"".join(blocks).count(b"\n") == len(sample())


def test_the_best_recall_is_that_of_perfect_answers():
    labels = [f"__label__{name}" for name in sample_model().model.label_names]
    corpus = corpus_from(*(" ".join([*labels[:size], "a parcel"]) for size in (1, 3, 4)))
    evaluation = evaluate(sample_model(), corpus, k=4)
    assert [evaluation.scores(k).best_recall for k in (1, 2, 4)] == [3 / 8, 5 / 8, 1]
    assert score(sample_model(), corpus, 3).best_recall == 7 / 8


def test_a_huge_corpus_is_sampled_or_else_refused_too_many_answers(monkeypatch):
    whole = evaluate(sample_model(epoch=1), sample())
    some = evaluate(sample_model(epoch=1), sample(), most_tokens=len(sample().tokens) // 3 + 1)
    assert some.is_sample and some.on_training_lines and not whole.is_sample
    assert set(some.mistakes()) == {each for each in whole.mistakes() if each.line % 3 == 1}
    monkeypatch.setattr(evaluating, "MOST_ANSWERS", 2 * len(sample()))
    with pytest.raises(InputError, match="at most 2"):
        evaluate(sample_model(), sample(), k=-1)
