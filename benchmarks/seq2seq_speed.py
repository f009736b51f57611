"""Time training and beam decoding beside PyTorch, on the same model, batches and threads.

python -m benchmarks.seq2seq_speed DATA
"""

import argparse
import dataclasses
import itertools
import time
from pathlib import Path

import numpy as np
import torch
from benchmarks.seq2seq_torch import END, TorchModel

from fasttext_engine import seq2seq
from fasttext_engine.search.generation import generate
from fasttext_engine.search.settings import Settings
from fasttext_engine.seq2seq.learner import BETAS, CLIP, DECAY, Learner
from fasttext_engine.seq2seq.tokens import split
from fasttext_engine.text.pairs import read_pairs

SETS = ("cmudict", "tatoeba-en-fr")
SEARCH = Settings(width=5, max_length=40)
TORCH_SOURCES = (64, 256)  # decoded at once; the faster counts
OPTIONS = ("cell", "hidden", "batch", "threads", "minutes")
RATE = 1e-4


def race(contenders, rounds):
    """Return each contender's best seconds, over alternating rounds after one to warm up."""
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(rounds + 1):
        for name, work in contenders.items():
            time.sleep(0.05)  # OpenMP's threads spin for a while after their work
            began = time.perf_counter()
            work()
            best[name] = min(best[name], time.perf_counter() - began)
    return best


def time_training(run, args):
    plan, corpus = run.plan, run.corpus
    batches = corpus.batches(plan.batch, np.random.default_rng(0))
    batches = list(itertools.islice(batches, args.batches))
    peer = TorchModel(plan.architecture, run.model.weights, plan.dropout)
    optimizer = torch.optim.AdamW(peer.parameters(), RATE, BETAS, weight_decay=DECAY, fused=True)

    def pytorch():
        for batch in batches:
            sides = ([ids.astype(np.int64) for ids in side] for side in corpus.take(batch))
            optimizer.zero_grad()
            peer.loss(*sides).backward()
            torch.nn.utils.clip_grad_norm_(peer.parameters(), CLIP, foreach=True)
            optimizer.step()

    def ours(**changes):
        learner = Learner(run.model, corpus, dataclasses.replace(plan, **changes))
        return lambda: [learner.update(batch, RATE) for batch in batches]

    contenders = {"PyTorch": pytorch, "training, Adam in both": ours(optimizer="adam")}
    contenders["training, our default SOAP beside its Adam"] = ours()
    if plan.draws:
        contenders["training, Adam, --draws 0"] = ours(optimizer="adam", draws=0)
    seconds = race(contenders, args.rounds)
    baseline, pairs = seconds.pop("PyTorch"), sum(map(len, batches))
    return [(work, pairs / own, pairs / baseline) for work, own in seconds.items()]


def time_decoding(model, sources, args):
    peer, scorer, found = TorchModel(model.architecture, model.weights).eval(), model.scorer(), {}

    def pytorch(size):
        unit, order = model.architecture.source_tokens, sorted(sources, key=len)
        ids = [model.source_vocabulary.encode(split(source, unit)) for source in order]
        paths = []
        for first in range(0, len(ids), size):
            some = ids[first : first + size]
            paths += peer.beam_search(some, SEARCH.width, SEARCH.length_penalty, SEARCH.max_length)
        found["theirs"] = dict(zip(order, paths, strict=True))
        return [scorer.join([scorer.vocabulary[token] for token in path]) for path in paths]

    def ours():
        found["ours"] = generate(scorer, sources, SEARCH, args.threads)

    contenders = {size: lambda size=size: pytorch(size) for size in TORCH_SOURCES}
    seconds = race(contenders | {"ours": ours}, args.rounds)
    pairs = zip(sources, found["ours"], strict=True)
    same = np.mean([own.tokens == (*found["theirs"][source], END) for source, own in pairs])
    work = f"width {SEARCH.width}, {same:.1%} the same outputs"
    return [(work, len(sources) / seconds.pop("ours"), len(sources) / min(seconds.values()))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--work", nargs="+", default=("training", "decoding"))
    parser.add_argument("--cell", choices=("lstm", "gru"))
    parser.add_argument("--hidden", type=int)
    parser.add_argument("--batch", type=int)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batches", type=int, default=32)
    parser.add_argument("--sources", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=0.5, help="of training, before timing")
    parser.add_argument("--models", type=Path, help="time SET.ftx from this folder instead")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print("| Set | Work | Ours, a second | PyTorch | Ratio |\n|---|---|---|---|---|")
    for name in args.sets:
        options = seq2seq.Options(**{name: getattr(args, name) for name in OPTIONS})
        trained = args.models and args.models / f"{name}.ftx"
        run = seq2seq.Run(args.data / name / "train.tsv.gz", options=options, resume=trained)
        if not trained:
            run.fit()  # beams end, and softmaxes sharpen, as they do in use
        sources = list(dict(read_pairs(args.data / name / "valid.tsv.gz")))
        sources = sources[:: max(1, len(sources) // args.sources)][: args.sources]
        rows = time_decoding(run.model, sources, args) if "decoding" in args.work else []
        rows += time_training(run, args) if "training" in args.work else []
        for work, ours, theirs in rows:
            print(f"| {name} | {work} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2f}x |")


if __name__ == "__main__":
    main()
