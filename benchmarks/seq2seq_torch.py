"""The same encoder-decoder in PyTorch: the baseline for speed, and the oracle for the tests.

It is written as a PyTorch user who cares about CPU time would write it: padded batches of like
lengths, the library's fused LSTM for the encoder, input projections outside the time loop, logits
for real tokens only, fused Adam, and a beam search over many sources at once that drops each
source as it finishes. B = pairs, S = source length, T = target length, K = beam width.
"""

import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pad_sequence

END, START = 0, 1


def pad(sequences):
    """Return ids (B, longest) and a mask of the real ones."""
    ids = pad_sequence([torch.from_numpy(s) for s in sequences], batch_first=True)
    lengths = torch.tensor([len(s) for s in sequences])
    return ids, torch.arange(ids.shape[1]) < lengths[:, None]


class TorchModel(nn.Module):
    def __init__(self, design, weights, dropout=0.0):
        super().__init__()
        self.design, self.dropout = design, dropout
        self.w = {name: nn.Parameter(torch.tensor(array)) for name, array in weights.items()}
        self.all = nn.ParameterList(self.w.values())
        self.lstms = {}
        for name in weights:
            if design.cell == "lstm" and name.startswith("encoder") and name.endswith(".input"):
                self._adopt_lstm(name.removesuffix(".input"))

    def _adopt_lstm(self, cell):
        """Move one direction's weights into nn.LSTM, which keeps them transposed."""
        inputs, bias, recurrent = (self.w[f"{cell}.{p}"] for p in ("input", "bias", "recurrent"))
        lstm = nn.LSTM(len(inputs), len(recurrent), batch_first=True, dtype=inputs.dtype)
        inputs.data, recurrent.data = inputs.data.T.contiguous(), recurrent.data.T.contiguous()
        lstm.weight_ih_l0, lstm.weight_hh_l0, lstm.bias_ih_l0 = inputs, recurrent, bias
        lstm.bias_hh_l0.requires_grad_(False).zero_()
        self.lstms[cell] = lstm

    def gradients(self):
        """Return each weight's gradient in the engine's layout."""
        return {
            name: (weight.grad.t() if name.rpartition(".")[0] in self.lstms else weight.grad)
            for name, weight in self.w.items()
        }

    def drop(self, x):
        return F.dropout(x, self.dropout, self.training)

    def embed(self, table, ids):
        return self.drop(F.embedding(ids, self.w[table]) * math.sqrt(self.design.dim))

    def cell(self, gates, hidden, carry, recurrent):
        """Take one step. `recurrent` comes from `split_recurrent`."""
        if self.design.cell == "lstm":
            write, keep, new, show = torch.addmm(gates, hidden, recurrent).chunk(4, 1)
            carry = torch.addcmul(keep.sigmoid() * carry, write.sigmoid(), new.tanh())
            return show.sigmoid() * carry.tanh(), carry
        # nn.GRU applies its reset gate after the product, so it is a different model.
        switches, new = gates.split(2 * hidden.shape[1], 1)
        reset, keep = torch.addmm(switches, hidden, recurrent[0]).sigmoid().chunk(2, 1)
        return torch.lerp(
            torch.addmm(new, reset * hidden, recurrent[1]).tanh(), hidden, keep
        ), carry

    def split_recurrent(self, cell):
        weight = self.w[f"{cell}.recurrent"]
        return weight if self.design.cell == "lstm" else weight.split(2 * len(weight), 1)

    def run_rnn(self, cell, x):
        if cell in self.lstms:
            return self.lstms[cell].train(self.training)(x)[0]
        inputs = x @ self.w[f"{cell}.input"] + self.w[f"{cell}.bias"]
        hidden, states = x.new_zeros(len(x), self.design.hidden // 2), []
        recurrent = self.split_recurrent(cell)
        for gates in inputs.unbind(1):
            hidden, _ = self.cell(gates, hidden, None, recurrent)
            states.append(hidden)
        return torch.stack(states, 1)

    def encode(self, ids, mask):
        # Reversing each source in place keeps padding last for both directions. That lets the
        # LSTM run on oneDNN, which a PackedSequence would rule out.
        lengths, places = mask.sum(1), torch.arange(ids.shape[1])
        mirror = torch.where(mask, lengths[:, None] - 1 - places, places)
        mirror = (mirror + ids.shape[1] * torch.arange(len(ids))[:, None]).flatten()

        def reverse(x):
            return x.flatten(0, 1).index_select(0, mirror).view(x.shape)

        x = self.embed(self.design.source_table, ids)
        for layer in range(1, self.design.layers + 1):
            forward = self.run_rnn(f"encoder{layer}.forward", x)
            backward = reverse(self.run_rnn(f"encoder{layer}.backward", reverse(x)))
            x = self.drop(torch.cat([forward, backward], 2))
        if self.design.bridge == "last":
            pooled = torch.cat([forward[torch.arange(len(ids)), lengths - 1], backward[:, 0]], 1)
        else:
            pooled = self.pool(x, mask)
        state = torch.addmm(self.w["bridge.bias"], pooled, self.w["bridge.weight"]).tanh()
        keys = x @ self.w["attention.keys"]
        if self.design.attention == "normalized":
            keys = keys + self.w["attention.bias"]
        return state, keys, x

    def pool(self, memory, mask):
        if self.design.bridge == "average":
            shares = mask.to(memory.dtype) / mask.sum(1, keepdim=True)
            return (shares[:, None] @ memory)[:, 0]
        if self.design.bridge == "max":
            return memory.masked_fill(~mask[:, :, None], -math.inf).amax(1)
        mixed = F.scaled_dot_product_attention(memory, memory, memory, mask[:, None])
        scores = (memory @ self.w["bridge.query"][0]).masked_fill(~mask, -math.inf)
        return (scores.softmax(1)[:, None] @ mixed)[:, 0]

    def step_weights(self):
        """Return what every decoder step shares."""
        v = self.w.get("attention.v")
        if self.design.attention == "normalized":
            v = self.w["attention.gain"] * v / v.norm()
        combine = torch.cat([self.w["vector.output"], self.w["vector.context"]])
        return self.split_recurrent("decoder"), v, combine

    def hidden_tokens(self, mask, time):
        if not self.design.window:
            return ~mask
        centre = (mask.sum(1, keepdim=True) - 1).clamp(max=int(time * self.design.pace))
        return ~mask | ((torch.arange(mask.shape[1]) - centre).abs() > self.design.window)

    def step(self, gates, state, keys, memory, hidden_tokens, shared):
        """Advance B K rows, whose K beams share their source's keys and memory."""
        (hidden, carry, vector), (recurrent, v, combine) = state, shared
        if self.design.input_feeding and vector is not None:
            gates = torch.addmm(gates, vector, self.w["decoder.feed"])
        hidden, carry = self.cell(gates, hidden, carry, recurrent)
        if v is None:
            scores = hidden.view(len(keys), -1, hidden.shape[1]) @ keys.transpose(1, 2)
        else:
            query = (hidden @ self.w["attention.query"]).view(len(keys), -1, 1, len(v))
            scores = (keys[:, None] + query).tanh_() @ v
        weights = scores.masked_fill(hidden_tokens[:, None], -math.inf).softmax(2)
        context = (weights @ memory).flatten(0, 1)
        return hidden, carry, torch.cat([hidden, context], 1) @ combine

    def project(self, ids):
        embedded = self.embed("embeddings", ids)
        return F.linear(embedded, self.w["decoder.input"].T, self.w["decoder.bias"])

    def logits(self, vectors):
        return F.linear(vectors, self.w["embeddings"], self.w["logits.bias"])

    def loss(self, sources, targets):
        source_ids, mask = pad(sources)
        target_ids, real = pad(targets)
        read, written = F.pad(target_ids, (1, 0), value=START), F.pad(target_ids, (0, 1), value=END)
        real = F.pad(real, (1, 0), value=True)
        first, keys, memory = self.encode(source_ids, mask)
        state, shared, vectors = (first, first, None), self.step_weights(), []
        for time, gates in enumerate(self.project(read.T).unbind(0)):
            state = self.step(gates, state, keys, memory, self.hidden_tokens(mask, time), shared)
            vectors.append(state[2])
        kept = self.drop(torch.stack(vectors, 1)[real])
        return F.cross_entropy(self.logits(kept), written[real])

    @torch.inference_mode()
    def beam_search(self, sources, width, alpha, limit):
        """Return each source's best tokens. A finished beam keeps its slot, as in the engine."""
        source_ids, mask = pad(sources)
        first, keys, memory = self.encode(source_ids, mask)
        state, shared, alive = (first, first, None), self.step_weights(), torch.arange(len(sources))
        log_probs = first.new_zeros(len(sources), 1)
        scores, done = log_probs.clone(), torch.zeros_like(log_probs, dtype=torch.bool)
        paths = torch.full((len(sources), 1), START)
        best_scores = first.new_full((len(sources),), -math.inf)
        best_paths = torch.full((len(sources), limit), END)
        for time in range(limit):
            gates, hidden_tokens = self.project(paths[:, -1]), self.hidden_tokens(mask, time)
            state = self.step(gates, state, keys, memory, hidden_tokens, shared)
            following = self.logits(state[2]).log_softmax(1)
            following[:, START] = -math.inf
            if time == limit - 1:
                following[:, END + 1 :] = -math.inf
            # Only a beam's own best K can survive, so the rest is arithmetic on K by K.
            gains, tokens = (x.view(len(alive), -1, width) for x in following.topk(width))
            totals = log_probs[:, :, None] + gains
            ranked = (totals / ((6 + time) / 6) ** alpha).masked_fill(done[:, :, None], -math.inf)
            ranked[:, :, 0] = torch.where(done, scores, ranked[:, :, 0])
            scores, chosen = ranked.flatten(1).topk(width)
            beams = chosen // width
            parents = (beams + done.shape[1] * torch.arange(len(alive))[:, None]).flatten()
            tokens = tokens.flatten(1).gather(1, chosen).masked_fill(done.gather(1, beams), END)
            log_probs, done = totals.flatten(1).gather(1, chosen), tokens == END
            paths = torch.cat([paths[parents], tokens.view(-1, 1)], 1)
            top, slot = scores.masked_fill(~done, -math.inf).max(1)
            better = (top > best_scores[alive]).nonzero()[:, 0]
            best_scores[alive[better]] = top[better]
            best_paths[alive[better], : time + 1] = paths[better * width + slot[better], 1:]
            # A source is over once no live beam could overtake its best, however long it grew.
            hope = log_probs.masked_fill(done, -math.inf).amax(1) / ((5 + limit) / 6) ** alpha
            going = hope > best_scores[alive]
            if not going.any():
                break
            if not going.all():
                rows = going.repeat_interleave(width)
                parents, paths = parents[rows], paths[rows]
                alive, keys, memory, mask = alive[going], keys[going], memory[going], mask[going]
                log_probs, scores, done = log_probs[going], scores[going], done[going]
            state = tuple(x if x is None else x.index_select(0, parents) for x in state)
        return [path[: path.index(END)] for path in best_paths.tolist()]
