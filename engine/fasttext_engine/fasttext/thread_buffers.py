"""What one thread needs in order to predict: its buffers, and its kernels ready to call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import Flags, aligned_zeros, padded, read_only
from fasttext_engine.compute.jit import specialised
from fasttext_engine.fasttext.embedding import Scratch, embed_lines
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.pooling import Attention
from fasttext_engine.fasttext.ranking import Ranker, rank_labels

HIDDEN_FLOATS = 1 << 16  # of the lines done at once: few enough for the cache, yet worth the GIL


class ThreadBuffers:
    def __init__(
        self,
        model: FastTextModel,
        model_parts: tuple[Any, ...],  # the arguments of `embed_lines` that all threads share
        ranker: Ranker,
        allowed: Flags,
        room: int,  # in tokens
        traced_features: int,  # 0, unless these are for the trace of one line
    ) -> None:
        settings, width = model.settings, padded(model.settings.dim)
        features = traced_features or room * (8 if settings.maxn else 1) + settings.word_ngrams
        self.room = room
        self.scratch = Scratch.with_room(features, room, trace=traced_features > 0)
        self.attention = None
        if settings.pooling != "mean":
            scores = read_only(model.scores)
            self.attention = Attention.with_room(settings.pooling, scores, features, room, width)
        self.parts: tuple[Any, ...] = (*model_parts, self.attention, self.scratch)
        self.hidden = aligned_zeros((HIDDEN_FLOATS // width, width))
        self.n_features = aligned_zeros(len(self.hidden), np.int32)
        self.ranker = ranker
        # The rest is made once, since a call for one string takes only microseconds.
        self.one_line = self.hidden[:1], self.n_features[:1]
        self.first_line = 0, *self.parts, *self.one_line  # all that `embed` needs after the text
        self.first_vector = self.hidden[0, : settings.dim]
        self.best = np.zeros((1, 1), np.int32), np.zeros((1, 1), np.float32)
        self.embed: Callable[..., int] = specialised(embed_lines, b"", *self.first_line)
        self.rank = specialised(rank_labels, ranker, *self.one_line, allowed, 0.0, *self.best)
