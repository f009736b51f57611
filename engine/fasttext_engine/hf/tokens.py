"""A transformers tokenizer, as the search uses one."""

import itertools
import threading
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.hf.languages import Languages

SPACE = "▁"


class Tokens:
    """Cuts sources and outputs, and puts outputs back together.

    A tokenizer changes its own state to cut a target, so only one thread may use it at a time.
    """

    def __init__(self, tokenizer: Any, languages: Languages, causal: bool, chat: bool) -> None:
        if chat and not (causal and tokenizer.chat_template):
            raise InputError("This model has no chat template.")
        self.tokenizer, self.languages, self.causal, self.chat = tokenizer, languages, causal, chat
        self._lock = threading.Lock()
        # M2M100 numbers its languages after the end of its vocabulary.
        self.size = max([len(tokenizer), *(token + 1 for token in languages.codes.values())])
        if getattr(tokenizer, "separate_vocabs", False):
            self.size = len(tokenizer.target_encoder)
        # GPT-2 calls its end token unknown, though it can spell any text.
        unknown = tokenizer.unk_token_id
        self.unknown: int | None = None if unknown == tokenizer.eos_token_id else unknown

    def names(self, ids: Sequence[int]) -> list[str]:
        with self._lock:
            return self.tokenizer.convert_ids_to_tokens(list(ids))

    def source_names(self, ids: Sequence[int]) -> list[str]:
        if getattr(self.tokenizer, "separate_vocabs", False):
            return [self._source_vocabulary[token] for token in ids]
        return self.names(ids)

    @cached_property
    def _source_vocabulary(self) -> dict[int, str]:
        return {token: name for name, token in self.tokenizer.get_src_vocab().items()}

    def _encode(self, text: str, role: str = "text", specials: bool = True) -> list[int]:
        valid = text.encode(errors="replace").decode()  # tokenizers refuse undecodable bytes
        with self._lock:
            found = self.tokenizer(**{role: valid}, add_special_tokens=specials, verbose=False)
        return found["input_ids"]

    def source(self, text: str) -> list[int]:
        if not self.chat:
            return self._encode(self.languages.source_prefix + text)
        prompt = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": text}], add_generation_prompt=True, tokenize=False
        )
        return self._encode(prompt, specials=False)

    def words(self, text: str) -> list[int]:
        """Cut part of an output, and add no special token."""
        is_plain = self.causal or self.languages.lacks_target
        return self._encode(text, "text" if is_plain else "text_target", specials=False)

    def output(self, text: str, source: str) -> list[int]:
        """Cut a whole output, with the special tokens that the tokenizer puts before one."""
        if self.languages.lacks_target:
            raise InputError("An output starts with its language. Give --target-language.")
        if self.chat or self.languages.codes:
            return self.words(text)
        if self.causal:
            return self._continuation(text, source)
        ids = self._encode(text, "text_target")
        return list(itertools.takewhile(lambda token: token != self.tokenizer.eos_token_id, ids))

    def _continuation(self, text: str, source: str) -> list[int]:
        # A person types "mat" after "sat on the", and means " mat".
        word = text[:1].isalnum() and unicodedata.east_asian_width(text[0]) != "W"
        text = f" {text}" if word and not source[-1:].isspace() else text
        prompt, whole = self._encode(source), self._encode(source + text)
        return whole[len(prompt) :] if whole[: len(prompt)] == prompt else self.words(text)

    def unknown_parts(self, text: str, is_source: bool) -> list[str]:
        """Return, in order, the parts of a text that become the unknown token."""

        def is_lost(part: str) -> bool:
            ids = self._encode(part, specials=False) if is_source else self.words(part)
            return self.unknown in ids

        parts = []
        for word in filter(is_lost, text.split()):
            runs = ["".join(run) for lost, run in itertools.groupby(word, is_lost) if lost]
            parts += [word] if not runs or self.tokenizer.unk_token in word else runs
        return parts

    def text(self, ids: Sequence[int]) -> str:
        languages = self.languages.codes.values()
        known = [token for token in ids if token < self.size and token not in languages]
        with self._lock:
            return self.tokenizer.decode(known, skip_special_tokens=True)

    def label(self, name: str) -> str:
        """Undo byte-level spelling, as in "Ġcafé", unless the token is part of a character."""
        if SPACE in name:
            return name
        with self._lock:
            text = self.tokenizer.convert_tokens_to_string([name])
        return text.replace(" ", SPACE) if text and "\ufffd" not in text else name
