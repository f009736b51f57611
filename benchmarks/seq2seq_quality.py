"""Train with no flags but --minutes, and score the default beam search on the test file.

python -m benchmarks.seq2seq_quality DATA                            # 5, 10 and 10 minutes
python -m benchmarks.seq2seq_quality DATA --sets cmudict --bridges   # the four side by side
"""

import argparse
import itertools
from pathlib import Path
from statistics import mean

from fasttext_engine import seq2seq
from fasttext_engine.seq2seq.options import CHOICES
from fasttext_engine.text.pairs import read_pairs


def word_error(outputs, answers):
    """A word is right if it matches any of its pronunciations."""
    wrong = mean(output not in right for output, right in zip(outputs, answers, strict=True))
    return f"word error {wrong:.2%}"


def bleu(outputs, answers):
    """Against all of a sentence's translations."""
    import sacrebleu

    return f"BLEU {sacrebleu.corpus_bleu(outputs, list(itertools.zip_longest(*answers))).score:.1f}"


def rouge(outputs, answers):
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)
    pairs = zip(answers, outputs, strict=True)
    scores = [scorer.score_multi(right, output) for right, output in pairs]
    means = (mean(score[kind].fmeasure for score in scores) for kind in scorer.rouge_types)
    return "ROUGE-1/2/L " + " / ".join(f"{100 * value:.1f}" for value in means)


SETS = {"cmudict": (word_error, 5), "tatoeba-en-fr": (bleu, 10), "acl-titles": (rouge, 10)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--minutes", type=float, help="for each run")
    parser.add_argument("--bridges", action="store_true", help="train once with each bridge")
    parser.add_argument("--split", choices=("test", "valid"), default="test")
    parser.add_argument("--save", type=Path, help="keep the models in this folder")
    args = parser.parse_args()
    print("| Set | Model | Minutes | Epochs | Score |\n|---|---|---|---|---|")
    for name in args.sets:
        metric, minutes = SETS[name]
        known = {}
        for source, target in read_pairs(args.data / name / f"{args.split}.tsv.gz"):
            known.setdefault(source, []).append(target)
        sources, answers = list(known), list(known.values())
        for bridge in CHOICES["bridge"] if args.bridges else [None]:
            options = seq2seq.Options(minutes=args.minutes or minutes, bridge=bridge)
            run = seq2seq.Run(args.data / name / "train.tsv.gz", options=options)
            outcome = run.fit()
            if args.save:
                run.model.save(args.save / (f"{name}-{bridge}.ftx" if bridge else f"{name}.ftx"))
            score = metric(run.model.generate(sources), answers)
            spent = f"{outcome.seconds / 60:.1f} | {outcome.epochs:.1f}"
            print(
                f"| {name} | {run.plan.architecture.bridge} bridge | {spent} | {score} |",
                flush=True,
            )
        if metric is rouge:
            words = round(mean(len(target.split()) for _, target in run.pairs))
            copied = [" ".join(source.split()[:words]) for source in sources]
            print(f"| {name} | copying the first {words} words | | | {rouge(copied, answers)} |")


if __name__ == "__main__":
    main()
