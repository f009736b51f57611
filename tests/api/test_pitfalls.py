"""What goes wrong for fastText's users, and what happens here instead."""

import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.errors import DivergedError, InputError, ModelFileError, Notice
from made_data import TWO, labelled_lines, write

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
SMALL = {"dim": 10, "bucket": 500, "thread": 1}
KEEN = SMALL | {"epoch": 25, "lr": 0.5}


def saved(model, path):
    model.save_model(path)
    return path.read_bytes()


@pytest.mark.parametrize("thread", [1, 2, 4])
def test_every_word_starts_from_random_weights(six, thread):
    matrix = fasttext.train_supervised(six, dim=10, epoch=0, thread=thread).get_input_matrix()
    assert matrix.all() and np.abs(matrix).max() <= 0.1
    assert matrix.std() == pytest.approx(0.1 / np.sqrt(3), rel=0.1)


@pytest.mark.parametrize("call", ["train", "train_supervised", "train_unsupervised"])
def test_one_thread_and_one_seed_give_the_same_bytes(six, tmp_path, call):
    runs = [getattr(fasttext, call)(six, seed=seed, **SMALL) for seed in (0, 0, 1)]
    first, again, other = (saved(model, tmp_path / "model.bin") for model in runs)
    assert first == again != other


def test_divergence_suggests_a_rate(six):
    with pytest.raises(DivergedError, match=r"diverged .* Try -lr 0\.5"):
        fasttext.train_supervised(six, lr=500, epoch=25, **SMALL)


def test_a_callback_sees_recent_loss_and_can_stop_the_run(six):
    seen = []
    fasttext.train_supervised(six, valid=six, callback=seen.append, **KEEN)
    losses = [progress.loss for progress in seen[1:]]
    assert len(losses) >= 100 and np.mean(losses[-20:]) < losses[0] / 4
    assert {p.epoch for p in seen if p.valid_score is not None} >= set(map(float, range(1, 26)))
    stopped = fasttext.train_supervised(six, callback=lambda p: bool(p.epoch < 10), **KEEN)
    assert stopped.outcome.epochs == 10 and stopped.test(six)[1] > 0.8


def test_patience_goes_back_to_the_best_epoch(tmp_path):
    random = np.random.default_rng(0)
    noisy = [
        f"__label__l{random.integers(6)} {line[12:]} id{n}" if n % 2 else line
        for n, line in enumerate(labelled_lines(600))
    ]
    train, valid = (
        write(tmp_path / "train.txt", noisy[:300]),
        write(tmp_path / "valid.txt", noisy[300:]),
    )
    seen = []
    with pytest.warns(Notice, match="after epoch .* goes back"):
        model = fasttext.train_supervised(
            train, valid=valid, patience=2, callback=seen.append, **KEEN | {"epoch": 200}
        )
    scores = {p.epoch: p.valid_score for p in seen if p.valid_score is not None}
    assert max(scores) < 200
    assert model.test(valid)[1] == pytest.approx(scores[model.outcome.epochs])


