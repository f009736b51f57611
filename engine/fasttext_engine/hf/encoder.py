"""A sentence encoder from Hugging Face. N = texts, H = the model's width."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch.nn.functional import normalize

from fasttext_engine.compute.arrays import Floats
from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.errors import InputError

MOST_TOKENS = 128  # of a text; the rest is not read
BATCH_TOKENS = 1024
# Of the way through the model. Earlier layers know more of a text's form, such as "how many".
DEPTHS = (1 / 3, 2 / 3, 1.0)
DEPTH_WEIGHTS = (1.0, 1.0, 1.7)
WORD_MARKS = "▁Ġ"  # with which SentencePiece and byte-level tokenizers start a word


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        """`name` is on the hub or a folder."""
        model = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False
        )
        self._model = model.get_encoder() if model.config.is_encoder_decoder else model
        if self._model.main_input_name != "input_ids":
            raise InputError(f"hf:{name} is a {type(model).__name__}, which does not read text.")
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        self.width = len(DEPTHS) * model.config.hidden_size

    def fingerprint(self) -> bytes:
        """Return a hash of all that a text's vector depends on."""
        vocabulary = sorted(self._tokenizer.get_vocab().items())
        digest = hashlib.sha256(repr((MOST_TOKENS, DEPTHS, vocabulary)).encode())
        for name, weights in self._model.state_dict().items():
            if "pooler" not in name:  # which is unused, and random if the files lack it
                digest.update(weights.contiguous().numpy())
        return digest.digest()

    def words(self) -> list[str]:
        """Return the vocabulary's whole words in lower case, about the commonest first."""
        vocabulary = self._tokenizer.get_vocab()
        tokens = sorted(vocabulary, key=vocabulary.get)
        starts = [token for token in tokens if token[:1] in WORD_MARKS]
        tokens = starts if len(starts) > len(tokens) / 10 else tokens
        spell = self._tokenizer.convert_tokens_to_string
        words = (spell([token]).strip().lower() for token in tokens)
        return list(dict.fromkeys(word for word in words if word.isalpha()))

    def encode(self, texts: Sequence[str], threads: int) -> NDArray[np.float16]:
        """(N, 3 H) the mean of a text's token vectors at each depth, scaled to length 1."""
        most = min(MOST_TOKENS, self._tokenizer.model_max_length)
        readable = [text.encode(errors="replace").decode() for text in texts]  # of any bytes
        ids = self._tokenizer(readable, truncation=True, max_length=most)["input_ids"]
        vectors = np.zeros((len(ids), self.width), np.float16)

        def encode_batch(batch: list[int]) -> None:
            vectors[batch] = self._pooled([ids[n] for n in batch])

        with _one_torch_thread():
            map_in_order(encode_batch, _batches(ids), threads)
        return vectors

    def _pooled(self, ids: list[list[int]]) -> Any:
        with torch.inference_mode():
            output = self._model(input_ids=torch.tensor(ids), output_hidden_states=True)
            layers = output.hidden_states
            means = [layers[round(depth * (len(layers) - 1))].mean(dim=1) for depth in DEPTHS]
            return torch.cat([normalize(each) for each in means], 1).numpy()


def centred(vectors: NDArray[np.float16]) -> Floats:
    """Return `encode`'s vectors without what they all share, weighted by depth, of length 1."""
    layers = torch.tensor(vectors, dtype=torch.float32).view(len(vectors), len(DEPTHS), -1)
    layers -= layers.mean(dim=0)
    normalize(layers, dim=2, out=layers)
    layers *= normalize(torch.tensor(DEPTH_WEIGHTS), dim=0)[:, None]
    return layers.flatten(1).numpy()


def _batches(ids: list[list[int]]) -> Iterator[list[int]]:
    """Yield texts of equal length together, so that no work goes into padding."""
    by_length = sorted((n for n in range(len(ids)) if ids[n]), key=lambda n: len(ids[n]))
    for length, group in itertools.groupby(by_length, key=lambda n: len(ids[n])):
        texts, size = list(group), BATCH_TOKENS // length
        yield from (texts[start : start + size] for start in range(0, len(texts), size))


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """A batch for each core is faster than sharing each, and far faster on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
