"""Loading a model from the Hugging Face hub or a folder. No code that comes with it is run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from fasttext_engine.errors import InputError
from fasttext_engine.hf.encoder import SentenceEncoder
from fasttext_engine.hf.scorer import TransformersScorer


def load_scorer(name: str, **prompting: Any) -> TransformersScorer:
    """`prompting` is the languages and `chat`, as `TransformersScorer` takes them."""
    with _loading(name):
        return _load(os.path.expanduser(name), prompting)


def load_encoder(name: str) -> SentenceEncoder:
    with _loading(name):
        return SentenceEncoder(os.path.expanduser(name))


@contextmanager
def _loading(name: str) -> Iterator[None]:
    if name.startswith((os.sep, ".", "~")) and not os.path.isdir(os.path.expanduser(name)):
        raise InputError(f"There is no folder {name}.")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the hub, safetensors and the tokenizers each have their own
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise InputError(f"Cannot load hf:{name}. {cause}") from error


def _load(name: str, prompting: dict[str, Any]) -> TransformersScorer:
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    classes = [getattr(transformers, kind, None) for kind in config.architectures or ()]
    if any(kind is not None and not kind.can_generate() for kind in classes):
        raise InputError(f"hf:{name} is a {config.architectures[0]}, which does not write text.")
    if config.is_encoder_decoder:
        # Only the plain implementation gives attention weights.
        loader, options = transformers.AutoModelForSeq2SeqLM, {"attn_implementation": "eager"}
    else:
        loader, options = transformers.AutoModelForCausalLM, {}
    # Half precision is slow on a CPU, and rounds differently in batches of different sizes.
    model, report = loader.from_pretrained(
        name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **options
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    scorer = TransformersScorer(model, tokenizer, fixed=True, **prompting)
    if missing := sorted(report["missing_keys"]):
        scorer.notes += (f"The model's files lack weights, now random: {', '.join(missing[:3])}.",)
    return scorer
