"""Training with a teacher, on a tiny encoder that is built to know which words mean the same."""

import json
import stat

import numpy as np
import pytest

import fasttext_engine
import peers
from app_driver import running
from fasttext_engine.api.training import Training
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.teaching import teacher as kernel_ridge
from fasttext_engine.text.corpus import LineLists
from fasttext_engine.workflows import teaching
from made_data import made_words, write

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
from fasttext_engine.hf import vector_cache  # noqa: E402
from fasttext_engine.hf.encoder import SentenceEncoder  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
TOPICS, WIDTH = 4, 32
WORDS = np.reshape(made_words(TOPICS * 60, np.random.default_rng(0)), (TOPICS, 60))
SEEN, UNSEEN = slice(0, 20), slice(20, 60)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder, special = tmp_path_factory.mktemp("encoder"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    vocabulary = {token: n for n, token in enumerate([*special, *WORDS.ravel().tolist()])}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(vocabulary), num_hidden_layers=3, **sizes)
    model = transformers.BertModel(config)
    meanings = torch.randn(TOPICS, 1, WIDTH) + 0.5 * torch.randn(*WORDS.shape, WIDTH)
    model.embeddings.word_embeddings.weight.data[len(special) :] = meanings.reshape(-1, WIDTH)
    model.save_pretrained(folder)
    return f"hf:{folder}"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_cache, "cache_folder", lambda: tmp_path)
    return tmp_path / vector_cache.FILE_NAME


def examples(count, words, seed=0):
    random = np.random.default_rng(seed)
    topics = random.integers(TOPICS, size=count).tolist()
    return [" ".join(random.choice(WORDS[topic, words], 4)) for topic in topics], topics


def codes(topic):
    """Tokens that the encoder does not know, and that it is not asked about as words."""
    return f"{topic}{topic}{topic}7"


@pytest.mark.parametrize("loss", ["softmax", "ova"])
def test_lent_words_reach_a_file_that_fasttext_answers_the_same_from(encoder, tmp_path, loss):
    data, (texts, topics) = examples(40, SEEN), examples(200, UNSEEN)
    texts = [*texts[:100], *(f"{text.title()}?" for text in texts[100:])]
    assert fasttext_engine.train(*data, loss=loss).test((texts, topics))[1] < 0.5
    model = fasttext_engine.train(*data, teacher=encoder, loss=loss)
    assert model.test((texts, topics))[1] > 0.95
    model.save_model(path := str(tmp_path / "model.bin"))
    assert encoder[3:].encode() not in (tmp_path / "model.bin").read_bytes()
    assert fasttext_engine.load_model(path).core.facts.had_teacher
    theirs, ours = peers.package().load_model(path).predict(texts), model.predict(texts)
    assert theirs[0] == ours[0]
    np.testing.assert_allclose(theirs[1], ours[1], atol=1e-4)


def test_unlabelled_rows_and_files_are_learned_and_accounted_for(encoder, command, tmp_path):
    texts, topics = examples(200, SEEN)
    rows = [f"{text},t{topic}" for text, topic in zip(texts[:40], topics, strict=False)]
    coded = [(f"{texts[n]} {codes(topic)} #{n}", topic) for n, topic in enumerate(topics)]
    rows += [f"{text}," for text, topic in coded if topic < 2] + [f"{texts[0].upper()},"]
    table = write(tmp_path / "rows.csv", ["body,label", *rows])
    more = [f"note,{text}" for text, topic in coded if topic >= 2]
    more = write(tmp_path / "more.csv", ["text,body", *more])
    flags = "--teacher", encoder, "--unlabelled", more, "--json"
    result = command("train", table, "-output", tmp_path / "model.ftz", *flags)
    assert "labels 200 of the 201 unlabelled lines (copies are left out)" in result.err
    report = json.loads(result.out)
    assert (report["lines"], report["skipped"]) == (40, {"no_label": 1})
    model = fasttext_engine.load_model(tmp_path / "model.ftz")
    found = model.predict([codes(topic) for topic in range(TOPICS)])[0]
    assert found == [[f"__label__t{topic}"] for topic in range(TOPICS)]


def test_no_held_out_label_or_copy_reaches_the_model_that_is_scored(encoder):
    texts, topics = examples(120, SEEN)
    unlabelled, probes = examples(100, UNSEEN, seed=1)[0], examples(50, slice(None), seed=2)[0]

    def held_out_answers(topics, unlabelled):
        data = [*texts, *unlabelled], [*topics, *[None] * len(unlabelled)]
        training = Training(data, {"teacher": encoder, "thread": 1, "epoch": 3})
        labels, chances = training.run(keep_held_out=True).held_out_model.predict_batch(
            probes, k=-1
        )
        logits = np.log(np.take_along_axis(chances, labels.argsort(axis=1), axis=1))
        logits -= logits.mean(axis=1, keepdims=True)
        return training.plan.held_out.lines, logits / np.abs(logits).mean()  # without calibration

    lines, answers = held_out_answers(topics, unlabelled)
    changed = np.array(topics)
    changed[lines] = np.roll(changed[lines], 1)
    assert (changed != topics).sum() > 3
    copies = [texts[line].title() for line in lines]
    np.testing.assert_allclose(
        held_out_answers(changed.tolist(), unlabelled + copies)[1], answers, atol=0.02
    )


