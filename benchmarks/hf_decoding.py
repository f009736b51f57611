"""Compare our beam search with `generate` in transformers: outputs, scores and time.

    python benchmarks/hf_decoding.py [--prompts 50] [--threads 2]

Each prompt goes through both in turn, on the same weights, and all K outputs are compared. Our
time includes the trace that the Beam view steps through.
"""

import argparse
import itertools
import sys
import time
from dataclasses import replace
from pathlib import Path

import torch

from fasttext_engine.search.trace import trace_search
from fasttext_engine.workflows.decoders import open_scorer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from hf_reference import reference

SUBJECTS = ["The doctor", "My sister", "Nobody", "A small dog", "The new mayor"]
SUBJECTS += ["Our teacher", "She", "The old farmer", "This company", "Every child"]
PREDICATES = ["is late", "sold the house", "likes rain", "never answered", "needs more water"]
SENTENCES = [f"{subject} {rest}" for rest, subject in itertools.product(PREDICATES, SUBJECTS)]
MODELS = {  # the form of a prompt, and the most new tokens
    "google-t5/t5-small": ("translate English to German: {}.", 14),
    "distilbert/distilgpt2": ("{} because", 8),
}
TOLERANCE = 1e-4


def compare(scorer, prompts, width, penalty, length):
    """Return how many prompts agree, the largest gap in score, our seconds and theirs."""
    settings = replace(scorer.defaults, width=width, length_penalty=penalty, max_length=length)
    equal, largest_gap, our_seconds, their_seconds = 0, 0.0, 0.0, 0.0
    for prompt in prompts:
        start = time.perf_counter()
        ours = trace_search(scorer, prompt, settings).hypotheses
        middle = time.perf_counter()
        theirs = reference(
            scorer.model, scorer.tokenizer, prompt, width, penalty, max_new_tokens=length
        )
        our_seconds += middle - start
        their_seconds += time.perf_counter() - middle
        gap = max(abs(mine.score - score) for mine, (_, score) in zip(ours, theirs, strict=True))
        equal += gap < TOLERANCE and [h.tokens for h in ours] == [tokens for tokens, _ in theirs]
        largest_gap = max(largest_gap, gap)
    return equal, largest_gap, our_seconds, their_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--prompts", type=int, default=len(SENTENCES))
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print("| Model | Width | Length penalty | Equal | Largest gap | Ours | transformers | Ratio |")
    print("|---" * 8 + "|")
    all_equal = True
    for name, (form, length) in MODELS.items():
        scorer = open_scorer(f"hf:{name}")
        scorer.fixed = False  # so that no search reuses the steps of another
        prompts = [form.format(sentence) for sentence in SENTENCES[: args.prompts]]
        compare(scorer, prompts[:1], 4, 1.0, length)  # loads the kernel and warms the weights
        for width, penalty in itertools.product([1, 4, 8], [0.6, 2.0]):
            equal, gap, ours, theirs = compare(scorer, prompts, width, penalty, length)
            all_equal &= equal == len(prompts)
            cells = [name, width, penalty, f"{equal}/{len(prompts)}", f"{gap:.0e}"]
            cells += [f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
    sys.exit(0 if all_equal else 1)


if __name__ == "__main__":
    main()
