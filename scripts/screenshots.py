"""Pictures of the real app.

    python scripts/screenshots.py                  remakes the pictures in docs/images
    python scripts/screenshots.py OUT.png --size 80x24 --keys 2 =my\\ text escape -- FILE...

In --keys, a word that starts with = is typed into the focused box and `trained` waits for training.
A PNG needs rsvg-convert.
"""

import argparse
import asyncio
import html
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.app import App

from fasttext_engine import train_supervised
from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.exports import save_csv
from fasttext_explorer.samples import sample_path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from app_driver import Driver, running  # noqa: E402

IMAGES = ROOT / "docs" / "images"
SENTENCE = "the mug arrived broken and I want my money back"
INSPECTIONS = {
    "subwords": ("3", "escape"),
    "errors": ("5",),
    "huffman": ("1", "tab", "up", "4", "escape"),  # with the hs run, whose words push at nodes
}
BEAM_KEYS = ("6", *["minus"] * 4)  # the sample's first example is lost at width 1
GRAPH_KEYS = ("7", *["down"] * 7)
WIDTH, HEIGHT, MARGIN = 9, 19, 8  # pixels
XMLNS = 'xmlns="http://www.w3.org/2000/svg"'
FONT = "'DejaVu Sans Mono',Menlo,Consolas,monospace"
# Drawn as shapes, since fonts leave gaps between them: left, top, width and height in eighths.
BLOCKS = {char: (0, 0, n, 8) for n, char in enumerate("▏▎▍▌▋▊▉█", 1)}
BLOCKS |= {char: (0, 8 - n, 8, n) for n, char in enumerate("▁▂▃▄▅▆▇", 1)}
BLOCKS |= {"▐": (4, 0, 4, 8), "▕": (7, 0, 1, 8), "▀": (0, 0, 8, 4)}
# Paths from the middle of a cell, for the same reason.
UP, DOWN, LEFT, RIGHT = "v-9.5v9.5", "v9.5v-9.5", "h-4.5h4.5", "h4.5h-4.5"
LINES = {"│": UP + DOWN, "─": LEFT + RIGHT, "━": LEFT + RIGHT, "┤": UP + DOWN + LEFT}
LINES |= {"├": UP + DOWN + RIGHT, "└": UP + RIGHT, "┬": LEFT + RIGHT + DOWN, "╸": LEFT}
LINES |= {"╭": "m0 9.5v-5q0-4.5 4.5-4.5", "╮": "m0 9.5v-5q0-4.5-4.5-4.5"}
LINES |= {"╰": "m0-9.5v5q0 4.5 4.5 4.5", "╯": "m0-9.5v5q0 4.5-4.5 4.5"}
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<path d="M{x:g} {y:g}h{width:g}v{height:g}h-{width:g}z" fill="{colour}"/>'


def _glyphs(text: str, x: int, y: int, colour: str, look: str) -> list[str]:
    """Place each character in its own cell, as a terminal does."""
    shapes = []
    for char in text:
        if char in BLOCKS:
            left, top, width, height = (eighths / 8 for eighths in BLOCKS[char])
            box = x + left * WIDTH, y + top * HEIGHT, width * WIDTH, height * HEIGHT
            shapes.append(_box(*box, colour))
        elif char in LINES:
            pen = f'fill="none" stroke="{colour}" stroke-width="{3 if char in "━╸" else 1}"'
            shapes.append(f'<path d="M{x + WIDTH / 2} {y + HEIGHT / 2}{LINES[char]}" {pen}/>')
        elif "⠀" <= char <= "⣿":
            dots = (dot for bit, dot in enumerate(BRAILLE_DOTS) if ord(char) >> bit & 1)
            shapes += [_box(x + 1 + 4.5 * i, y + 1 + 4.75 * j, 3, 3, colour) for i, j in dots]
        elif char != " ":
            place = f'x="{x}" y="{y + 14}" fill="{colour}"'
            shapes.append(f"<text {place}{look}>{html.escape(char)}</text>")
        x += cell_len(char) * WIDTH
    return shapes


def svg_of(app: App) -> str:
    theme, backs, fronts = app.ansi_theme, [], []
    for row, strip in enumerate(app.screen._compositor.render_strips()):
        x, y = MARGIN, MARGIN + row * HEIGHT
        for text, given, _ in Segment.simplify(strip):
            style = given or Style()
            ink = style.color.get_truecolor(theme) if style.color else theme.foreground_color
            paper = style.bgcolor.get_truecolor(theme) if style.bgcolor else theme.background_color
            ink, paper = (paper, ink) if style.reverse else (ink, paper)
            look = ' font-weight="bold"' * bool(style.bold)
            backs.append(_box(x, y, cell_len(text) * WIDTH, HEIGHT, paper.hex))
            if style.underline:
                fronts.append(_box(x, y + HEIGHT - 2, cell_len(text) * WIDTH, 1, ink.hex))
            fronts += _glyphs(text, x, y, ink.hex, look)
            x += cell_len(text) * WIDTH
    width, height = app.size.width * WIDTH + 2 * MARGIN, app.size.height * HEIGHT + 2 * MARGIN
    return (
        f'<svg {XMLNS} width="{width}" height="{height}" '
        f'font-family="{FONT}" font-size="15" shape-rendering="crispEdges">'
        f"{_box(0, 0, width, height, theme.background_color.hex)}{''.join(backs + fronts)}</svg>"
    )


