"""Scoring a test set: against sacrebleu, and against exhaustive search."""

import itertools
import json
import random
from collections import Counter
from dataclasses import replace

import pytest
import sacrebleu

from fasttext_engine import seq2seq
from fasttext_engine.api.decoder_evaluation import Effect, Fault, evaluate, sweep
from fasttext_engine.errors import Cancelled
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.search import Settings, Verdict, check_search, diagnose, generate, trace_search
from fasttext_engine.search.metrics import References, is_repeating, suitable_measure
from fasttext_engine.workflows import decoders
from fasttext_explorer.samples import sample_path
from toy_scorers import END, GARDEN_PATH, Oracle, RandomScorer, TableScorer


def sacrebleus(outputs, answers):
    columns = list(itertools.zip_longest(*answers))
    return sacrebleu.corpus_bleu(outputs, columns), sacrebleu.corpus_chrf(outputs, columns)


@pytest.fixture(scope="module")
def half_trained(tmp_path_factory):
    """A model that is often wrong, and a test file with up to three references a source."""
    folder, rng = tmp_path_factory.mktemp("decoder"), random.Random(0)
    pairs = [line.split("\t") for line in sample_path("pairs.tsv").read_text("utf-8").splitlines()]
    seq2seq.train(pairs[:3000], epochs=2, lr=0.02, dim=16, hidden=32, threads=1).save(
        folder / "m.ftx"
    )
    answers = {
        source: [target, f"eh bien, {target}", f"{target} !"][: rng.randint(1, 3)]
        for source, target in pairs[3000:3060]
    }
    lines = [f"{source}\t{each}\n" for source in answers for each in answers[source]]
    lines.sort(key=lambda line: (line.endswith(" !\n"), "eh bien" in line))  # a source's lie apart
    (folder / "test.tsv").write_text("".join(lines), "utf-8")
    (folder / "sources.txt").write_text("\n".join(answers), "utf-8")
    return folder, list(answers.values())


def test_the_figures_are_sacrebleus_for_the_outputs_of_generate(half_trained, command):
    folder, answers = half_trained
    model, test = folder / "m.ftx", folder / "test.tsv"
    found = json.loads(command("evaluate", model, test, "--width", 3, "--sweep", "--json").out)
    assert len(found["sweep"]) == 20 and found["ship"] in found["sweep"]
    assert found["ship"]["exact"] >= max(cell["exact"] for cell in found["sweep"]) - 0.001
    for scores in (found | {"width": 3, "length_penalty": 0.6}, *found["sweep"][::7]):
        flags = "--width", scores["width"], "--length-penalty", scores["length_penalty"]
        outputs = (
            command("generate", model, folder / "sources.txt", *flags).out.decode().splitlines()
        )
        bleu, chrf = sacrebleus(outputs, answers)
        assert 5 < bleu.score < 99
        assert (scores["bleu"], scores["chrf"]) == pytest.approx((bleu.score, chrf.score))
        assert scores["length_ratio"] == pytest.approx(bleu.sys_len / bleu.ref_len)
        right = [output in each for output, each in zip(outputs, answers, strict=True)]
        assert scores["exact"] == pytest.approx(sum(right) / len(right))


def test_the_printout_and_the_page(half_trained, command, tmp_path):
    folder, page = half_trained[0], tmp_path / "page.html"
    (tmp_path / "t.tsv").write_text("the <script> car\x1b[2J\t[/b] voiture\n")
    result = command("evaluate", folder / "m.ftx", tmp_path / "t.tsv", "--sweep", "--html", page)
    out = result.out.decode()
    assert "Use --width" in out and "[/b] voiture" in out and "\x1b" not in out
    assert "&lt;script&gt;" in page.read_text("utf-8") and "<script>" not in page.read_text("utf-8")
    assert "Unknown flag -k" in command("evaluate", folder / "m.ftx", "t.tsv", "-k", 2).err


