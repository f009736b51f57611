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


def position_limit(model: Any) -> int | None:
    return getattr(model.config.get_text_config(), "max_position_embeddings", None)


class CachedBatch:
    """What causal and encoder-decoder models have in common."""

    padding_side: str

    def __init__(
        self,
        model: Any,
        options: dict[str, Any],
        sources: list[list[int]],
        source_tokens: Sequence[Sequence[str]],
        greedy: bool,
        attention: bool,
    ) -> None:
        self.model, self.source_tokens = model, source_tokens
        self.greedy, self.attention = greedy, attention
        rows = [torch.tensor(source, device=model.device) for source in sources]
        self.ids = self._pad(rows)
        self.mask = self._pad([torch.ones_like(row) for row in rows])
        start = 1 if model.config.is_encoder_decoder else self.ids.shape[1]
        self.processors = processors(options, self.ids, start)
        self.cache: Any = None
        self.position_limit = position_limit(model)

    def _pad(self, rows: list[torch.Tensor]) -> torch.Tensor:
        return torch.nn.utils.rnn.pad_sequence(rows, True, padding_side=self.padding_side)

    @torch.inference_mode()
    def step(self, parents: Ints, tokens: Ints) -> Prediction:
        rows = torch.from_numpy(parents).to(self.model.device)
        new = torch.from_numpy(tokens).to(self.model.device)[:, None]
        if self.cache is not None:
            self.ids = torch.cat([self.ids[rows], new], 1)
            if self.position_limit and self.ids.shape[1] > self.position_limit:
                raise InputError(
                    f"The model reads {self.position_limit} tokens. Set a lower maximum length."
                )
        outputs = self._start(new) if self.cache is None else self._go_on(rows, new)
        self.cache = getattr(outputs, "cache", None)
        if not hasattr(self.cache, "reorder_cache"):
            raise InputError(f"{type(self.model).__name__} has no cache that beams can share.")
        logits = outputs.logits[:, -1].float()
        if self.processors:
            # transformers processes logits in a greedy search, and log-probabilities in a beam's.
            logits = logits if self.greedy else logits.log_softmax(-1)
            for process in self.processors:
                logits = process(self.ids, logits)
            logits = logits.log_softmax(-1) if self.greedy else logits
        attention = None
        if layers := getattr(outputs, "cross_attentions", None):  # each (R, heads, 1, S)
            attention = torch.cat(layers, 1).mean(1)[:, -1].float().cpu().numpy()
        return Prediction(logits.cpu().numpy(), attention)

    def _start(self, new: torch.Tensor) -> Any:
        raise NotImplementedError

    def _go_on(self, rows: torch.Tensor, new: torch.Tensor) -> Any:
        raise NotImplementedError


class CausalBatch(CachedBatch):
    padding_side = "left"

    def _start(self, new: torch.Tensor) -> Any:
        self.accepted = inspect.signature(self.model.forward).parameters
        return self._forward(self.ids)  # the prompt takes the place of a start token

    def _go_on(self, rows: torch.Tensor, new: torch.Tensor) -> Any:
        if rows.tolist() != list(range(len(self.mask))):
            self.cache.reorder_cache(rows)
        self.mask = torch.cat([self.mask[rows], torch.ones_like(new)], 1)
        return self._forward(new)

    def _forward(self, ids: torch.Tensor) -> Any:
        positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        optional = {"position_ids": positions, "logits_to_keep": 1}
        return self.model(
            input_ids=ids,
            attention_mask=self.mask,
            cache=self.cache,
            use_cache=True,
            **{name: value for name, value in optional.items() if name in self.accepted},
        )


class EncoderDecoderBatch(CachedBatch):
    padding_side = "right"

    def _start(self, new: torch.Tensor) -> Any:
        encoder = self.model.get_encoder()
        self.memory = encoder(input_ids=self.ids, attention_mask=self.mask).last_hidden_state
        self.source_of_row = torch.arange(len(new), device=new.device)
        self.ids = new
        return self._forward(new)

    def _go_on(self, rows: torch.Tensor, new: torch.Tensor) -> Any:
        self.cache.self_attention_cache.reorder_cache(rows)
        # A source's rows share all that comes from the encoder, so swapping them moves none of it.
        if not torch.equal(sources := self.source_of_row[rows], self.source_of_row):
            self.cache.cross_attention_cache.reorder_cache(rows)
            self.source_of_row, self.memory, self.mask = sources, self.memory[rows], self.mask[rows]
        return self._forward(new)

    def _forward(self, ids: torch.Tensor) -> Any:
        return self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.memory),
            attention_mask=self.mask,
            decoder_input_ids=ids,
            cache=self.cache,
            use_cache=True,
            output_attentions=self.attention,
        )
