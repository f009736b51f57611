"""What a user may set for training, and what each setting accepts. Imports nothing heavy."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from fasttext_engine.runs.settings import check_settings, setting

UNITS = ("word", "char")
BRIDGES = ("average", "last", "max", "self-attention")
ATTENTIONS = ("normalized", "bahdanau", "luong")
FASTTEXT_NAMES = {"epoch": "epochs", "thread": "threads"}


def _option(kind: type, about: str, *allowed: Any) -> Any:
    return setting(None, about, allowed, kind)


@dataclass(frozen=True, slots=True)
class Options:
    """Whatever is left as None is chosen from the data."""

    tokens: str | None = _option(str, "cut both sides into words or characters", *UNITS)
    cell: str | None = _option(str, "the recurrent cell (gru)", "gru", "lstm")
    bridge: str | None = _option(str, "pools the source for the decoder (average)", *BRIDGES)
    attention: str | None = _option(str, "the attention score (normalized)", *ATTENTIONS)
    window: int | None = _option(int, "attend this far from the diagonal (0, for all)", 0, 1000)
    input_feeding: bool | None = _option(bool, "give each step the last attention vector (on)")
    shared_embeddings: bool | None = _option(bool, "one vocabulary and table for both sides")
    dim: int | None = _option(int, "width of embeddings and attention vectors", 16, 2048, 16)
    hidden: int | None = _option(int, "width of the decoder and the encoder's output", 32, 4096, 32)
    layers: int | None = _option(int, "layers of the encoder", 1, 8)
    vocabulary: int | None = _option(int, "the most tokens to know on a side", 1, 1_000_000)
    min_count: int | None = _option(int, "fewest occurrences of a known token", 1, 1_000_000)
    epochs: float | None = _option(float, "passes over the pairs", 0.001, 1_000_000)
    minutes: float | None = _option(float, "train for at most this long", 0.001, 1_000_000)
    optimizer: str | None = _option(str, "soap is Adam in a rotated basis (soap)", "soap", "adam")
    lr: float | None = _option(float, "the highest learning rate", 1e-9, 1e30)
    batch: int | None = _option(int, "pairs in an update", 1, 16_384)
    dropout: float | None = _option(float, "share of activations dropped in training", 0, 0.9)
    draws: int | None = _option(int, "wrong tokens in the sampled gradient; 0 for all", 0, 100_000)
    threads: int | None = _option(int, "most threads to use; every core by default", 1, 256)
    seed: int | None = _option(int, "seed of the first weights and the pairs' order", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        check_settings(self)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


FIELDS = {each.name: each for each in fields(Options)}
CHOICES = {n: f.metadata["allowed"] for n, f in FIELDS.items() if f.metadata["kind"] is str}
