"""What becomes of each entry of a model's generation config."""

from typing import Any

import torch
import transformers

from fasttext_engine.search.settings import Settings

SEARCHED = {
    *("num_beams", "length_penalty", "early_stopping", "no_repeat_ngram_size"),
    *("max_length", "max_new_tokens", "min_length", "min_new_tokens"),
    *("eos_token_id", "forced_eos_token_id", "decoder_start_token_id"),
}
# These change log-probabilities, and transformers' own processors apply them, in this order.
PROCESSED = (
    "sequence_bias",
    "repetition_penalty",
    "encoder_no_repeat_ngram_size",
    "bad_words_ids",
    "forced_bos_token_id",
    "remove_invalid_values",
    "exponential_decay_length_penalty",
    "suppress_tokens",
    "begin_suppress_tokens",
    "renormalize_logits",
)
WITHOUT_EFFECT = {
    *("bos_token_id", "pad_token_id", "transformers_version", "_from_model_config"),
    *("use_cache", "cache_implementation", "num_return_sequences", "return_dict_in_generate"),
    *("output_attentions", "output_hidden_states", "output_scores", "output_logits"),
}
SAMPLING = {"temperature", "top_k", "top_p", "min_p", "typical_p", "epsilon_cutoff", "eta_cutoff"}
# The numbers that change nothing, which older configs spell out.
NEUTRAL = {
    **dict.fromkeys(["num_beams", "num_beam_groups", "length_penalty", "repetition_penalty"], 1),
    **dict.fromkeys(["encoder_repetition_penalty", "temperature", "top_p", "typical_p"], 1),
    **dict.fromkeys(["min_length", "no_repeat_ngram_size", "encoder_no_repeat_ngram_size"], 0),
    **dict.fromkeys(["diversity_penalty", "epsilon_cutoff", "eta_cutoff"], 0),
    "top_k": 50,
}
MASKED_BY_SEARCH = {"no_repeat_ngram_size", "min_length", "min_new_tokens"}


def read_options(config: Any) -> dict[str, Any]:
    """Return the entries of a generation config that make a difference."""
    return {
        name: value
        for name, value in config.to_dict().items()
        if value is not False and value not in (None, [], {}, NEUTRAL.get(name))
    }


def token_list(value: int | list[int] | None) -> list[int]:
    return [value] if isinstance(value, int) else list(value or ())


def default_settings(options: dict[str, Any]) -> Settings:
    return Settings(
        width=options.get("num_beams", 1),
        length_penalty=float(options.get("length_penalty", 1)),
        no_repeat=options.get("no_repeat_ngram_size", 0),
        rule="transformers",
        early_stopping=options.get("early_stopping", False),
    )


def unreproduced(options: dict[str, Any]) -> list[str]:
    """Return, as name=value, the entries for which `generate` in transformers would differ."""
    names = options.keys() - SEARCHED - set(PROCESSED) - WITHOUT_EFFECT
    names = {name for name in names if "assistant" not in name and "lookbehind" not in name}
    if not options.get("do_sample"):
        names -= SAMPLING
    if options.keys() & MASKED_BY_SEARCH:  # the scorer renormalises before the search masks
        names |= options.keys() & {"renormalize_logits"}
    if len(token_list(options.get("forced_eos_token_id"))) > 1:
        names.add("forced_eos_token_id")
    return [f"{name}={options[name]}" for name in sorted(names)]


def processors(options: dict[str, Any], source: torch.Tensor, start: int) -> list[Any]:
    """Return the logits processors for outputs that begin after `start` tokens."""
    ends, device = token_list(options.get("eos_token_id")), source.device
    first_free = 2 if start == 1 and "forced_bos_token_id" in options else start
    t = transformers
    makers = {
        "sequence_bias": t.SequenceBiasLogitsProcessor,
        "repetition_penalty": lambda value: t.RepetitionPenaltyLogitsProcessor(float(value)),
        "encoder_no_repeat_ngram_size": lambda n: t.EncoderNoRepeatNGramLogitsProcessor(n, source),
        "bad_words_ids": lambda words: t.NoBadWordsLogitsProcessor(words, ends or None),
        "forced_bos_token_id": t.ForcedBOSTokenLogitsProcessor,
        "remove_invalid_values": lambda _: t.InfNanRemoveLogitsProcessor(),
        "exponential_decay_length_penalty": lambda value: t.ExponentialDecayLengthPenalty(
            value, ends, start
        ),
        "suppress_tokens": lambda tokens: t.SuppressTokensLogitsProcessor(tokens, device),
        "begin_suppress_tokens": lambda tokens: t.SuppressTokensAtBeginLogitsProcessor(
            tokens, first_free, device
        ),
        "renormalize_logits": lambda _: t.LogitNormalization(),
    }
    return [makers[name](options[name]) for name in PROCESSED if name in options]
