"""Each family's real model and tokenizer classes, with tiny random weights, against `generate`."""

import io
import json
import random
from dataclasses import replace

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
sentencepiece = pytest.importorskip("sentencepiece")

from fasttext_engine.errors import InputError  # noqa: E402
from fasttext_engine.hf.scorer import TransformersScorer  # noqa: E402
from fasttext_engine.search import diagnose, generate, trace_search  # noqa: E402
from fasttext_engine.workflows.decoders import open_scorer  # noqa: E402
from hf_reference import reference  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
WORDS = ["the", "car", "is", "red", "la", "voiture", "est", "rouge", "there", "other"]
SOURCES = ["the car is red", "there", "the other car"]
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
SIZES = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
SIZES = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in SIZES.items()}
TEMPLATE = "{% for m in messages %}<s>{{ m.content }}</s>{% endfor %}<s>la "


@pytest.fixture(scope="module")
def pieces(tmp_path_factory):
    """A SentencePiece model's file, and its pieces."""
    rng, model = random.Random(0), io.BytesIO()
    lines = (" ".join(rng.choices(WORDS, k=5)) for _ in range(100))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines, model_writer=model, vocab_size=26, minloglevel=2, num_threads=1
    )
    path = tmp_path_factory.mktemp("pieces") / "pieces.model"
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return str(path), [processor.id_to_piece(token) for token in range(3, len(processor))]


def numbered(names):
    return {name: token for token, name in enumerate(names)}


def byte_level(kind):
    merges = [("Ġ", "t"), ("h", "e"), ("Ġt", "he"), ("t", "he"), ("r", "e"), ("c", "a")]
    names = [*SPECIALS, "<mask>", "Ġ", *sorted(set("".join(WORDS))), *map("".join, merges)]
    specials = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
    return kind(vocab=numbered(names), merges=merges, **specials)


def tokenizer_of(family, folder, pieces):
    spm, names = pieces
    t, vocabulary = transformers, folder / "vocab.json"
    marks = [">>fra<<", ">>spa<<"] if family == "marian-multi" else []
    vocabulary.write_text(json.dumps(numbered([*SPECIALS, *names, *marks])))
    scored = [(name, -1.0) for name in [*SPECIALS, *names]]
    if family == "marian-separate":
        (folder / "target.json").write_text(json.dumps(numbered([*SPECIALS, *names[::-1]])))
        files = map(str, (vocabulary, folder / "target.json"))
        return t.MarianTokenizer(spm, spm, *files, separate_vocabs=True)
    if family.startswith("marian"):
        return t.MarianTokenizer(spm, spm, str(vocabulary))
    if family == "m2m100":
        return t.M2M100Tokenizer(str(vocabulary), spm)
    if family == "nllb":
        letters = sorted(set("".join(names)))
        return t.NllbTokenizer(vocab=numbered([*SPECIALS, *letters]), merges=[])
    if family == "mbart50":
        return t.MBart50Tokenizer(vocab=[*scored[:3], *scored[4:]])
    if family == "mbart":
        return t.MBartTokenizer(vocab=[*scored, ("en_XX", 0.0), ("fr_XX", 0.0)])
    return byte_level(
        {"bart": t.BartTokenizer, "mamba": t.GPTNeoXTokenizer}.get(family, t.GPT2Tokenizer)
    )


def save(family, folder, pieces, dtype=torch.float32, **options):
    """Write a model as the hub holds one, and return its name."""
    t, tokenizer = transformers, tokenizer_of(family, folder, pieces)
    ids = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    size = max([len(tokenizer) - 1, *getattr(tokenizer, "lang_code_to_id", {}).values()]) + 1
    shared = {"vocab_size": size, "tie_word_embeddings": False, **ids}
    torch.manual_seed(0)
    if family == "mamba":
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 4}
        model = t.MambaForCausalLM(t.MambaConfig(initializer_range=0.5, **sizes, **shared))
    elif family == "llama":
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
        config = t.LlamaConfig(num_attention_heads=2, initializer_range=0.4, **sizes, **shared)
        model, tokenizer.chat_template = t.LlamaForCausalLM(config), TEMPLATE
    else:
        kinds = {"mar": t.MarianConfig, "mba": t.MBartConfig, "bar": t.BartConfig}
        config = kinds.get(family[:3], t.M2M100Config)(
            d_model=16, init_std=0.4, decoder_start_token_id=2, **SIZES, **shared
        )
        model, ids["decoder_start_token_id"] = t.AutoModelForSeq2SeqLM.from_config(config), 2
    model.generation_config = t.GenerationConfig(max_new_tokens=6, **ids, **options)
    for part in (model.to(dtype), tokenizer):
        part.save_pretrained(folder / "model")
    return f"hf:{folder / 'model'}"


def loaded(name, **tokenizer_options):
    """The model and its tokenizer as a user of transformers would load them."""
    path, t = name.removeprefix("hf:"), transformers
    is_seq2seq = t.AutoConfig.from_pretrained(path).is_encoder_decoder
    model = (t.AutoModelForSeq2SeqLM if is_seq2seq else t.AutoModelForCausalLM).from_pretrained(
        path
    )
    return model, t.AutoTokenizer.from_pretrained(path, **tokenizer_options)


