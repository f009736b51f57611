"""Time the Beam view from a key to the frame that holds its whole answer.

python -m benchmarks.beam_keys MODEL.ftx

The whole answer includes the verdict and, after a search error, the search for a rescuing width.
"""

import argparse
import asyncio
import gc
import statistics
from dataclasses import replace

from benchmarks import harness
from benchmarks.views import SIZE, press

from fasttext_explorer.cli.launching import make_app

SEARCHES = {"default": {}, "width 10, 30 steps": {"width": 10, "min_length": 29, "max_length": 30}}
KEYS = {
    "step, choose": ["home", *["right"] * 5, "end", "left", "down", "down", "up", "left"],
    "force, ban": ["home", "right", "down", "f", "u", "b", "u", "B", "u"],
    "width, penalties": ["plus", "minus", "right_square_bracket", "right_curly_bracket", "u", "u"],
    "next example": ["n"] * 6,
}


async def tour(model):
    app = make_app([model])
    async with app.run_test(size=SIZE):
        while getattr(app.view, "answer", None) is None:
            await asyncio.sleep(0.05)
        gc.freeze()  # as the app does when it has a terminal
        for search, changes in SEARCHES.items():
            app.view.change(replace(app.view.settings, **changes))
            await press(app, "home")
            for kind, keys in KEYS.items():
                times = [1000 * (await press(app, key))[0] for key in keys]
                harness.row(search, kind, f"{statistics.median(times):.0f}", f"{max(times):.0f}")
    if app.faults:
        raise app.faults[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    model = parser.parse_args().model
    harness.header("search", "keys", "median, ms", "slowest, ms")
    asyncio.run(tour(model))


if __name__ == "__main__":
    main()
