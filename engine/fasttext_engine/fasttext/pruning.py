"""Making a model small by dropping its least useful input rows."""

from dataclasses import replace

import numpy as np

from fasttext_engine.compute.arrays import Floats
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.quantization.quantizing import row_norms
from fasttext_engine.text.features import PRUNED
from fasttext_engine.text.tokens import EOS


def row_lengths(model: FastTextModel) -> Floats:
    """Return the length of each of the file's rows, which is what fastText prunes by."""
    return row_norms(np.asarray(model.input))[model.rows_from_file(np.arange(model.n_file_rows))]


def prune(model: FastTextModel, cutoff: int, importance: Floats) -> FastTextModel:
    """Keep </s> and the most important input rows, `cutoff` in all. The result is still dense."""
    dictionary, n_words = model.dictionary, model.dictionary.n_words
    importance = importance.copy()
    if (eos := dictionary.word_id(EOS)) >= 0:
        importance[eos] = np.inf
    kept = np.argpartition(-importance, cutoff - 1)[:cutoff]
    kept = kept[np.lexsort((kept, -importance[kept]))]
    words, ngrams = np.sort(kept[kept < n_words]), kept[kept >= n_words]
    entries = np.concatenate([words, np.arange(n_words, dictionary.table.size)])
    smaller = replace(
        dictionary,
        table=dictionary.table.select(entries),
        counts=dictionary.counts[entries],
        n_words=len(words),
    )
    bucket_rows = np.full(model.settings.bucket, PRUNED, np.int32)
    bucket_rows[ngrams - n_words] = np.arange(len(words), cutoff)
    rows = model.rows_from_file(np.concatenate([words, ngrams]))
    scores = model.scores[rows] if len(model.scores) else model.scores
    return replace(
        model,
        dictionary=smaller,
        input=model.vectors(rows),
        bucket_rows=bucket_rows,
        pruned=True,
        scores=scores,
    )
