"""What a file is, and what to ask the user when its content does not say."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.pairs import pair_table
from fasttext_engine.text.readers.columns import FLAGS, Chooser, Columns, ColumnsUnclear
from fasttext_engine.text.readers.profiles import LABEL_NAMES, TARGET_NAMES, name_key
from fasttext_engine.text.readers.tables import TableLayout, find_table, guess_table, sample_lines
from fasttext_engine.text.source import Source, is_model, raw_blocks

Kind = Literal["labels", "text", "pairs", "model"]
PURPOSES = {"labels": Chooser.labelled, "pairs": Chooser.pairs, "text": Chooser.text_only}
TITLES = {"labels": "A classifier", "pairs": "A seq2seq model", "text": "Word vectors"}
OPTIONS_OF_A_KIND = 12
OTHER_PREFIX = re.compile(r"\s*(_*[A-Za-z]+[_:=]+|[#@$%_]+)[^\W_]")


@dataclass(frozen=True, slots=True)
class Option:
    """One answer to a question. Its source and prefix leave nothing more to ask."""

    title: str
    kind: Kind
    source: Source
    prefix: str = PREFIX
    columns: Columns | None = None


@dataclass(frozen=True, slots=True)
class Sniffed:
    """What a file is. If `kind` is None, ask `question` and offer `options`."""

    kind: Kind | None
    source: Source
    columns: Columns | None = None  # for a table
    question: str = ""
    options: tuple[Option, ...] = ()


def sniff(source: Source | PathLike, *, prefix: str = PREFIX, kind: Kind | None = None) -> Sniffed:
    """Look at the start of a file. `kind` is what the user says that a data file is."""
    source = Source.of(source)
    if is_model(source):
        return Sniffed("model", source)
    with closing(raw_blocks(source)) as blocks:
        lines = sample_lines(next(blocks, b""))
    if not any(map(str.strip, lines)):
        raise InputError(f"{source.name} is empty.")
    table = find_table(lines, source.name, source.wanted, prefix, labelled=kind != "text")
    if table is None and kind != "pairs":
        label = re.compile(rf"(?<!\S){re.escape(prefix)}")
        if kind == "text" or any(map(label.search, lines)):
            return Sniffed(kind or "labels", source)
    if kind == "pairs":
        table = pair_table(lines, source)
    elif table is None and kind is None:
        guess = guess_table(lines, source.name)
        table = guess.table if guess and guess.table.delimiter == "\t" else None
    if table is not None:
        return _sniff_table(source, table, prefix, [kind] if kind else _likely_kinds(table, source))
    return Sniffed(kind, source) if kind == "pairs" else _unlabelled(source, lines, prefix, kind)


def _unlabelled(source: Source, lines: list[str], prefix: str, kind: Kind | None) -> Sniffed:
    lines = [line for line in lines if line.strip()]
    starts = Counter(match[1] for line in lines if (match := OTHER_PREFIX.match(line[:100])))
    options = [
        Option(f"A classifier: labels start with {other}", "labels", source, other)
        for other, count in starts.most_common(1)
        if count > len(lines) / 2
    ]
    if kind is not None and not options:
        return Sniffed(kind, source)  # labels may start further down; training says if they don't
    if kind is None and sum("\t" in line.strip() for line in lines) > len(lines) / 2:
        options.append(Option("A seq2seq model: source, tab, target", "pairs", source, prefix))
    options.append(Option("Word vectors: it is plain text", "text", source, prefix))
    question = f"No word at the start of {source.name} begins with {prefix}. What should it train?"
    return Sniffed(None, source, question=question, options=tuple(options))


def _likely_kinds(table: TableLayout, source: Source) -> list[Kind]:
    keys = {name_key(name) for name in table.names}
    if len(keys) == 1:
        return []
    if keys & (LABEL_NAMES[0] | LABEL_NAMES[1] - TARGET_NAMES):
        return ["labels"]
    try:
        columns = source.chooser(table).labelled()
        assert columns.label is not None
        labels = table.profiles[columns.label]
        # Targets may repeat too, but they are longer than labels and repeat less.
        if labels.distinct <= 0.2 and (labels.spaced < 0.5 or labels.distinct <= 0.02):
            return ["labels"]
    except ColumnsUnclear:
        pass
    used = [profile for profile in table.profiles if profile.filled]
    repeats = any(profile.could_be_labels or profile.filled < 10 for profile in used)
    has_counter = any(not profile.lettered and profile.distinct == 1 for profile in used[:1])
    if not repeats and (keys & TARGET_NAMES or (len(used) == 2 and not has_counter)):
        return ["pairs"]
    return ["labels", "pairs", "text"]


def _sniff_table(source: Source, table: TableLayout, prefix: str, kinds: list[Kind]) -> Sniffed:
    question = f"The columns of {source.name} can be read in several ways. What should it train?"
    if not kinds:
        question = f"{source.name} has only one column, so no labels. What should it train?"
        kinds = ["text"]
    elif len(kinds) == 1:
        try:
            return Sniffed(kinds[0], source, source.choose(table, PURPOSES[kinds[0]]))
        except ColumnsUnclear as unclear:
            question = f"Which column of {source.name} holds the {unclear.role}?"
    options = [
        Option(f"{TITLES[kind]}: {columns}", kind, chosen, prefix, columns)
        for kind in kinds
        for chosen, columns in islice(_readings(source, table, kind), OPTIONS_OF_A_KIND)
    ]
    return Sniffed(None, source, question=question, options=tuple(options))


def _readings(source: Source, table: TableLayout, kind: Kind) -> Iterator[tuple[Source, Columns]]:
    """Yield each likely choice of columns, with a source that names them."""
    try:
        columns = PURPOSES[kind](source.chooser(table))
    except ColumnsUnclear as unclear:
        choices = unclear.choices
        if kind == "pairs":  # a column of ids or dates is hardly a side of a pair
            profiles = dict(zip(table.names, table.profiles, strict=True))
            choices = tuple(name for name in choices if profiles[name].could_be_text) or choices
        for choice in choices:
            if FLAGS[unclear.role] == "text":
                yield from _readings(replace(source, text_column=choice), table, kind)
            else:
                yield from _readings(replace(source, label_column=choice), table, kind)
    else:
        text = ",".join(table.names[column] for column in columns.text)
        label = None if columns.label is None else table.names[columns.label]
        yield replace(source, text_column=text, label_column=label), columns