@pytest.mark.parametrize(
    "settings",
    [
        Settings(width=1),
        Settings(width=2, coverage_penalty=0.4, no_repeat=2, banned=("t1",), length_penalty=2),
        Settings(width=2, rule="transformers", length_penalty=1.5, early_stopping=True),
    ],
)
@pytest.mark.parametrize("wide_beam", [2, 200])
def test_every_search_error_is_real_by_exhaustive_search(settings, wide_beam):
    scorer, rng = RandomScorer(size=5, limit=3, spread=0.7), random.Random(0)
    scorer.wide_beam = wide_beam
    words = scorer.vocabulary[1:]
    pairs = [
        (f"s{n} x", " ".join(rng.choices(words, k=rng.randint(1, 4)))) for n in [*range(30)] * 6
    ]
    report, suppliers = evaluate(scorer, pairs, settings), Counter()
    for sentence in report.sentences:
        oracle = Oracle(scorer, sentence.source, settings)
        scores = {each: oracle.score(each) for each in oracle.outputs() if oracle.reachable(each)}
        own = scores[sentence.output.tokens]
        if rival := sentence.rival:
            assert scores[rival.output.tokens] == pytest.approx(rival.output.score, abs=1e-4)
            assert scores[rival.output.tokens] > own
            suppliers["reference" if rival.width is None else "beam"] += 1
        spelled = [tuple(map(scorer.token_ids.get, each.split())) for each in sentence.references]
        known = [scores.get(each if len(each) == 3 else (*each, END), -99) for each in spelled]
        best = max(scores.values() if wide_beam == 200 else known)
        assert best <= (rival.output.score if rival else own) + 1e-3  # and none is missed
    assert suppliers["beam"] and report.search_errors == suppliers.total()
    if wide_beam == 2 and settings.width == 1:
        assert suppliers["reference"]


@pytest.mark.parametrize(
    ("reference", "faults"),
    [
        ("a cat", (Fault.SEARCH_BETTER,)),
        ("the dog", (Fault.SEARCH_WORSE,)),
        ("the end", (Fault.MODEL_ERROR, Fault.SEARCH_WORSE)),
        ("zzz", (Fault.SEARCH_SAME, Fault.UNKNOWN_WORD, Fault.UNREACHABLE)),
    ],
)
def test_mending_a_search_error_is_judged_by_the_reference(reference, faults):
    report = evaluate(TableScorer(GARDEN_PATH), [("x", reference)], Settings(width=1))
    assert report.sentences[0].faults == faults
    assert report.mended.exact == (reference == "a cat")


def test_a_search_error_needs_no_reference(command, monkeypatch):
    monkeypatch.setattr(decoders, "open_scorer", lambda _: TableScorer(GARDEN_PATH))
    found = json.loads(command("beam", "hf:toy", "x", "--width", 1, "--json").out)["search_error"]
    assert (found["text"], found["dropped_at"], found["effect"]) == ("a cat", 1, None)
    assert json.loads(command("beam", "hf:toy", "x", "--json").out)["search_error"] is None
    out = command("beam", "hf:toy", "x", "--width", 1, "--expect", "the dog").out.decode()
    assert "FOUND" in out and "would make the output worse" in " ".join(out.split())


def test_another_reference_can_supply_the_search_error():
    table = {**GARDEN_PATH, "": {"the": 0.4, "a": 0.32, "my": 0.28}, "my": {"dog": 1}}
    scorer = TableScorer(table | {"a": {"cat": 0.4, "dog": 0.3, "end": 0.3}})
    scorer.wide_beam = 2
    trace = trace_search(scorer, "x", Settings(width=1))
    found = diagnose(scorer, trace, "the dog")
    assert check_search(scorer, trace, found).rival is None
    rival = check_search(scorer, trace, found, references=["my dog"]).rival
    assert (rival.output.text, rival.width, rival.effect) == ("my dog", None, Effect.SAME)


def test_empty_cut_off_and_repeating_outputs_are_counted():
    loop = TableScorer({" ".join(["la"] * count): {"la": 1} for count in range(6)}, limit=4)
    (sentence,) = evaluate(loop, [("x", "la")]).sentences
    assert {Fault.CUT_OFF, Fault.REPEATING} <= set(sentence.faults)
    loop.forced_end = END  # as BART's and Marian's is
    assert Fault.CUT_OFF in evaluate(loop, [("x", "la")]).sentences[0].faults
    assert Fault.EMPTY in evaluate(TableScorer({"a": {"a": 1}}), [("x", "a")]).sentences[0].faults
    assert is_repeating("je ne sais pas je ne sais pas", ["je ne sais pas"])
    assert not is_repeating("nous nous levons", ["on se lève"])
    assert not is_repeating("no, no, no", ["No! No! No!"])