def test_the_teacher_is_kernel_ridge_regression_with_true_leave_one_out_scores():
    ridge = pytest.importorskip("sklearn.kernel_ridge").KernelRidge
    random = np.random.default_rng(0)
    gold = random.integers(3, size=90)
    vectors = np.eye(3, 8)[gold] + 0.6 * random.normal(size=(90, 8))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    targets = np.eye(3, dtype=np.float32)[gold[:40]]
    mean = targets.mean(axis=0)

    def oracle(features, known, unknown):
        fitted = ridge(alpha=kernel_ridge.RIDGE, kernel="rbf", gamma=0.5)
        fitted.fit(features[known], targets[known] - mean)
        return (fitted.predict(features[unknown]) + mean).argmax(axis=1)

    teacher, known, unknown = kernel_ridge.Teacher(vectors), np.arange(40), np.arange(40, 90)
    hits = [
        sum(oracle(features, np.delete(known, n), [n])[0] == gold[n] for n in known)
        for features in teacher._candidates
    ]
    assert hits == [
        kernel_ridge._leave_one_out(each[known], targets) for each in teacher._candidates
    ]
    given = teacher.label(known, LineLists(np.arange(41), gold[:40]), unknown, 3)
    expected = oracle(teacher._candidates[np.argmax(hits)], known, unknown)
    assert given.values.tolist() == expected.tolist()


def test_a_second_run_encodes_only_what_is_new_and_the_cache_is_private(
    encoder, cache, monkeypatch
):
    data, unlabelled = examples(40, SEEN), examples(30, UNSEEN)[0]
    settings = {"teacher": encoder, "thread": 1}
    first = fasttext_engine.train(*data, unlabelled=unlabelled[1:], **settings)
    encoded, encode = [], SentenceEncoder.encode
    monkeypatch.setattr(
        SentenceEncoder, "encode", lambda *args: encoded.extend(args[1]) or encode(*args)
    )
    second = fasttext_engine.train(*data, unlabelled=unlabelled[1:], **settings)
    np.testing.assert_array_equal(first.get_input_matrix(), second.get_input_matrix())
    fasttext_engine.train(*data, unlabelled=unlabelled, **settings)
    assert encoded == unlabelled[:1]
    assert stat.S_IMODE(cache.stat().st_mode) == 0o600
    assert unlabelled[0].encode() not in cache.read_bytes()
    cache.write_bytes(b"damaged" * 100)
    assert fasttext_engine.train(*data, **settings).test(examples(50, UNSEEN))[1] > 0.9


def test_text_that_is_not_utf8_is_taught_too(encoder, tmp_path):
    lines = [f"__label__{topic} {text}" for text, topic in zip(*examples(40, SEEN), strict=True)]
    (tmp_path / "latin.txt").write_bytes("\n".join([*lines, "café naïve"]).encode("latin-1"))
    model = fasttext_engine.train(tmp_path / "latin.txt", teacher=encoder)
    assert model.test(examples(50, UNSEEN))[1] > 0.9


def test_the_work_is_capped_on_large_files(encoder, monkeypatch):
    texts, topics = examples(300, slice(None))
    data = texts, [*topics[:40], *[None] * 260]
    monkeypatch.setattr(teaching, "MOST_UNLABELLED_WORDS", 200)
    assert (
        "labels 50 of the 260" in Training(data, {"teacher": encoder}).plan.recipe.decisions[-1].why
    )
    monkeypatch.setattr(teaching, "MOST_LABELLED", 39)
    training = Training(data, {"teacher": encoder})
    assert training.plan.rows.skipped == {"no_label": 260}
    assert training.run().model.test((texts, topics))[1] > 0.95


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"teacher": "all-MiniLM-L6-v2"}, "as in hf:all-MiniLM-L6-v2"),
        ({"teacher": "hf:./nowhere"}, "no folder"),
        ({"teacher": "hf:x", "loss": "hs"}, "recipe's own kind"),
        ({"teacher": "hf:x", "normalize": True}, "recipe's own kind"),
        ({"unlabelled": ["some text"]}, "need a teacher"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fasttext_engine.train(*examples(20, SEEN), **settings)


async def test_the_app_offers_a_teacher_and_loads_it_only_when_asked(encoder, tmp_path, cache):
    lines = [f"__label__{topic} {text}" for text, topic in zip(*examples(40, SEEN), strict=True)]
    async with running(write(tmp_path / "few.txt", lines), size=(80, 24)) as app:
        await app.see("t to get a teacher's help")
        await app.press("t")
        await app.see("all-MiniLM-L6-v2")
        assert not cache.exists()
        await app.type(encoder)
        await app.press("enter")
        await app.until(lambda: len(app.state.runs) == 2)
        await app.trained()
        assert app.state.selected.model.test(examples(50, UNSEEN))[1] > 0.9
        assert app.state.selected.command()[-2:] == ["--teacher", encoder]
        await app.see("no teacher")