def check_against_generate(scorer, model, tokenizer, prompt=str, **options):
    for width in (1, 3):
        settings = replace(scorer.defaults, width=width)
        for source, batched in zip(SOURCES, generate(scorer, SOURCES, settings), strict=True):
            theirs = reference(model, tokenizer, prompt(source), width, 1.0, **options)
            ours = trace_search(scorer, source, settings).hypotheses
            assert [each.tokens for each in ours] == [tokens for tokens, _ in theirs]
            assert batched.tokens == theirs[0][0]
            if width > 1:
                scores = [score for _, score in theirs]
                assert [each.score for each in ours] == pytest.approx(scores, abs=1e-4)


OPUS = {"bad_words_ids": [[1]], "forced_eos_token_id": 2, "renormalize_logits": True}


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("marian", OPUS),
        ("marian-separate", OPUS),
        ("marian", {"bad_words_ids": [[4], [9], [12]], "renormalize_logits": False}),
        ("bart", {"forced_bos_token_id": 0, "forced_eos_token_id": 2}),
        ("mamba", {}),
        ("llama", {}),
    ],
)
def test_a_family_is_searched_as_by_generate(tmp_path, pieces, family, options):
    name = save(family, tmp_path, pieces, **options)
    scorer, (model, tokenizer) = open_scorer(name), loaded(name)
    check_against_generate(scorer, model, tokenizer)
    trace = trace_search(scorer, SOURCES[0])
    winner = trace.hypotheses[0]
    assert winner.text == tokenizer.decode(winner.tokens, skip_special_tokens=True)
    assert "".join(trace.source_tokens).replace("▁", " ").strip("<s/> ") == SOURCES[0]
    assert diagnose(scorer, trace, "la").score is not None


@pytest.mark.parametrize(
    ("family", "source", "target", "token", "option"),
    [
        ("m2m100", "de", "fr", "__fr__", "forced_bos_token_id"),
        ("nllb", "deu_Latn", "fra_Latn", "fra_Latn", "forced_bos_token_id"),
        ("mbart50", "de_DE", "fr_XX", "fr_XX", "forced_bos_token_id"),
        ("mbart", "en_XX", "fr_XX", "fr_XX", "decoder_start_token_id"),
    ],
)
def test_languages(tmp_path, pieces, command, family, source, target, token, option):
    name = save(family, tmp_path, pieces)
    scorer = open_scorer(name, source_language=source, target_language=target)
    model, tokenizer = loaded(name, src_lang=source, tgt_lang=target)
    check_against_generate(
        scorer, model, tokenizer, **{option: tokenizer.convert_tokens_to_ids(token)}
    )
    flags = "--source-language", source, "--target-language", target, "--max-length", 12
    result = command("beam", name, "the car", *flags, "--force", "e", "--expect", "la", "--json")
    found = json.loads(result.out)
    assert (
        found["hypotheses"][0]["text"].startswith("e")
        and token not in found["hypotheses"][0]["text"]
    )
    assert "forced prefix" in found["expected"]["obstacle"]
    found = json.loads(command("beam", name, "the car", *flags, "--expect", "la", "--json").out)
    assert found["expected"]["verdict"] != "unreachable"
    assert "--target-language" in command("beam", name, "the car", "--expect", "la").err
    with pytest.raises(InputError, match=f"no language 'french'.*{target}"):
        open_scorer(name, target_language="french")


def test_a_marian_model_with_several_targets(tmp_path, pieces):
    name = save("marian-multi", tmp_path, pieces, **OPUS)
    scorer = open_scorer(name, target_language="spa")
    check_against_generate(scorer, *loaded(name), prompt=">>spa<< {}".format)
    assert "--target-language" in open_scorer(name).notes[0]


def test_a_chat_template_is_applied_on_request(tmp_path, tmp_path_factory, pieces):
    name = save("llama", tmp_path, pieces)
    scorer = open_scorer(name, chat=True)
    check_against_generate(scorer, *loaded(name), prompt="<s>{}</s><s>la ".format)
    assert scorer.split("the", "car") == ["the"] and "--chat" in open_scorer(name).notes[0]
    plain = save("mamba", tmp_path_factory.mktemp("plain"), pieces)
    for wrong in ({"chat": True}, {"target_language": "fr"}):
        with pytest.raises(InputError, match="has no"):
            open_scorer(plain, **wrong)


def test_half_precision_gives_one_answer_in_a_batch_and_alone(tmp_path, pieces):
    name, rng = save("llama", tmp_path, pieces, torch.bfloat16), random.Random(0)
    sources = [" ".join(rng.choices(WORDS, k=rng.randint(1, 6))) for _ in range(8)]
    for scorer in (open_scorer(name), TransformersScorer(*loaded(name))):
        settings = replace(scorer.defaults, width=3)
        for source, batched in zip(sources, generate(scorer, sources, settings), strict=True):
            alone = trace_search(scorer, source, settings).hypotheses[0]
            assert (batched.tokens, batched.score) == (
                alone.tokens,
                pytest.approx(alone.score, 1e-5),
            )


def test_a_banned_word_is_banned_after_a_space_and_in_pieces(tmp_path, pieces, command):
    name = save("bart", tmp_path, pieces, forced_bos_token_id=0)

    def verdict(expected, *bans):
        found = json.loads(command("beam", name, "car", "--expect", expected, *bans, "--json").out)
        return found["expected"]["obstacle"] or ""

    for expected, word in [("ca the", "the"), ("the", "the"), ("la car", "car"), ("car", "car")]:
        assert not verdict(expected) and "is banned" in verdict(expected, "--ban", word)
    assert not verdict("la ca", "--ban", "car")