def test_an_unknown_word_is_reported_and_the_rest_is_diagnosed():
    scorer = TableScorer({**GARDEN_PATH, "a": {"<unk>": 0.9, "dog": 0.1}})
    scorer.unknown_token = scorer.token_ids["<unk>"]
    trace = trace_search(scorer, "x", Settings(width=1))
    result = diagnose(scorer, trace, "a zebra")
    assert (result.verdict, result.unknown) == (Verdict.SEARCH_ERROR, ("zebra",))
    assert (result.fall.step, result.rescue.width) == (1, 2)
    (sentence,) = evaluate(scorer, [("x", "a zebra")], trace.settings).sentences
    assert sentence.unknown == ("zebra",) and sentence.rival.output.text == "a x"


def test_both_are_blamed_when_the_expected_output_beats_the_winner_but_not_a_wider_one():
    table = {**GARDEN_PATH, "": {"the": 0.4, "a": 0.32, "my": 0.28}, "my": {"dog": 0.9, "cat": 0.1}}
    scorer = TableScorer(table)
    trace = trace_search(scorer, "x", Settings(width=1))
    assert diagnose(scorer, trace, "a cat").verdict is Verdict.SEARCH_ERROR
    result = diagnose(scorer, trace, "my dog")
    assert (result.verdict, result.beaten_by.winner.text) == (Verdict.BOTH, "a cat")
    assert check_search(scorer, trace, result).rival.effect is not Effect.BETTER


def test_a_model_error_says_where_the_gap_to_the_winner_arises(command, monkeypatch):
    """“van” is the favourite after “le”, but the winner does not go that way."""
    table = {"": {"le": 0.55, "la": 0.45}, "le": {"van": 0.35, "tacot": 0.33, "bus": 0.32}}
    scorer = TableScorer(table | {"la": {"voiture": 1}})
    trace = trace_search(scorer, "x")
    result = diagnose(scorer, trace, "le tacot")
    assert sum(gap.size for gap in result.gaps) == pytest.approx(
        trace.hypotheses[0].score - result.score
    )
    monkeypatch.setattr(decoders, "open_scorer", lambda _: scorer)
    out = " ".join(command("beam", "hf:toy", "x", "--expect", "le tacot").out.decode().split())
    assert "at step 2, on “le tacot”, where the winner has “la voiture”. Try" in out


def test_a_suggested_length_penalty_makes_the_expected_output_win():
    scorer = TableScorer({"": {"no": 0.55, "a": 0.45}, "a": {"b": 1}, "a b": {"c": 1}})
    penalty = diagnose(scorer, trace_search(scorer, "x"), "a b c").turning_penalty
    for tried, winner in ((penalty, "a b c"), (penalty - 0.1, "no")):
        assert generate(scorer, ["x"], Settings(length_penalty=tried))[0].text == winner


def test_the_sweep_ships_the_narrowest_of_the_best_and_can_be_cancelled():
    scorer, pairs, fractions = TableScorer(GARDEN_PATH), [("x", "a cat")], []
    grid = sweep(
        scorer, pairs, monitor=Monitor(lambda progress: fractions.append(progress.fraction))
    )
    assert (len(grid.cells), grid.choice.width, grid.choice.length_penalty) == (16, 2, 0.6)
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert grid.covers(replace(grid.settings, width=10)) and not grid.covers(Settings(no_repeat=1))
    for work in (sweep, evaluate):
        monitor, parts = Monitor(), []

        def cancel(part, monitor=monitor, parts=parts):
            parts.append(part)
            monitor.cancel()

        with pytest.raises(Cancelled):
            work(scorer, [(f"x{n}", "a") for n in range(40)], monitor=monitor, on_part=cancel)
        assert len(parts) == 1


def test_chinese_is_scored_by_sacrebleus_tokenizer_for_it():
    references = References([["明天会下雨吗"], ["我错过了末班车"]])
    outputs = ["明天会下雪吗", "我错过了末班车"]
    theirs = sacrebleu.corpus_bleu(outputs, [["明天会下雨吗", "我错过了末班车"]], tokenize="zh")
    assert references.bleu(outputs) == pytest.approx(theirs.score) and theirs.score > 50
    assert "tok:zh" in references.signatures["bleu"]


def test_the_measure_suits_the_targets():
    rng = random.Random(0)
    prose = [" ".join(f"w{int(rng.paretovariate(0.4))}" for _ in range(7)) for _ in range(300)]
    phonemes = [" ".join(rng.choices("ABCDEFGH", k=7)) for _ in range(300)]
    assert suitable_measure(prose) == "BLEU"
    assert suitable_measure(phonemes) == suitable_measure([f"w{n}" for n in range(300)])
    assert suitable_measure(phonemes) == "exact match"
