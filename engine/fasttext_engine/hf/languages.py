"""Telling a multilingual translation model which language to read and which to write."""

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from fasttext_engine.errors import InputError

NLLB_CODE = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
MOST_LISTED = 6


@dataclass(frozen=True, slots=True)
class Languages:
    """What a choice of languages asks of the search. Empty for a model of one pair."""

    options: dict[str, int] = field(default_factory=dict)  # for the generation config
    source_prefix: str = ""
    codes: dict[str, int] = field(default_factory=dict)  # the token of each language
    lacks_target: bool = False
    notes: tuple[str, ...] = ()


def set_languages(
    tokenizer: Any, options: dict[str, Any], source: str | None, target: str | None
) -> Languages:
    """Set the tokenizer's languages. Those left out are the model's own, if it has any."""
    if marks := getattr(tokenizer, "supported_language_codes", None):
        return _marian([mark.strip("<>") for mark in marks], source, target)
    if not (codes := _language_tokens(tokenizer)):
        if source or target:
            raise InputError("This model has no language codes. Leave the languages out.")
        return Languages()
    notes = []
    if source:
        tokenizer.src_lang = _checked(source, codes)
    else:
        notes.append(f"Sources are read as {tokenizer.src_lang}. See --source-language.")
    # The first mBART starts its decoder with the language. The others write it first.
    is_first_mbart = type(tokenizer).__name__ == "MBartTokenizer"
    option = "decoder_start_token_id" if is_first_mbart else "forced_bos_token_id"
    configured = next((code for code, token in codes.items() if token == options.get(option)), None)
    if not (target := target or configured or tokenizer.tgt_lang):
        notes.append("No target language is set, so the model picks one. See --target-language.")
        return Languages(codes=codes, lacks_target=True, notes=tuple(notes))
    tokenizer.tgt_lang = _checked(target, codes)
    return Languages({option: codes[target]}, codes=codes, notes=tuple(notes))


def _marian(codes: list[str], source: str | None, target: str | None) -> Languages:
    """A Marian model with several targets reads its target's code, such as >>fra<<, first."""
    if source:
        raise InputError("This model tells the source's language by itself. Leave that out.")
    if target:
        return Languages(source_prefix=f">>{_checked(target, codes)}<< ")
    note = f"This model needs --target-language, or sources that start like >>{codes[0]}<<."
    return Languages(notes=(note,))


def _language_tokens(tokenizer: Any) -> dict[str, int]:
    if not hasattr(tokenizer, "src_lang"):
        return {}
    if known := getattr(tokenizer, "lang_code_to_id", None):  # M2M100 and both mBARTs
        return dict(known)
    added = tokenizer.get_added_vocab()
    return {name: token for name, token in added.items() if NLLB_CODE.fullmatch(name)}


def _checked(code: str, codes: Collection[str]) -> str:
    if code in codes:
        return code
    alike = [each for each in codes if each.lower().startswith(code[:2].lower())]
    listed = difflib.get_close_matches(code, alike or codes, MOST_LISTED, cutoff=0)
    raise InputError(f"The model has no language {code!r}. Its codes include {', '.join(listed)}.")
