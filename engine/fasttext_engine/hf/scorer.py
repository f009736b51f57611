"""A Hugging Face encoder-decoder or causal model as a scorer."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.hf.batches import CausalBatch, EncoderDecoderBatch, StepMemo, position_limit
from fasttext_engine.hf.options import (
    PROCESSED,
    default_settings,
    read_options,
    token_list,
    unreproduced,
)
from fasttext_engine.search.scorer import Batch, Scorer

DEFAULT_NEW_TOKENS = 20  # as in transformers
LONGEST_SOURCE = 8192  # tokens, for a model that states no limit of its own
LONGEST_TOKEN = 64  # characters; a text past this many a token is refused before it is tokenised
LONGEST_MEMOISED = 64  # tokens of a prompt, which each row reads again to rebuild the cache
SPACE = "▁"


class TransformersScorer(Scorer):
    """Searched by transformers' rule, with the model's own generation config.

    If the weights are `fixed`, inspected searches of one source reuse each other's steps.
    """

    separator = ""  # tokens carry their own spaces
    batch_rows = 64

    def __init__(self, model: Any, tokenizer: Any, fixed: bool = False) -> None:
        self.fixed = fixed
        self._last: tuple[list[int], StepMemo] = [], {}
        self.model, self.tokenizer = model.eval(), tokenizer
        self.causal = not model.config.is_encoder_decoder
        self.options = options = read_options(model.generation_config)
        size = model.get_output_embeddings().weight.shape[0]
        names = tokenizer.convert_ids_to_tokens(list(range(min(size, len(tokenizer)))))
        names += [None] * (size - len(names))
        self.vocabulary = [name or f"<unused {token}>" for token, name in enumerate(names)]
        self.end_tokens = tuple(token_list(options.get("eos_token_id")))
        self.start_token = options.get("decoder_start_token_id", options.get("bos_token_id", 0))
        self.forced_end = next(iter(token_list(options.get("forced_eos_token_id"))), None)
        self.defaults = default_settings(options)
        self.normalised = any(name in options for name in PROCESSED)
        if self.normalised and (self.causal or "encoder_no_repeat_ngram_size" in options):
            self.batch_rows = 1  # the processors would take padding for text
        tasks = getattr(model.config, "task_specific_params", None) or {}
        task = tasks.get("translation_en_to_de", {}).get("prefix", "")
        self.example = "The best way to learn" if self.causal else f"{task}I missed the last train."
        if ignored := unreproduced(options):
            self.notes = (f"This search does not reproduce the model's {', '.join(ignored)}.",)

    def start(self, sources: Sequence[str], width: int, attention: bool) -> Batch:
        ids = [self._read(source) for source in sources]
        labels = [list(map(self._label, self.tokenizer.convert_ids_to_tokens(row))) for row in ids]
        kind = CausalBatch if self.causal else EncoderDecoderBatch
        memo = self._memo_for(ids[0]) if attention and len(ids) == 1 else None
        return kind(self.model, self.options, ids, labels, width == 1, attention, memo)

    def _memo_for(self, source: list[int]) -> StepMemo | None:
        if not self.fixed or (self.causal and len(source) > LONGEST_MEMOISED):
            return None
        last = self._last = self._last if self._last[0] == source else (source, {})
        return last[1]

    def _read(self, source: str) -> list[int]:
        limit = position_limit(self.model) or LONGEST_SOURCE
        if self.causal:
            limit -= 1  # the output shares the prompt's positions
        ids = self._encode(source[: limit * LONGEST_TOKEN + 1])
        if len(ids) > limit or len(source) > limit * LONGEST_TOKEN:
            raise InputError(f"The model reads {limit} tokens, and {source[:30]!r}… has more.")
        if not ids:
            raise InputError(f"The model's tokenizer makes nothing of {source[:30]!r}.")
        return ids

    def _encode(self, text: str, role: str = "text", **options: bool) -> list[int]:
        valid = text.encode(errors="replace").decode()  # tokenizers refuse undecodable bytes
        return self.tokenizer(**{role: valid}, verbose=False, **options)["input_ids"]

    def _already_written(self, source_length: int) -> int:
        """transformers counts the prompt, or the start token, in `min_length` and `max_length`."""
        return source_length if self.causal else 1

    def length_limit(self, source_length: int) -> int:
        written = self._already_written(source_length)
        total = self.options.get("max_length", written + DEFAULT_NEW_TOKENS)
        limit = self.options.get("max_new_tokens", total - written)
        if limit < 1:
            raise InputError(f"The prompt fills the model's max_length of {total}.")
        return min(limit, (position_limit(self.model) or written + limit) - written)

    def length_floor(self, source_length: int) -> int:
        least = self.options.get("min_length", 0) - self._already_written(source_length)
        return self.options.get("min_new_tokens", least)

    def context(self, source: str) -> Sequence[int]:
        return self._read(source) if self.causal else [self.start_token]

    def split(self, text: str, source: str) -> list[str]:
        ids = self._continuation(text, source) if self.causal else self._target(text)
        unknown = self.tokenizer.unk_token_id
        names = self.tokenizer.convert_ids_to_tokens(ids)
        if unknown in ids and unknown not in self.end_tokens:
            lost = "".join(char for char in dict.fromkeys(text) if unknown in self._encode(char))
            names[ids.index(unknown)] = lost or text
        return names

    def _target(self, text: str) -> list[int]:
        """Keep the special tokens that a target starts with, such as a language's."""
        ids = self._encode(text, "text_target")
        return ids[: next((i for i, token in enumerate(ids) if token in self.end_tokens), None)]

    def _continuation(self, text: str, source: str) -> list[int]:
        # A person types "mat" after "sat on the", and means " mat".
        word = text[:1].isalnum() and unicodedata.east_asian_width(text[0]) != "W"
        text = f" {text}" if word and not source[-1:].isspace() else text
        prompt, whole = self._encode(source), self._encode(source + text)
        if whole[: len(prompt)] == prompt:
            return whole[len(prompt) :]
        return self._encode(text, add_special_tokens=False)

    def join(self, tokens: Sequence[str]) -> str:
        if not all(token in self.token_ids for token in tokens):
            return "".join(tokens)
        ids = [self.token_ids[token] for token in tokens]
        return self.tokenizer.decode([i for i in ids if i < len(self.tokenizer)], True)

    def label(self, token: int) -> str:
        return self._label(self.vocabulary[token])

    def _label(self, name: str) -> str:
        """Undo byte-level spelling, as in "Ġcafé", unless the token is part of a character."""
        text = name if SPACE in name else self.tokenizer.convert_tokens_to_string([name])
        return text.replace(" ", SPACE) if text and "\ufffd" not in text else name
