"""A Hugging Face encoder-decoder or causal model as a scorer."""

import itertools
from collections.abc import Sequence
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.hf.batches import CausalBatch, EncoderDecoderBatch, StepMemo, position_limit
from fasttext_engine.hf.languages import set_languages
from fasttext_engine.hf.options import (
    PROCESSED,
    default_settings,
    read_options,
    token_list,
    unreproduced,
)
from fasttext_engine.hf.tokens import Tokens
from fasttext_engine.search.scorer import Batch, Scorer, unknown_warning

DEFAULT_NEW_TOKENS = 20  # as in transformers
CHAT_NEW_TOKENS = 256
LONGEST_SOURCE = 8192  # tokens, for a model that states no limit of its own
LONGEST_TOKEN = 64  # characters; a text past this many a token is refused before it is tokenised
LONGEST_MEMOISED = 64  # tokens of a prompt, which each row reads again to rebuild the cache


class TransformersScorer(Scorer):
    """Searched by transformers' rule, with the model's own generation config.

    If the weights are `fixed`, inspected searches of one source reuse each other's steps.
    """

    separator = ""  # tokens carry their own spaces
    batch_rows = 64
    wide_beam = 8  # each row costs hundreds of times what it does in a seq2seq model

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        fixed: bool = False,
        *,
        source_language: str | None = None,
        target_language: str | None = None,
        chat: bool = False,
    ) -> None:
        self.fixed = fixed
        self._last: tuple[list[int], StepMemo] = [], {}
        self.model, self.tokenizer = model.eval(), tokenizer
        self.causal = not model.config.is_encoder_decoder
        self.options = options = read_options(model.generation_config)
        languages = set_languages(tokenizer, options, source_language, target_language)
        options |= languages.options
        self.tokens = Tokens(tokenizer, languages, self.causal, chat)
        size = model.get_output_embeddings().weight.shape[0]
        names: list[Any] = self.tokens.names(range(min(size, self.tokens.size)))
        names += [None] * (size - len(names))
        self.vocabulary = [name or f"<unused {token}>" for token, name in enumerate(names)]
        self.end_tokens = tuple(token_list(options.get("eos_token_id")))
        self.start_token = options.get("decoder_start_token_id", options.get("bos_token_id", 0))
        self.forced_end = next(iter(token_list(options.get("forced_eos_token_id"))), None)
        if "forced_bos_token_id" in options and not self.causal:
            self.lead = (self.vocabulary[options["forced_bos_token_id"]],)
        self.defaults = default_settings(options)
        self.normalised = any(name in options for name in PROCESSED)
        if self.normalised and (self.causal or "encoder_no_repeat_ngram_size" in options):
            self.batch_rows = 1  # the processors would take padding for text
        if model.dtype.itemsize < 4:
            # In half precision, a row's logits depend on how it was batched and cached.
            self.batch_rows, self.fixed = 1, False
        tasks = getattr(model.config, "task_specific_params", None) or {}
        task = tasks.get("translation_en_to_de", {}).get("prefix", "")
        self.example = "The best way to learn" if self.causal else f"{task}I missed the last train."
        self.notes = languages.notes
        if ignored := unreproduced(options):
            self.notes += (f"This search does not reproduce the model's {', '.join(ignored)}.",)
        if chat:
            self.example = "What is the capital of France?"
        elif self.causal and tokenizer.chat_template:
            self.notes += ("The prompt is used as it is. --chat applies the model's template.",)

    def start(self, sources: Sequence[str], width: int, attention: bool) -> Batch:
        ids = [self._read(source) for source in sources]
        labels = [list(map(self.tokens.label, self.tokens.source_names(row))) for row in ids]
        kind = CausalBatch if self.causal else EncoderDecoderBatch
        memo = self._memo_for(ids[0]) if attention and len(ids) == 1 else None
        return kind(self.model, self.options, ids, labels, width == 1, attention, memo)

    def _memo_for(self, source: list[int]) -> StepMemo | None:
        if not self.fixed or (self.causal and len(source) > LONGEST_MEMOISED):
            return None
        last = self._last  # another thread may replace it
        if last[0] != source:
            last = self._last = source, {}
        return last[1]

    def _read(self, source: str) -> list[int]:
        limit = position_limit(self.model) or LONGEST_SOURCE
        if self.causal:
            limit -= 1  # the output shares the prompt's positions
        ids = self.tokens.source(source[: limit * LONGEST_TOKEN + 1])
        if len(ids) > limit or len(source) > limit * LONGEST_TOKEN:
            raise InputError(f"The model reads {limit} tokens, and {source[:30]!r}… has more.")
        if not ids:
            raise InputError(f"The model's tokenizer makes nothing of {source[:30]!r}.")
        return ids

    def _already_written(self, source_length: int) -> int:
        """transformers counts the prompt, or the start token, in `min_length` and `max_length`."""
        return source_length if self.causal else 1

    def length_limit(self, source_length: int) -> int:
        written = self._already_written(source_length)
        if self.causal:
            new = CHAT_NEW_TOKENS if self.tokens.chat else DEFAULT_NEW_TOKENS
        else:  # transformers' 20 would cut the translation of any long sentence
            new = max(DEFAULT_NEW_TOKENS, super().length_limit(source_length))
        total = self.options.get("max_length", written + new)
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
        names = self._names(self.tokens.output(text, source), text)
        return names if tuple(names[: len(self.lead)]) == self.lead else [*self.lead, *names]

    def spellings(self, words: str, source: str) -> list[list[str]]:
        """A word is cut in one way after a space, and in another at the start or after a quote."""
        words = words.strip()
        return [self._names(self.tokens.words(text), text) for text in (f" {words}", words)]

    def _names(self, ids: list[int], text: str) -> list[str]:
        """Name each unknown token by the part of the text that it stands for."""
        names = self.tokens.names(ids)
        if places := [at for at, token in enumerate(ids) if token == self.tokens.unknown]:
            parts = self.tokens.unknown_parts(text, is_source=False)
            if len(parts) != len(places):
                parts = [" ".join(parts) or text] * len(places)
            for place, part in zip(places, parts, strict=True):
                names[place] = part
        return names

    def stand_in(self) -> int | None:
        return self.tokens.unknown

    def join(self, tokens: Sequence[str]) -> str:
        runs = itertools.groupby(tokens, self.token_ids.__contains__)
        return "".join(
            self.tokens.text([self.token_ids[name] for name in run]) if known else "".join(run)
            for known, run in runs
        )

    def label(self, token: int) -> str:
        return self.tokens.label(self.vocabulary[token])

    def warnings(self, source: str) -> tuple[str, ...]:
        if self.tokens.unknown not in self._read(source):
            return ()
        parts = self.tokens.unknown_parts(source, is_source=True)
        return (unknown_warning(parts),) if parts else ()