def save_png(svg: str, path: Path | str) -> None:
    subprocess.run(["rsvg-convert", "--output", str(path)], input=svg.encode(), check=True)


def save_picture(app: App, path: Path | str) -> None:
    save_png(svg_of(app), path)


async def act(driver: Driver, keys: list[str]) -> None:
    for key in keys:
        if key == "trained":
            await driver.trained()
        else:
            await (driver.type(key[1:]) if key.startswith("=") and key[1:] else driver.press(key))
    await driver.pilot.pause()


async def one_picture(args: argparse.Namespace, argv: list[str]) -> None:
    """With several sizes, each gets its own file, and every second one is light."""
    sizes = [tuple(map(int, size.split("x"))) for size in args.size]
    async with running(*argv, size=sizes[0]) as driver:
        await act(driver, args.keys)
        save_picture(driver.app, args.output)
        for size in sizes[1:]:
            await driver.pilot.resize_terminal(*size)
            await act(driver, ["ctrl+t"])
            save_picture(driver.app, args.output.with_stem(f"{args.output.stem}-{size[0]}"))


async def take(driver: Driver, size: tuple[int, int], *keys: str) -> str:
    await driver.pilot.resize_terminal(*size)
    await act(driver, list(keys))
    return svg_of(driver.app)


async def filter_picture(folder: Path) -> None:
    """The sample's messages, with a filter whose bad examples are the ones that came by mail."""
    chance, lines = random.Random(0), sample_path("train.txt").read_text("utf-8").splitlines()
    texts = [line.split(" ", 1)[1] for line in lines]

    def document(source: str) -> str:
        header = f"From: user{chance.randrange(99)}@example.org\nSubject: Re: order\n\n"
        body = " ".join(chance.choices(texts, k=chance.randint(1, 9)))
        return header + body if source == "mail" else body

    sources = chance.choices(["chat", "mail", "reviews"], k=6000)
    labels = ["lq" if source == "mail" else "hq" for source in sources]
    model = train_supervised((list(map(document, sources)), labels), wordNgrams=2, dim=8, thread=1)
    model.save_model(folder / "quality.bin")
    rows = (json.dumps({"text": document(source), "source": source}) for source in sources * 3)
    (folder / "crawl.jsonl").write_text("\n".join(rows))
    async with running(folder / "quality.bin", folder / "crawl.jsonl") as driver:
        await driver.see("Subject:")
        save_png(await take(driver, (120, 36), "t", "=50%", "enter"), IMAGES / "filter.png")


async def label_picture(folder: Path) -> None:
    """The sample as a table with 150 labels, after 150 more have been given."""
    lines = sample_path("train.txt").read_text("utf-8").splitlines()
    pairs = [line.removeprefix(PREFIX).split(" ", 1) for line in lines if line.isascii()]
    rows = ((text, label if n < 150 else "") for n, (label, text) in enumerate(pairs))
    save_csv(folder / "tickets.csv", ("message", "category"), rows)
    async with running(folder / "tickets.csv") as driver:
        await driver.press("8")
        for _ in range(150):
            await driver.burst(*pairs[driver.app.view.box.question.line][0], "enter")
        save_png(await take(driver, (120, 36)), IMAGES / "label.png")


async def docs_pictures() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        await label_picture(Path(folder))
        await filter_picture(Path(folder))
    async with running(sample_path("train.txt")) as driver:
        top = await take(driver, (136, 24))
        bottom = await take(driver, (136, 24), "2", f"={SENTENCE}", "escape")
        width, height = 136 * WIDTH + 2 * MARGIN, 24 * HEIGHT + 2 * MARGIN
        both = f'{top}<g transform="translate(0 {height})">{bottom}</g>'
        save_png(
            f'<svg {XMLNS} width="{width}" height="{2 * height}">{both}</svg>', IMAGES / "app.png"
        )
        keys = "1", "right", "r", "trained", "tab", "down"
        save_png(await take(driver, (120, 36), *keys), IMAGES / "train.png")
        save_png(await take(driver, (136, 38), "2", "escape", "ctrl+t"), IMAGES / "explain.png")
        await act(driver, ["ctrl+t"])
        for name, keys in INSPECTIONS.items():
            save_png(await take(driver, (120, 36), *keys), IMAGES / f"{name}.png")
    async with running(sample_path("pairs.tsv"), size=(120, 36)) as driver:
        save_png(await take(driver, (120, 36), *BEAM_KEYS), IMAGES / "beam.png")
        save_png(await take(driver, (120, 28), *GRAPH_KEYS), IMAGES / "graph.png")
        keys = "5", "b", "down", "enter"  # at Beam's width of 1
        save_png(await take(driver, (120, 26), *keys), IMAGES / "decoder-errors.png")


def main() -> None:
    words = [*sys.argv[1:], "--"]
    own, argv = words[: words.index("--")], words[words.index("--") + 1 : -1]
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("output", type=Path, nargs="?")
    parser.add_argument("--size", nargs="+", default=["120x36"])
    parser.add_argument("--keys", nargs="*", default=[])
    args = parser.parse_args(own)
    asyncio.run(one_picture(args, argv) if args.output else docs_pictures())


if __name__ == "__main__":
    main()
