"""The settings of the next run: those of the current one, with the user's changes."""

from collections.abc import Sequence
from typing import Any, ClassVar, cast

from rich.text import Text
from textual.binding import Binding, BindingType

from fasttext_engine.fasttext.settings import FIELDS, LOSSES, OPTIMIZERS, POOLINGS
from fasttext_engine.seq2seq.options import CHOICES
from fasttext_engine.seq2seq.options import FIELDS as SEQ2SEQ_FIELDS
from fasttext_explorer.flags import typed_number
from fasttext_explorer.shell.base import Shell
from fasttext_explorer.shell.dialogs import Prompt
from fasttext_explorer.widgets.canvas import set_title
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.workspace.opening import new_run
from fasttext_explorer.workspace.run import ModelRun

SWITCH = (False, True)
EPOCHS = (1, 2, 3, 5, 10, 15, 20, 30, 50, 100, 200)
RATES = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0)
SEEDS = tuple(range(100))
SUBWORDS = {
    "minn": tuple(range(7)),
    "maxn": tuple(range(9)),
    "bucket": (1000, 10_000, 30_000, 100_000, 300_000, 1_000_000, 2_000_000),
    "min_count": (1, 2, 3, 5, 10, 20, 50),
}
# The values that the arrow keys step through. Any other can be typed.
STEPS: dict[str, dict[str, Sequence[Any]]] = {
    "labels": {
        "loss": LOSSES,
        "pooling": POOLINGS,
        "epoch": EPOCHS,
        "lr": RATES,
        "dim": (8, 16, 32, 64, 100, 128, 200, 300),
        "word_ngrams": (1, 2, 3, 4, 5),
        **SUBWORDS,
        "dropout": (0.0, 0.1, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
        "optimizer": OPTIMIZERS,
        "rivals": (0, 64, 128, 256, 512, 1024),
        "normalize": SWITCH,
        "balance": SWITCH,
        "seed": SEEDS,
    },
    "text": {
        "model": ("skipgram", "cbow"),
        "loss": ("ns", "hs"),
        "epoch": EPOCHS,
        "lr": RATES,
        "dim": (16, 32, 50, 100, 200, 300),
        "ws": (1, 2, 3, 5, 8, 10),
        "neg": (1, 2, 5, 10, 20),
        **SUBWORDS,
        "normalize": SWITCH,
        "seed": SEEDS,
    },
    "pairs": {
        **{name: CHOICES[name] for name in ("cell", "attention", "bridge", "tokens")},
        "epochs": tuple(map(float, EPOCHS)),
        "lr": (0.0003, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02),
        "dim": (16, 32, 64, 128, 256),
        "hidden": (32, 64, 128, 256, 512),
        "layers": (1, 2, 3),
        "optimizer": CHOICES["optimizer"],
        "window": (0, 1, 2, 3, 5, 10),
        "batch": (16, 32, 64, 128, 256),
        "dropout": (0.0, 0.1, 0.2, 0.3, 0.5),
        "input_feeding": SWITCH,
        "shared_embeddings": SWITCH,
        "seed": SEEDS,
    },
}
ABOUT = {
    "softmax": "Softmax: the labels' probabilities sum to 1.",
    "hs": "Hierarchical softmax over a Huffman tree; fast with many labels.",
    "ns": "Negative sampling: each target against a few random ones.",
    "ova": "One-vs-all: yes or no for each label, so a line can get several.",
    "scaled": "SGD, with each feature weighted by how informative it is.",
    "sgd": "Plain SGD, as in fastText: every feature learns at the same rate.",
    "adagrad": "AdaGrad: each feature's learning rate falls as it learns.",
    "mean": "Every feature counts the same.",
    "weighted": "Each feature learns how much it counts.",
    "self-attention": "Words attend to each other, and learn how much they count.",
}
HINT = "←→ changes it, enter types a value, del makes it automatic, and r trains."
NAMES = {
    "loss": "head",
    "epoch": "epochs",
    "word_ngrams": "n-grams",
    "shared_embeddings": "shared",
    "input_feeding": "feeding",
    "min_count": "min count",
}


def name_of(setting: str) -> str:
    return NAMES.get(setting, setting)


def _about(run: ModelRun, name: str) -> str:
    settings = SEQ2SEQ_FIELDS if run.kind == "pairs" else FIELDS
    about = settings[name].metadata["about"]
    return f"{about[0].upper()}{about[1:]}."


def value_text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"
    return "auto" if value is None else str(value)


class SettingsTable(Table):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "turn(1)", "Change", key_display="←→", tooltip="Change a setting"),
        Binding("left", "turn(-1)", show=False),
        Binding("enter", "choose", "Type a setting's value", show=False),
        Binding("backspace,delete", "release", "Make a setting automatic again", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(Column(width=9), Column(right=True), id="settings", classes="panel")
        self.run: ModelRun | None = None
        self.changes: dict[str, Any] = {}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.run is not None and self.run.has_settings

    def follow(self, run: ModelRun) -> None:
        if run is not self.run:
            self.run, self.changes = run, dict(run.changes)
            if run.stage == "opened":  # so that training again gives a model like it
                kept = (name for name in STEPS[run.kind] if name in run.settings)
                self.changes = {name: run.settings[name] for name in kept}
        self.show(list(STEPS[run.kind]), self._row, cursor=None)
        edited = any(map(self._is_edited, self.items))
        set_title(self, "settings", Text("press r to train", "bold yellow") if edited else "")

    def footnote(self, width: int) -> Sequence[Text]:
        if self.run is None:
            return ()
        about = ABOUT.get(self._value(self.item)) or _about(self.run, self.item)
        room = self.scrollable_content_region.height - len(self.items)
        lines: list[Text] = []
        for paragraph in (about, HINT):  # each is shown whole, or not at all
            wrapped = Text(paragraph, "dim").wrap(self.app.console, max(width, 1))
            if len(lines) + len(wrapped) > room:
                break
            if len(lines) + len(wrapped) < room:
                lines.append(Text())
            lines += wrapped
        return lines

    def _value(self, name: str) -> Any:
        assert self.run is not None
        released = name in self.run.changes and name not in self.changes
        return None if released else self.changes.get(name, self.run.settings.get(name))

    def _is_edited(self, name: str) -> bool:
        assert self.run is not None
        return self._value(name) != self.run.changes.get(name, self.run.settings.get(name))

    def _row(self, name: str) -> list[Cell]:
        shown = value_text(self._value(name))
        value = literal(f"*{shown}", "bold yellow") if self._is_edited(name) else literal(shown)
        return [Text(name_of(name), "" if name in self.changes else "dim"), value]

    def _set(self, name: str, value: Any) -> None:
        assert self.run is not None
        self.changes[name] = value
        if name not in self.run.changes and value == self.run.settings.get(name):
            del self.changes[name]
        self.follow(self.run)

    def action_turn(self, way: int) -> None:
        if self.run is None:
            return
        steps = STEPS[self.run.kind][self.item]
        value = self._value(self.item)
        value = self.run.settings.get(self.item, steps[0]) if value is None else value
        if isinstance(value, str | bool):
            at = steps.index(value) if value in steps else -1
            self._set(self.item, steps[(at + way) % len(steps)])
        elif beyond := [step for step in steps[::way] if (step - value) * way > 0]:
            self._set(self.item, beyond[0])

    def action_release(self) -> None:
        if self.run is not None:
            self.changes.pop(self.item, None)
            self.follow(self.run)

    def action_choose(self) -> None:
        if (run := self.run) is None:
            return
        name, kind = self.item, type(STEPS[run.kind][self.item][0])
        if kind in (str, bool):
            self.action_turn(1)
            return

        def typed(text: str) -> None:
            value = typed_number(kind, name_of(name), text)
            if run.data is not None:
                new_run(run.data, run.valid, {name: value})  # which refuses a wrong one
            self._set(name, value)

        value = self._value(name)
        dialog = Prompt(name_of(name), _about(run, name), str(value or 0))
        cast(Shell, self.app).ask(dialog, typed)
