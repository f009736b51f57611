"""Random models with 12 tokens end often and early, which tries every branch of the rule."""

import json
from dataclasses import replace

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

from fasttext_engine.errors import InputError  # noqa: E402
from fasttext_engine.hf.scorer import TransformersScorer  # noqa: E402
from fasttext_engine.search.generation import generate  # noqa: E402
from fasttext_engine.search.trace import trace_search  # noqa: E402
from fasttext_engine.workflows.decoders import open_scorer  # noqa: E402
from hf_reference import reference  # noqa: E402

WORDS = ["<pad>", "</s>", "<unk>", *"abcdefghi"]
PROMPTS = ["a b c a b", "d", "i h g"]


def tiny(kind, **options):
    core = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: i for i, w in enumerate(WORDS)}, "<unk>")
    )
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="</s>")
    torch.manual_seed(0)
    ids = {"pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 0}
    shared = {"vocab_size": len(WORDS), "tie_word_embeddings": False, **ids}
    if kind == "causal":
        sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 32}
        config = transformers.GPT2Config(initializer_range=0.25, **sizes, **shared)
        model = transformers.GPT2LMHeadModel(config)
    else:
        sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
        sizes = {f"{side}_{k}": v for side in ["encoder", "decoder"] for k, v in sizes.items()}
        config = transformers.BartConfig(
            d_model=16, init_std=0.25, attn_implementation="eager", **sizes, **shared
        )
        model = transformers.BartForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(decoder_start_token_id=0, **ids)
    for name, value in options.items():
        setattr(model.generation_config, name, value)
    return model.eval(), tokenizer


@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
@pytest.mark.parametrize("kind", ["causal", "encoder-decoder"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"early_stopping": True, "max_length": 12, "min_length": 7},
        {"early_stopping": "never", "max_new_tokens": 9, "eos_token_id": [1, 5, 7]},
        {"no_repeat_ngram_size": 2, "min_new_tokens": 3, "max_length": 11},
        {"forced_bos_token_id": 4, "forced_eos_token_id": 1, "max_new_tokens": 5},
        {"repetition_penalty": 1.7, "suppress_tokens": [3], "begin_suppress_tokens": [1, 6]},
        {"bad_words_ids": [[0], [8, 9]], "renormalize_logits": True, "max_new_tokens": 8},
        {"encoder_no_repeat_ngram_size": 1, "exponential_decay_length_penalty": (2, 1.3)},
    ],
    ids=",".join,
)
def test_outputs_and_scores_equal_those_of_transformers(kind, options):
    model, tokenizer = tiny(kind, **options)
    scorer = TransformersScorer(model, tokenizer)
    assert scorer.notes == ()
    for width, penalty in [(1, 1.0), (2, 2.0), (4, 1.0), (3, -0.5)]:
        settings = replace(scorer.defaults, width=width, length_penalty=penalty)
        for prompt, batched in zip(PROMPTS, generate(scorer, PROMPTS, settings), strict=True):
            tokens, scores = zip(*reference(model, tokenizer, prompt, width, penalty), strict=True)
            ours = trace_search(scorer, prompt, settings).hypotheses
            assert tuple(hypothesis.tokens for hypothesis in ours) == tokens
            assert batched.tokens == tokens[0]
            if width > 1 or not options:  # the reference's greedy score is renormalised by masks
                assert [hypothesis.score for hypothesis in ours] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("kind", ["causal", "encoder-decoder"])
@pytest.mark.parametrize("options", [{}, {"repetition_penalty": 1.7, "suppress_tokens": [3]}])
def test_a_fixed_model_is_not_run_again_for_steps_that_it_has_taken(kind, options):
    model, tokenizer = tiny(kind, min_new_tokens=5, max_new_tokens=8, **options)
    plain, fixed = (TransformersScorer(model, tokenizer, fixed) for fixed in (False, True))
    settings, calls = replace(plain.defaults, width=3), []
    model.register_forward_hook(lambda *_: calls.append(1))

    def runs(prompt, **changes):
        expected = trace_search(plain, prompt, replace(settings, **changes))
        calls.clear()
        found = trace_search(fixed, prompt, expected.settings)
        for ours, theirs in zip(found.winning_path, expected.winning_path, strict=True):
            assert (ours.token, ours.score) == (theirs.token, pytest.approx(theirs.score, abs=1e-4))
            assert ours.attention == pytest.approx(theirs.attention, abs=1e-5)
        return len(calls), found

    count, trace = runs("a b c")
    assert count == len(trace.steps) and runs("a b c")[0] == 0
    count, trace = runs("a b c", banned_at=((4, WORDS[trace.steps[3].candidates[0].token]),))
    assert count == len(trace.steps) - 4
    count, trace = runs("a b d")
    assert count == len(trace.steps)


def test_settings_that_are_not_reproduced_are_named():
    assert TransformersScorer(*tiny("causal", temperature=0.7)).notes == ()
    (note,) = TransformersScorer(*tiny("causal", do_sample=True, top_p=0.9, max_time=3)).notes
    assert "do_sample=True, max_time=3, top_p=0.9" in note


def test_a_folder_brings_its_generation_config(tmp_path):
    for part in tiny("encoder-decoder", num_beams=3, length_penalty=2.0):
        part.save_pretrained(tmp_path)
    scorer = open_scorer(f"hf:{tmp_path}")
    trace = trace_search(scorer, "a b c")
    assert (trace.settings.width, trace.settings.length_penalty) == (3, 2)
    assert trace.steps[1].candidates[0].attention.sum() == pytest.approx(1, abs=1e-5)


def test_code_in_a_folder_is_not_run(tmp_path):
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="custom code"):
        open_scorer(f"hf:{tmp_path}")
    assert not (tmp_path / "ran").exists()


def test_a_model_that_does_not_write_is_refused(tmp_path):
    transformers.BertConfig(architectures=["BertForMaskedLM"]).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="does not write text"):
        open_scorer(f"hf:{tmp_path}")


def test_the_models_position_limit_is_kept():
    scorer = TransformersScorer(*tiny("causal", min_new_tokens=99))
    assert len(generate(scorer, ["a " * 30])[0].tokens) == 2
    with pytest.raises(InputError, match="reads 31 tokens"):
        generate(scorer, ["a " * 32])
    with pytest.raises(InputError, match="lower maximum length"):
        generate(scorer, ["a " * 30], replace(scorer.defaults, max_length=9))
