"""Small seeded data sets."""

import json
import random

import numpy as np

TWO = "__label__pos good great film\n" * 20 + "__label__neg bad awful film\n" * 20
ODD_WORDS = ["café", "naïve", "日本語", "привет", "🙂", "[/b]", "a", "x<y>"]


def labelled_lines(lines=400, labels=6, words=8, seed=0, vocabulary=60, several=False):
    """Each label favours its own words. Labels are of unequal frequency."""
    random = np.random.default_rng(seed)
    names = [*ODD_WORDS, *(f"w{n}" for n in range(vocabulary))]
    chances = 1 / np.sqrt(np.arange(1, labels + 1))
    result = []
    for _ in range(lines):
        count = random.integers(1, 3) if several else 1
        gold = random.choice(labels, count, replace=False, p=chances / chances.sum())
        cues = [word for label in gold for word in names[label::labels]]
        text = [random.choice(cues if random.random() < 0.6 else names) for _ in range(words)]
        result.append(" ".join([*(f"__label__l{label}" for label in gold), *text]))
    return result


def write(path, lines):
    path.write_text(lines if isinstance(lines, str) else "\n".join([*lines, ""]), encoding="utf-8")
    return str(path)


def texts_of(lines):
    return [" ".join(w for w in line.split() if not w.startswith("__label__")) for line in lines]


def made_words(count, random, letters="abcdefghijklmnopqrstuvwxyz"):
    return ["".join(random.choice(list(letters), 6)) for _ in range(count)]


def topics(lines, labels=4, cue_share=0.3, noise=0.0, seed=0, words=10):
    """Return texts and labels. A cue word tells its label; `noise` is the share relabelled."""
    vocabulary = np.array(made_words(50 * labels + 500, np.random.default_rng(0)))
    random = np.random.default_rng(seed + 1)
    gold = random.integers(labels, size=lines)
    cues = gold[:, None] * 50 + random.integers(50, size=(lines, words))
    others = random.integers(len(vocabulary), size=(lines, words))
    texts = vocabulary[np.where(random.random((lines, words)) < cue_share, cues, others)]
    gold = np.where(random.random(lines) < noise, random.integers(labels, size=lines), gold)
    return [" ".join(text) for text in texts], [f"__label__{label}" for label in gold]


def mail_corpus(folder):
    """Return a filter that knows its labels apart only by mail headers, and a tree of shards."""
    import fasttext_engine

    chance, words = random.Random(0), [f"w{n}" for n in range(40)] + ["<b>", "[/b]", "\x1b[31m"]

    def document(is_mail):
        return ("From: me\nSubject: " if is_mail else "") + " ".join(chance.choices(words, k=12))

    labels = ["lq" if n % 2 else "hq" for n in range(400)]
    data = [document(label == "lq") for label in labels], labels
    model = fasttext_engine.train_supervised(data, dim=8, lr=0.5, thread=1)
    model.save_model(folder / "mail.bin")
    for year in ("2025", "2026"):
        (folder / "corpus" / year).mkdir(parents=True)
        with open(folder / "corpus" / year / "0.jsonl", "w") as file:
            for n, source in enumerate(["books", "mail", "[/b]"] * 50):
                about = {"url": f"https://{n % 2}.example/{year}/{n}", "meta": {"source": source}}
                print(json.dumps({"id": n, "text": document(source == "mail"), **about}), file=file)
    return folder / "mail.bin", folder / "corpus"
