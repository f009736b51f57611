"""fastText's rules in plain Python and NumPy, as an oracle for the kernels."""

import numpy as np


def fnv(token: bytes) -> int:
    state = 2166136261
    for byte in token:
        state = ((state ^ (byte | 0xFFFFFF00 if byte > 127 else byte)) * 16777619) % 2**32
    return state


def subwords(word: str, minn: int, maxn: int) -> list[str]:
    wrapped = f"<{word}>"
    cuts = [(i, i + n) for i in range(len(wrapped)) for n in range(max(minn, 1), maxn + 1)]
    found = [
        wrapped[i:j] for i, j in cuts if j <= len(wrapped) and (j - i > 1 or 0 < i <= len(word))
    ]
    return [] if word == "</s>" else found


def units(model, text: str) -> list[list[int]]:
    """Return the rows in memory of each word, with its subwords and the n-grams it starts."""
    settings, words = model.settings, model.dictionary.words
    tokens = [token for token in text.split() if not token.startswith(settings.label)] + ["</s>"]
    signed = [(fnv(token.encode()) + 2**31) % 2**32 - 2**31 for token in tokens]
    result = []
    for at, token in enumerate(tokens):
        hashes = [fnv(part.encode()) for part in subwords(token, settings.minn, settings.maxn)]
        state = signed[at]
        for following in signed[at + 1 : at + settings.word_ngrams]:
            state = (state * 116049371 + following) % 2**64
            hashes.append(state)
        rows = [words.index(token)] if token in words else []
        rows += [len(words) + each % settings.bucket for each in hashes]
        result += [model.rows_from_file(np.array(rows)).tolist()] if rows else []
    return result


def softmax(values):
    powers = np.exp(values - values.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def pool(pooling: str, matrix, scores, line: list[list[int]]):
    rows = [row for unit in line for row in unit]
    if pooling == "mean":
        return matrix[rows].mean(axis=0)
    if pooling == "weighted":
        return softmax(scores[rows]) @ matrix[rows]
    vectors = np.array([matrix[unit].mean(axis=0) for unit in line])
    blocks = [vectors[start : start + 128] for start in range(0, len(line), 128)]
    attended = np.concatenate([softmax(block @ block.T) @ block for block in blocks])
    return softmax(np.array([scores[unit].mean() for unit in line])) @ attended


def logistic_loss(logits, wanted):
    return np.logaddexp(0, np.where(wanted, -logits, logits)).sum()
