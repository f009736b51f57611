"""Time each classifier view from a key to the frame that holds its whole answer.

python -m benchmarks.views DATA [--models NAME...]

"Opening" is the first visit to a view or page, until its indexes are built. "Meanwhile" is the
longest that a key would have had to wait during that.
"""

import asyncio
import gc
import statistics
import time
from functools import partial

import numpy as np
from benchmarks import analysis_calls, harness

from fasttext_engine.fasttext.formats.files import save_model
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.workflows.training import TrainingRun
from fasttext_explorer.cli.launching import make_app

SIZE = (160, 48)
PAUSE = 0.03  # seconds between an answer and the next key
WORDS, LABELS, WORDS_A_LINE = 1_000_000, 20, 10
SYLLABLES = [first + second for first in "bdfghjklmnprstvwxyzc" for second in "aeiou"]
MOVES = ["down"] * 6 + ["up"] * 2
TYPING = ["slash", *"bakato", "backspace", "escape"]
# The key that opens each view or page, and the keys that are timed there.
TOURS = {
    "Explain": {"2": [*TYPING, *MOVES]},
    "Subwords": {"3": [*TYPING, *MOVES], "b": ["right", "right", *MOVES], "w": MOVES + TYPING},
    "Huffman": {
        "4": [*TYPING, "left", "right", *MOVES],
        "f": ["right"] * 5 + ["k"],
        "b": ["right"] * 5 + ["end"],
    },
    "Errors": {"5": MOVES, "x": ["right", *MOVES], "l": MOVES, "t": ["right", "k", *MOVES]},
}


def trained(data, **changes):
    run = TrainingRun(read_corpus(data), changes, automatic=not changes)
    run.train()
    save_model(run.model, path := harness.SCRATCH / "model.bin")
    return [path, data]


def million_words(_):
    """Each word occurs at least once, and as many again are drawn by Zipf's law."""
    random = np.random.default_rng(0)
    numbers = random.choice(len(SYLLABLES) ** 4, WORDS, replace=False)
    digits = numbers[:, None] // len(SYLLABLES) ** np.arange(4) % len(SYLLABLES)
    words = ["".join(parts) for parts in np.array(SYLLABLES)[digits].tolist()]
    ids = random.permutation(np.append(np.arange(WORDS), random.zipf(1.2, WORDS) % WORDS))
    with open(path := harness.SCRATCH / "million.txt", "w") as file:
        for line in ids.reshape(-1, WORDS_A_LINE).tolist():
            print(f"__label__{min(line) % LABELS}", *(words[word] for word in line), file=file)
    return trained(path, dim=32, epoch=1, lr=0.5, minn=3, maxn=6, word_ngrams=2)


def made(name, data):
    return trained(analysis_calls.written(name, data), **analysis_calls.SETTINGS)


MODELS = {
    "lid.176.ftz": lambda data: [
        data / "lid176/lid.176.ftz",
        harness.data_file(data, "tatoeba-langid/test.txt"),
    ],
    "735-labels": lambda data: trained(harness.data_file(data, "cooking/train.txt")),
    "million-words": million_words,
}
MODELS |= {name: partial(made, name) for name in analysis_calls.SETS}
USUAL = ("lid.176.ftz", "735-labels", "million-words")


async def handled(app):
    """Wait until no widget has a message left. Return the longest that the screen was busy."""
    slowest, calm = 0.0, 0
    while calm < 2:
        began = time.perf_counter()
        await asyncio.sleep(0.001)
        slowest = max(slowest, time.perf_counter() - began)
        busy = app.jobs.running or any(
            node.message_queue_size for node in app.walk_children(with_self=True)
        )
        calm = 0 if busy else calm + 1
    return slowest


async def press(app, key):
    """Return the seconds until all is drawn, and the longest that the screen was busy."""
    await asyncio.sleep(PAUSE)
    began, slowest = time.perf_counter(), 0.0
    app.simulate_key(key)
    while True:
        slowest, drawn = max(slowest, await handled(app)), asyncio.Event()
        app.call_after_refresh(drawn.set)
        await drawn.wait()
        if not app.jobs.running:
            return time.perf_counter() - began, slowest


async def tour(name, files):
    app = make_app([str(file) for file in files])
    async with app.run_test(size=SIZE):
        while app.state.run is None:
            await asyncio.sleep(0.05)
        gc.freeze()  # as the app does once it has loaded, except where it has no terminal
        for view, pages in TOURS.items():
            openings, times = [], []
            for opener, keys in pages.items():
                openings.append(await press(app, opener))
                if opener.isdigit() and view != "Errors":
                    await press(app, "escape")
                times += [(await press(app, key))[0] for key in keys]
            times += [(await press(app, opener))[0] for opener in list(pages)[1:]]
            opening, meanwhile = map(max, zip(*openings, strict=True))
            seconds = statistics.median(times), max(times), meanwhile
            harness.row(name, view, *(f"{1000 * each:.0f}" for each in seconds), f"{opening:.1f}")
    if app.faults:
        raise app.faults[0]


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=USUAL)
    args = parser.parse_args()
    harness.header("model", "view", "median key, ms", "slowest, ms", "meanwhile, ms", "opening, s")
    for name in args.models:
        asyncio.run(tour(name, MODELS[name](args.data)))


if __name__ == "__main__":
    main()
