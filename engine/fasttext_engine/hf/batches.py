"""A transformers model's cache while it decodes. R = rows, S = source tokens."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import InputError
from fasttext_engine.hf.options import processors
from fasttext_engine.search.scorer import Prediction

MEMO_BYTES = 128 << 20

# The logits and attention that followed each path, for one source.
StepMemo = dict[tuple[int, ...], tuple[torch.Tensor, torch.Tensor | None]]


def position_limit(model: Any) -> int | None:
    return getattr(model.config.get_text_config(), "max_position_embeddings", None)


class CachedBatch:
    """What causal and encoder-decoder models have in common.

    While every row's path is in `memo`, the model is not run. One pass then rebuilds its cache.
    """

    padding_side: str

    def __init__(
        self,
        model: Any,
        options: dict[str, Any],
        sources: list[list[int]],
        source_tokens: Sequence[Sequence[str]],
        greedy: bool,
        attention: bool,
        memo: StepMemo | None,
    ) -> None:
        self.model, self.source_tokens = model, source_tokens
        self.greedy, self.attention, self.memo = greedy, attention, memo
        rows = [torch.tensor(source, device=model.device) for source in sources]
        self.sources = self._pad(rows)
        self.source_mask = self._pad([torch.ones_like(row) for row in rows])
        self.source_of_row = torch.arange(len(rows), device=model.device)
        start = 1 if model.config.is_encoder_decoder else self.sources.shape[1]
        self.processors = processors(options, self.sources, start)
        self.ids = self.sources[:, :0]  # (R, length) all that the decoder has been given
        self.cache: Any = None
        self.position_limit = position_limit(model)

    def _pad(self, rows: list[torch.Tensor]) -> torch.Tensor:
        return torch.nn.utils.rnn.pad_sequence(rows, True, padding_side=self.padding_side)

    @torch.inference_mode()
    def step(self, parents: Ints, tokens: Ints) -> Prediction:
        rows = torch.from_numpy(parents).to(self.model.device)
        new = torch.from_numpy(tokens).to(self.model.device)[:, None]
        self.source_of_row = self.source_of_row[rows]
        if not self.ids.shape[1]:  # a prompt takes the place of a start token
            self.ids = new if self.model.config.is_encoder_decoder else self.sources[rows]
        else:
            self.ids = torch.cat([self.ids[rows], new], 1)
            if self.position_limit and self.ids.shape[1] > self.position_limit:
                raise InputError(
                    f"The model reads {self.position_limit} tokens. Set a lower maximum length."
                )
        logits, attention = self._predict(rows) if self.memo is None else self._memoised(rows)
        if self.processors:
            # transformers processes logits in a greedy search, and log-probabilities in a beam's.
            logits = logits if self.greedy else logits.log_softmax(-1)
            for process in self.processors:
                logits = process(self.ids, logits)
            logits = logits.log_softmax(-1) if self.greedy else logits
        return Prediction(
            logits.cpu().numpy(), None if attention is None else attention.cpu().numpy()
        )

    def _memoised(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        assert self.memo is not None
        paths = list(map(tuple, self.ids.tolist()))
        known = [entry for path in paths if (entry := self.memo.get(path))]
        if self.cache is None and len(known) == len(paths):
            attended = [attention for _, attention in known if attention is not None]
            logits = torch.stack([row for row, _ in known])
            return logits, (torch.stack(attended) if attended else None)
        logits, attention = self._predict(rows)
        if len(self.memo) * logits[0].nbytes > MEMO_BYTES:
            self.memo.clear()
        for row, path in enumerate(paths):
            weights = None if attention is None else attention[row]
            self.memo[path] = logits[row].clone(), weights
        return logits, attention

    def _predict(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        outputs = self._start() if self.cache is None else self._continue(rows)
        self.cache = getattr(outputs, "cache", None)
        if not hasattr(self.cache, "reorder_cache"):
            raise InputError(f"{type(self.model).__name__} has no cache that beams can share.")
        layers = getattr(outputs, "cross_attentions", None)  # each (R, heads, tokens given, S)
        attention = torch.cat(layers, 1).mean(1)[:, -1].float() if layers else None
        return outputs.logits[:, -1].float(), attention

    def _start(self) -> Any:
        """Run the model on the whole of `ids`."""
        raise NotImplementedError

    def _continue(self, rows: torch.Tensor) -> Any:
        """Make the cache follow `rows`, and run the model on the last of `ids`."""
        raise NotImplementedError


class CausalBatch(CachedBatch):
    padding_side = "left"

    def _start(self) -> Any:
        self.accepted = inspect.signature(self.model.forward).parameters
        return self._forward(self.ids)

    def _continue(self, rows: torch.Tensor) -> Any:
        if rows.tolist() != list(range(len(self.mask))):
            self.cache.reorder_cache(rows)
        return self._forward(self.ids[:, -1:])

    def _forward(self, ids: torch.Tensor) -> Any:
        written = torch.ones_like(self.ids[:, self.sources.shape[1] :])
        self.mask = torch.cat([self.source_mask[self.source_of_row], written], 1)
        positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        optional = {"position_ids": positions, "logits_to_keep": 1}
        # Attention wants the mask of all that it has read. A recurrent model wants it only once.
        prepared = self.model.prepare_inputs_for_generation(
            ids,
            attention_mask=self.mask,
            cache=self.cache,
            use_cache=True,
            is_first_iteration=self.cache is None,
        )
        return self.model(
            input_ids=ids,
            attention_mask=None if prepared.get("attention_mask") is None else self.mask,
            cache=self.cache,
            use_cache=True,
            **{name: value for name, value in optional.items() if name in self.accepted},
        )


class EncoderDecoderBatch(CachedBatch):
    padding_side = "right"

    def _start(self) -> Any:
        encoded = self.model.get_encoder()(input_ids=self.sources, attention_mask=self.source_mask)
        self.cached_sources = self.source_of_row
        self.memory = encoded.last_hidden_state[self.source_of_row]
        return self._forward(self.ids)

    def _continue(self, rows: torch.Tensor) -> Any:
        self.cache.self_attention_cache.reorder_cache(rows)
        # A source's rows share all that comes from the encoder, so swapping them moves none of it.
        if not torch.equal(self.cached_sources, self.source_of_row):
            self.cache.cross_attention_cache.reorder_cache(rows)
            self.cached_sources, self.memory = self.source_of_row, self.memory[rows]
        return self._forward(self.ids[:, -1:])

    def _forward(self, ids: torch.Tensor) -> Any:
        return self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.memory),
            attention_mask=self.source_mask[self.source_of_row],
            decoder_input_ids=ids,
            cache=self.cache,
            use_cache=True,
            output_attentions=self.attention,
        )