def test_ctrl_c_stops_training_and_spares_the_old_model(six, tmp_path):
    (tmp_path / "model.bin").write_bytes(old := b"\xba\x16\x4f\x2f old")
    script = (
        "import sys, signal; from fasttext_engine.runs.monitor import Monitor\n"
        "from fasttext_explorer.cli.main import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "Monitor.report = lambda self, progress: print(progress.stage, flush=True)\n"
        "sys.exit(main(sys.argv[1:]))"
    )
    words = ["supervised", "-input", six, "-output", str(tmp_path / "model"), "-epoch", "99999999"]
    with subprocess.Popen(
        [sys.executable, "-c", script, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert b"training\n" in iter(process.stdout.readline, b"")
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130 and (tmp_path / "model.bin").read_bytes() == old


def test_a_model_cut_anywhere_names_the_damaged_section(six, tmp_path):
    whole = saved(fasttext.train_supervised(six, wordNgrams=2, **SMALL), tmp_path / "model.bin")
    whole = whole[: whole.index(b"FTXFACTS")]
    cuts = {20: "header", 300: "dictionary", len(whole) // 2: "input matrix", -60: "output matrix"}
    for cut, section in cuts.items():
        (tmp_path / "cut.bin").write_bytes(whole[:cut])
        with pytest.raises(ModelFileError, match=f"truncated .* {section}"):
            fasttext.load_model(tmp_path / "cut.bin")


def test_data_sorted_by_label_is_shuffled(tmp_path):
    path = write(tmp_path / "sorted.txt", sorted(labelled_lines() * 5))
    assert fasttext.train_supervised(path, lr=0.5, epoch=1, **SMALL).test(path)[1] > 0.9


def test_lines_left_out_of_a_test_are_reported(two, tmp_path):
    path = write(
        tmp_path / "test.txt", ["__label__pos good", "no label", "", *["__label__new bad"] * 9]
    )
    with pytest.warns(Notice, match=r"1 with no label and 9 whose .* never seen \(__label__new\)"):
        assert fasttext.train_supervised(two, **KEEN).test(path) == (1, 1.0, 1.0)


def test_balancing_recovers_a_rare_label(tmp_path):
    lines = [
        f"__label__rare cue {line[12:]}" if n % 200 == 0 else f"__label__usual {line[12:]}"
        for n, line in enumerate(labelled_lines(2000))
    ]
    path = write(tmp_path / "skewed.txt", lines)
    plain, balanced = (
        fasttext.train_supervised(path, balance=b, **SMALL).test_label(path) for b in (False, True)
    )
    assert plain["__label__rare"]["recall"] < 0.5 < 0.95 < balanced["__label__rare"]["recall"]


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
def test_all_labels_come_back_with_probabilities_within_0_and_1(six, loss):
    model = fasttext.train_supervised(six, loss=loss, **KEEN | {"epoch": 200})
    labels, probabilities = model.predict("w4 w4 w10", k=-1)
    assert len(labels) == 6 and 0.99 < probabilities.max() <= 1 and probabilities.min() >= 0


def test_unknown_text_shows_as_unknown_and_a_threshold_abstains(two):
    model = fasttext.train_supervised(two, **KEEN)
    assert [model.explain(text).known_words for text in ("zz qq", "good qq")] == [0, 1]
    assert model.predict(["zz qq", "good"], threshold=0.8)[0] == [[], ["__label__pos"]]


def test_a_newline_inside_a_text_is_a_space(two):
    model = fasttext.train_supervised(two, wordNgrams=2, **KEEN)
    np.testing.assert_equal(model.predict("good\nfilm"), model.predict("good film"))
    np.testing.assert_equal(
        model.predict(["good\nfilm", "bad"]), model.predict(["good film", "bad"])
    )


def test_a_missing_final_newline_changes_nothing(two, tmp_path, command):
    fasttext.train_supervised(two, **KEEN).save_model(tmp_path / "m.bin")
    ended, cut = (
        command("predict-prob", tmp_path / "m.bin", "-", stdin=s).out for s in (b"good\n", b"good")
    )
    assert ended == cut != b""


def test_labels_with_spaces_stay_apart_and_joined_labels_are_flagged(tmp_path):
    model = fasttext.train(["big apple", "india gate"] * 9, ["New York", "New Delhi"] * 9)
    assert sorted(model.core.label_names) == ["New Delhi", "New York"]
    with pytest.warns(Notice, match="read as one label"):
        fasttext.train_supervised(
            write(tmp_path / "a.txt", TWO + "__label__a,__label__b x\n"), **SMALL
        )


def test_latin_1_trains_names_its_line_and_displays(tmp_path):
    (tmp_path / "a.txt").write_bytes(TWO.encode() + "__label__pos café\n".encode("latin-1"))
    with pytest.warns(Notice, match="Line 41 of .* is not UTF-8"):
        model = fasttext.train_supervised(tmp_path / "a.txt", **KEEN)
    assert "caf\\xe9" in model.words and all(model[word].any() for word in model.words)


def test_unspaced_text_gets_character_ngrams(tmp_path):
    path = write(
        tmp_path / "zh.txt",
        ["__label__pos 这部电影真的很好看", "__label__neg 这部电影真的很难看"] * 20,
    )
    with pytest.warns(Notice, match="few spaces"):
        fasttext.train_supervised(path, **SMALL)
    assert fasttext.train(path).predict(["很好看", "很难看"])[0] == [
        ["__label__pos"],
        ["__label__neg"],
    ]


def test_buckets_fit_the_data_and_take_memory_only_when_used(two, tmp_path):
    model = fasttext.train(two)
    assert len(saved(model, tmp_path / "m.bin")) == pytest.approx(model.core.file_size(), rel=0.01)
    assert model.core.file_size() < 3e6
    assert fasttext.train_supervised(two, wordNgrams=2).core.input.nbytes < 1e4


def test_a_model_is_mapped_and_can_be_saved_over_itself(six, tmp_path):
    before = saved(fasttext.train_unsupervised(six, **SMALL), tmp_path / "m.bin")
    model = fasttext.load_model(tmp_path / "m.bin")
    assert not model.core.input.flags.owndata and not model.core.input.flags.writeable
    assert saved(model, tmp_path / "m.bin") == before
    fasttext.util.reduce_model(model, 4)
    assert len(saved(model, tmp_path / "m.bin")) < len(before) / 2


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
@pytest.mark.parametrize("call", ["train", "train_supervised"])
def test_resuming_adds_words_and_labels_and_keeps_the_old(six, tmp_path, loss, call):
    train, settings = getattr(fasttext, call), {} if call == "train" else KEEN
    train(six, loss=loss, wordNgrams=2, **settings).save_model(tmp_path / "m.bin")
    more = write(
        tmp_path / "more.txt", [*labelled_lines(40, seed=3), *["__label__fresh novel thing"] * 10]
    )
    model = train(more, resume=tmp_path / "m.bin", **settings)
    assert model.predict("novel thing")[0] == ("__label__fresh",) and "novel" in model
    assert model.test(six)[1] > max(
        train(more, loss=loss, wordNgrams=2, **settings).test(six)[1], 0.85
    )
    with pytest.raises(InputError, match="has dim"):
        train(more, resume=model, dim=3)


def test_autotune_honours_given_settings_and_a_size_limit(two, tmp_path):
    tuning = {"autotuneValidationFile": two, "autotuneDuration": 0.3}
    assert fasttext.train_supervised(two, bucket=500, **tuning).bucket in (0, 500)
    for limit, size in (("1M", 10**6), ("20K", 20_000)):
        model = fasttext.train_supervised(two, autotuneModelSize=limit, **tuning)
        assert model.is_quantized() and len(saved(model, tmp_path / "m.ftz")) <= size
        assert model.test(two)[1] == 1
    for wrong in (
        {"autotuneMetric": "f1:__label__nope"},
        {"autotuneMetric": "auc"},
        {"autotuneModelSize": "1K"},
    ):
        with pytest.raises(InputError):
            fasttext.train_supervised(two, **tuning, **wrong)


def test_per_label_scores_are_ratios(two):
    scores = fasttext.train_supervised(two, **KEEN).test_label(two)
    assert scores["__label__pos"] == {"precision": 1, "recall": 1, "f1score": 1}


@pytest.mark.parametrize("settings", [{}, {"pooling": "self-attention"}, {"normalize": True}])
@pytest.mark.parametrize("quantize", [False, True])
def test_models_pickle(six, settings, quantize):
    model = fasttext.train(six, dim=8, **settings)
    if quantize:
        model.quantize(qnorm=True)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.predict("w1 W2 café", 3)[0] == model.predict("w1 W2 café", 3)[0]
    np.testing.assert_allclose(copy.predict("w1 W2", 3)[1], model.predict("w1 W2", 3)[1], atol=1e-6)


@pytest.mark.parametrize(
    "saved_as",
    [
        b"\xef\xbb\xbf" + TWO.encode(),
        TWO.replace("\n", "\r").encode(),
        TWO.replace("\n", "\r\n\r\n").encode(),
    ],
)
def test_a_bom_other_line_ends_and_blank_lines_change_nothing(two, tmp_path, saved_as):
    (tmp_path / "a.txt").write_bytes(saved_as)
    for train in (fasttext.train, fasttext.train_supervised):
        np.testing.assert_equal(
            train(tmp_path / "a.txt").predict("good"), train(two).predict("good")
        )


def test_utf_16_is_refused_by_name(tmp_path):
    (tmp_path / "a.txt").write_text(TWO, encoding="utf-16")
    with pytest.raises(InputError, match="UTF-16"):
        fasttext.train_supervised(tmp_path / "a.txt")


def test_a_full_disk_is_an_error_and_spares_the_old_model(six, tmp_path):
    resource = pytest.importorskip("resource")
    model, limits = fasttext.train_supervised(six), resource.getrlimit(resource.RLIMIT_FSIZE)
    (tmp_path / "m.bin").write_bytes(b"precious")
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"m\.bin"):
            model.save_model(tmp_path / "m.bin")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"m.bin": b"precious"}


def test_a_literal_end_of_line_warns_and_shifts_nothing(two, tmp_path, command):
    model = fasttext.train_supervised(two, **KEEN)
    for text in ("bad </s> good great good great", ["bad </s> good great good great"]):
        with pytest.warns(Notice, match="</s>"):
            assert np.ravel(model.predict(text)[0]).tolist() == ["__label__pos"]
    model.save_model(tmp_path / "m.bin")
    result = command("predict", tmp_path / "m.bin", "-", stdin=b"bad </s> good great good\nbad\n")
    assert result.out == b"__label__pos\n__label__neg\n" and "</s>" in result.err


def test_a_pipe_can_be_tested(two, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write, args=(tmp_path / "pipe", TWO), daemon=True).start()
    assert fasttext.train_supervised(two, **KEEN).test(tmp_path / "pipe") == (40, 1.0, 1.0)


@pytest.mark.parametrize("prefix", ["#", "__class__", "LABEL:"])
def test_the_label_prefix_survives_saving(tmp_path, prefix):
    path = write(tmp_path / "a.txt", TWO.replace("__label__", prefix))
    model = fasttext.train_supervised(path, label=prefix, wordNgrams=2, **KEEN)
    model.save_model(tmp_path / "m.bin")
    loaded = fasttext.load_model(tmp_path / "m.bin")
    assert loaded.label == prefix
    assert loaded.predict(f"good {prefix}new great")[1] == pytest.approx(
        model.predict("good great")[1]
    )


def test_what_crashes_or_hangs_fasttext_is_an_ordinary_error(two, tmp_path):
    one_label = write(tmp_path / "one.txt", ["__label__a b c"])
    for path, settings in (
        (one_label, {"loss": "ns"}),
        (two, {"wordNgrams": 2, "bucket": 0}),
    ):
        with pytest.raises(InputError):
            fasttext.train_supervised(path, **settings)
    model = fasttext.train_supervised(two)
    with pytest.raises(InputError, match="no buckets"):
        model.get_subword_id("a")
    model.quantize()
    with pytest.raises(InputError, match="already quantized"):
        model.quantize()


def test_pretrained_vectors_are_used_and_a_bad_line_is_named(two, tmp_path):
    path = write(tmp_path / "a.vec", "2 2\ngood 1 2 \nsuperb 3 4 \n")
    model = fasttext.train_supervised(two, dim=2, epoch=0, minCount=30, pretrainedVectors=path)
    assert (model["good"].tolist(), model["superb"].tolist()) == ([1, 2], [3, 4])
    assert dict(zip(*model.get_words(True), strict=True)) == {
        "</s>": 40,
        "film": 40,
        "good": 21,
        "superb": 1,
    }
    assert fasttext.train(two, pretrainedVectors=path).get_dimension() == 2
    problems = {
        "2 2\nnew york 1 2\nb 1 2\n": "Line 2 ",
        "2 2\na 1 2\n": "has 1",
        "1 3\n": "width 3",
    }
    for text, message in problems.items():
        with pytest.raises(InputError, match=message):
            fasttext.train_supervised(two, dim=2, pretrainedVectors=write(tmp_path / "a.vec", text))
