"""`model.f`: the methods of fastText's C++ object, which many scripts call directly."""

import re
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np

from fasttext_engine.api.arguments import snake_case
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.fasttext.settings import FIELDS
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.tokens import EOS, split

Text = str | bytes
# fastText's arguments that are not settings of a model here, and so have no value.
OTHER_ARGUMENTS = (
    *("input", "output", "saveOutput", "verbose", "cutoff", "dsub", "qnorm", "qout", "retrain"),
    *("autotuneValidationFile", "autotuneMetric", "autotunePredictions", "autotuneDuration"),
    "autotuneModelSize",
)


class _Name(Enum):
    """A member also equals its name, since `model.loss` and `model.model` are strings."""

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, str | int) and other in (self.name, self.value))

    def __hash__(self) -> int:
        return hash(self.name)

    def __int__(self) -> int:
        return self.value


class loss_name(_Name):
    hs, ns, softmax, ova = 1, 2, 3, 4


class model_name(_Name):
    cbow, skipgram, supervised = 1, 2, 3


def as_str(text: Text) -> str:
    """fastText takes bytes wherever it takes a word."""
    return decode(text) if isinstance(text, bytes) else text


def tokenize(text: Text) -> list[str]:
    """Split as training does. Each newline gives </s>."""
    lines = [[*map(decode, split(line)), EOS] for line in encode(as_str(text)).split(b"\n")]
    return [token for line in lines for token in line][:-1]


class PybindModel:
    """Each method takes and returns what fastText's does. `errors` is `on_unicode_error`."""

    # These differ from the model's own methods in name alone.
    RENAMED = (
        *("getWordId", "getLabelId", "getSubwordId", "getAnalogies", "getInputMatrix"),
        *("getOutputMatrix", "setMatrices", "test", "testLabel", "quantize", "saveModel"),
    )
    tokenize = staticmethod(tokenize)

    def __init__(self, model: Any) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        if name not in self.RENAMED:
            raise AttributeError(f"model.f has no attribute {name!r}")
        return getattr(self._model, snake_case(name))

    def getArgs(self) -> SimpleNamespace:
        """A setting that the model's file does not hold is None."""
        known = self._model.core.known_settings
        args = {re.sub("_(.)", lambda m: m[1].upper(), name): known.get(name) for name in FIELDS}
        args |= {"loss": loss_name[known["loss"]], "model": model_name[known["model"]]}
        return SimpleNamespace(**args, **dict.fromkeys(OTHER_ARGUMENTS))

    def isQuant(self) -> bool:
        return self._model.is_quantized()

    def loadModel(self, path: str) -> None:
        self._model.__dict__ = vars(type(self._model)(path))

    def predict(self, text: Text, k: int, threshold: float, errors: str) -> list[tuple[float, str]]:
        labels, probabilities = self._model.predict(as_str(text), k, threshold, errors)
        return list(zip(probabilities.tolist(), labels, strict=True))

    def multilinePredict(
        self, texts: list[Text], k: int, threshold: float, errors: str
    ) -> tuple[list[list[str]], list[Floats]]:
        return self._model.predict([as_str(text) for text in texts], k, threshold, errors)

    def getVocab(self, errors: str) -> tuple[list[str], list[int]]:
        words, counts = self._model.get_words(True, errors)
        return words, counts.tolist()

    def getLabels(self, errors: str) -> tuple[list[str], list[int]]:
        dictionary = self._model.core.dictionary
        labels = [decode(label, errors) for label in dictionary.table.tokens(dictionary.n_words)]
        return labels, dictionary.label_counts.tolist()

    def getSubwords(self, word: Text, errors: str) -> tuple[list[str], list[int]]:
        texts, rows = self._model.get_subwords(word, errors)
        return texts, rows.tolist()

    def getLine(self, text: Text, errors: str) -> tuple[list[str], list[str]]:
        line, newline, _ = as_str(text).partition("\n")
        words, labels = self._model.get_line(line, errors)
        return (words if newline else words[:-1]), labels  # only a newline gives </s>

    def multilineGetLine(
        self, texts: list[Text], errors: str
    ) -> tuple[list[list[str]], list[list[str]]]:
        lines = [self.getLine(text, errors) for text in texts]
        return [words for words, _ in lines], [labels for _, labels in lines]

    def getNN(self, word: Text, k: int, errors: str) -> list[tuple[float, str]]:
        return self._model.get_nearest_neighbors(word, k, errors)

    # `out` is an array, or any buffer of float32 such as fastText's own Vector.
    def getWordVector(self, out: Any, word: Text) -> None:
        np.asarray(memoryview(out))[:] = self._model.get_word_vector(word)

    def getSentenceVector(self, out: Any, text: Text) -> None:
        np.asarray(memoryview(out))[:] = self._model.get_sentence_vector(as_str(text))

    def getInputVector(self, out: Any, row: int) -> None:
        np.asarray(memoryview(out))[:] = self._model.get_input_vector(row)
