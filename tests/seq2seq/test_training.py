import dataclasses
import json
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

from fasttext_engine import seq2seq
from fasttext_engine.errors import Cancelled, DivergedError, InputError, ModelFileError
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.seq2seq import training
from fasttext_engine.seq2seq.learner import Learner
from fasttext_engine.seq2seq.tokens import MAX_TOKENS
from fasttext_explorer.cli.main import main
from fasttext_explorer.samples import sample_path

STORED = Path(__file__).parents[1] / "stored_models"
SMALL = {"dim": 16, "hidden": 32, "threads": 1}
QUICK = ["--dim", "16", "--hidden", "32", "--epochs", "2"]


def reversals(count):
    rng = random.Random(0)
    lines = [rng.choices("abcdefgh", k=rng.randint(2, 5)) for _ in range(count)]
    return [(" ".join(line), " ".join(reversed(line)).upper()) for line in lines]


@pytest.fixture(scope="module")
def trained():
    reports = []
    run = seq2seq.Run(
        reversals(1000), options=seq2seq.Options(epochs=12, lr=0.02, dropout=0, **SMALL)
    )
    return run, run.fit(Monitor(reports.append)), reports


@pytest.fixture
def pairs_file(tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_text("".join(f"{source}\t{target}\n" for source, target in reversals(300)))
    return path


def test_it_learns_and_reports_its_progress(trained):
    run, outcome, reports = trained
    assert outcome.exact_match > 0.8
    assert run.model.generate(["a b c d", "", "h g"]) == ["D C B A", "", "G H"]
    assert len(reports) >= 100 and reports[-1].fraction == 1
    assert reports[-1].loss < reports[0].loss / 10
    assert sum(report.valid_score is not None for report in reports) >= 10
    assert not dict(run.held_out).keys() & dict(run.pairs).keys()


def test_on_the_sample_a_wider_beam_beats_greedy_search():
    model = seq2seq.train(sample_path("pairs.tsv"), threads=1)
    assert model.generate(["the car is red"], width=1)[0].startswith("le ")
    assert model.generate(["the car is red"]) == ["la voiture est rouge"]


def test_a_handful_of_pairs_is_learned_with_no_settings():
    pairs = {"good morning": "bonjour !", "thank you": "merci", "see you soon": "à bientôt"}
    assert seq2seq.train(pairs.items()).generate(pairs) == list(pairs.values())


def test_an_unknown_word_is_copied_from_where_the_model_looks():
    rng = random.Random(0)
    forms = [("call {} now", "appelle {}"), ("I met {}", "{} était là"), ("{} is late", "vite {}")]
    names = [f"n{n % 40 if n % 5 else n}" for n in range(1000)]  # a fifth are seen only once
    pairs = [[side.format(name) for side in rng.choice(forms)] for name in names]
    model = seq2seq.train(pairs, tokens="word", min_count=3, epochs=15, **SMALL)
    assert model.generate(["I met Zoë"]) == ["Zoë était là"]


def test_threads_share_a_batch_without_changing_its_gradient():
    moments = []
    for threads in (1, 3):
        options = seq2seq.Options(dropout=0, optimizer="adam", **SMALL)
        run = seq2seq.Run(reversals(50), options=options)
        learner = Learner(run.model, run.corpus, dataclasses.replace(run.plan, threads=threads))
        learner.update(np.arange(20), 0.01)
        moments.append(learner.optimizer._moments)
    for key, moment in moments[0].items():
        np.testing.assert_allclose(moments[1][key], moment, atol=1e-7)


def test_a_seed_gives_the_same_bytes(tmp_path):
    for name in "ab":
        run = seq2seq.Run(reversals(100), options=seq2seq.Options(epochs=2, **SMALL))
        run.plan = dataclasses.replace(run.plan, threads=3)
        run.fit()
        run.model.save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_batch_gets_no_more_threads_than_it_can_keep_busy():
    for batch, hidden, threads in [(32, 32, 1), (256, 512, 8)]:
        options = seq2seq.Options(threads=8, batch=batch, hidden=hidden, epochs=1)
        plan = seq2seq.Run(reversals(400), options=options).plan
        assert plan.threads == threads and plan.summary.endswith(" 1 epoch")


@pytest.mark.parametrize("pair", [None, 7, "ab", ("a",), ("a", 1), {"a": "b", "c": "d"}])
def test_what_is_not_a_pair_is_named(pair):
    with pytest.raises(InputError, match=r"Pair 2 .* not two strings"):
        seq2seq.Run([("a", "b"), pair])


def test_saving_and_pickling_keep_the_model(trained, tmp_path):
    model = trained[0].model
    model.save(tmp_path / "m.ftx")
    sources = [source for source, _ in model.examples]
    for copy in seq2seq.load(tmp_path / "m.ftx"), pickle.loads(pickle.dumps(model)):
        assert copy.generate(sources) == model.generate(sources)
        assert (copy.architecture, copy.examples) == (model.architecture, model.examples)


@pytest.mark.parametrize(
    "damage",
    [
        lambda meta: meta["architecture"].update(hidden=64),
        lambda meta: meta["architecture"].update(layers=10**9),
        lambda meta: meta["architecture"].update(pace=0),
        lambda meta: meta["architecture"].update(shared_embeddings=True),
        lambda meta: meta["target_vocabulary"].append("extra"),
        lambda meta: meta["source_vocabulary"].__setitem__(4, 7),
        lambda meta: meta.update(longest_target="long"),
        lambda meta: meta.pop("examples"),
    ],
)
def test_a_damaged_description_is_refused(trained, tmp_path, damage):
    trained[0].model.save(tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        manifest = json.loads(good.read("model.json"))
        damage(manifest["meta"])
        for name in good.namelist():
            bad.writestr(name, json.dumps(manifest) if name == "model.json" else good.read(name))
    with pytest.raises(ModelFileError, match="is damaged"):
        seq2seq.load(tmp_path / "bad")


def test_a_model_of_another_kind_is_pointed_to_its_own_commands():
    for name in ("v12-classifier.bin", "v1-self-attention.ftx"):
        with pytest.raises(ModelFileError, match=r"not a seq2seq model.*`predict`"):
            seq2seq.load(STORED / name)
    with pytest.raises(ModelFileError, match=r"not a \.ftx"):
        seq2seq.load(__file__)


def test_a_small_file_gets_few_epochs_only_if_it_has_few_words():
    rng = random.Random(0)
    for words, epochs in [(40, 20), (100, 6), (2000, 20)]:
        lines = [" ".join(f"w{rng.randrange(words)}" for _ in range(6)) for _ in range(4000)]
        assert seq2seq.Run([(line, line) for line in lines]).plan.epochs == epochs


def test_over_long_and_unknown_sources_get_an_output_and_a_warning(trained):
    model, long = trained[0].model, "a " * (MAX_TOKENS + 1)
    assert model.generate([long], width=1) == model.generate([long[2:]], width=1)
    assert "first 1,000 of its 1,001" in model.warnings(long)[0]
    assert model.generate(["x y z"])[0]
    assert "knows none" in model.warnings("x y z")[0]
    assert model.warnings("a x?") == ("Unknown to the model: x, ?",)
    assert model.warnings("a b") == ()


def test_over_long_pairs_are_left_out_with_a_note():
    long = ("a " * (MAX_TOKENS + 1), "A")
    run = seq2seq.Run([*reversals(20), long])
    assert len(run.corpus) == 20 and any("Left out 1 " in note for note in run.notices)
    with pytest.raises(InputError, match="more than 1,000 tokens"):
        seq2seq.Run([long], options=seq2seq.Options(tokens="word"))


def test_inspecting_reports_every_weight_with_its_gradient(trained):
    model = trained[0].model
    report = model.inspect("a b c", "A B C")
    nodes = {node.name: node for node in report.nodes}
    assert report.loss > model.inspect("a b c", "C B A").loss
    assert nodes["decoder/vectors"].shape == (4, 16)
    assert all(nodes[name].health == "ok" and nodes[name].gradient_norm for name in model.weights)
    assert model.inspect("a", "").loss > 0


def test_stopping_keeps_the_model_and_resuming_finishes_the_schedule():
    pairs, reports = reversals(400), []
    half = seq2seq.train(pairs, monitor=Monitor(lambda p: p.fraction < 0.5), epochs=4, **SMALL)
    before = half.weights["embeddings"].copy()
    assert half.unfinished.fraction == pytest.approx(0.5, abs=0.03)
    whole = seq2seq.train(pairs, monitor=Monitor(reports.append), resume=half)
    assert reports[0].fraction > 0.5 and reports[-1].epoch == pytest.approx(2, abs=0.2)
    assert whole.unfinished is None
    assert np.array_equal(half.weights["embeddings"], before)
    with pytest.raises(InputError, match="keeps its hidden"):
        seq2seq.train(pairs, resume=half, hidden=64)


def test_cancelling_ends_the_run_at_the_next_batch():
    run = seq2seq.Run(reversals(400), options=seq2seq.Options(epochs=1000, **SMALL))
    monitor = Monitor()
    monitor.cancel()
    with pytest.raises(Cancelled):
        run.fit(monitor)
    assert run.model.updates == 1


def test_minutes_end_the_run_by_the_monitors_clock():
    run = seq2seq.Run(reversals(100), options=seq2seq.Options(minutes=1, **SMALL))
    monitor = Monitor()
    monitor.clock = lambda: 2.0 * run.model.updates
    assert run.fit(monitor).seconds == 60


def test_a_run_that_overfits_goes_back_to_its_best_weights():
    rng = random.Random(0)
    noise = [(source, " ".join(rng.choices("ABCDEFGH", k=6))) for source, _ in reversals(140)]
    reports = []
    run = seq2seq.Run(noise[:60], noise[60:], seq2seq.Options(epochs=200, dropout=0, **SMALL))
    outcome = run.fit(Monitor(reports.append))
    assert outcome.epochs < 200 and "Overfitting" in outcome.notices[0]
    curve = [report.valid_loss for report in reports if report.valid_loss]
    assert outcome.valid_loss < 1.04 * min(curve) < 0.9 * max(curve)
    losses = [run.model.inspect(*pair).loss for pair in run.held_out]
    assert np.mean(losses) == pytest.approx(outcome.valid_loss, rel=1e-4)


def test_the_command_trains_and_saves(pairs_file, tmp_path, capsys):
    flags = ["-output", str(tmp_path / "m"), "--cell", "lstm", "--no-input-feeding", *QUICK]
    assert main(["seq2seq", str(pairs_file), *flags, "--tokens", "char"]) == 0
    assert "exact match" in capsys.readouterr().out
    design = dataclasses.asdict(seq2seq.load(tmp_path / "m.ftx").architecture)
    assert (
        design.items() >= {"cell": "lstm", "input_feeding": False, "target_tokens": "char"}.items()
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.ftx", "pairs.tsv"]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, DivergedError])
def test_a_failed_run_leaves_the_old_model_and_a_checkpoint_to_resume(
    failure, pairs_file, tmp_path, monkeypatch, capsys
):
    model, checkpoint, update = tmp_path / "m.ftx", tmp_path / "m.checkpoint.ftx", Learner.update
    command = ["seq2seq", str(pairs_file), "-output", str(model), *QUICK]
    old = (STORED / "v1-seq2seq.ftx").read_bytes()
    model.write_bytes(old)

    def fail_midway(self, batch, rate):
        if self.model.updates == 5:
            raise failure
        return update(self, batch, rate)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "update", fail_midway)
        if failure is DivergedError:
            patch.setattr(training, "CHECKPOINT_SECONDS", -1)
        assert main(command) != 0
    assert model.read_bytes() == old and "--resume" in capsys.readouterr().err
    assert main(command) == 1 and "unfinished run" in capsys.readouterr().err
    assert main([*command, "--resume", str(checkpoint)]) == 0
    assert seq2seq.load(model).unfinished is None and not checkpoint.exists()


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("a\tb\nc d\ne\tf\n", [], "no tab"),
        ("a\tb\nc\t \ne\tf\n", [], "empty"),
        ("\n", [], "no pairs|empty"),
        ("a\tb\n", ["--hidden", "100"], "multiple of 32"),
        ("a\tb\n", ["--minutes", "nan"], "minutes must be"),
        ("a b\tb\nb\ta a\n", ["--lr", "1000"], "diverged"),
        ("a b\tb\nb\ta a\n", ["--lr", "1e30"], "diverged"),
    ],
)
def test_mistakes_get_one_clear_line(text, flags, message, tmp_path, capsys):
    (tmp_path / "p.tsv").write_text(text)
    assert main(["seq2seq", str(tmp_path / "p.tsv"), "-output", str(tmp_path / "m"), *flags]) == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith("error: ") and any(part in last for part in message.split("|"))
    assert [path.name for path in tmp_path.iterdir()] == ["p.tsv"]
