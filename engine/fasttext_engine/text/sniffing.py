"""What a file is, and what to ask the user when its content does not say."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.readers.columns import Chooser, Columns, quoted_name
from fasttext_engine.text.readers.detection import open_file
from fasttext_engine.text.readers.folders import is_document
from fasttext_engine.text.readers.frames import FrameTable
from fasttext_engine.text.readers.options import NONE, NeedsOption
from fasttext_engine.text.readers.profiles import LABEL_NAMES, TARGET_NAMES
from fasttext_engine.text.readers.streams import Stream
from fasttext_engine.text.readers.table import InputTable
from fasttext_engine.text.source import Source, is_model

DataKind = Literal["labels", "text", "pairs"]
Kind = DataKind | Literal["model"]
TITLES = {"labels": "A classifier", "pairs": "A seq2seq model", "text": "Word vectors"}
LABEL_FIRST = "A classifier: the rows have no labels yet, so label some first"
OTHER_PREFIX = re.compile(r"\s*(_*[A-Za-z]+[_:=]+|[#@$%_]+)[^\W_]")


@dataclass(frozen=True, slots=True)
class Option:
    """One answer to a question. Sniffing with it settles the matter, or gives the next question."""

    title: str
    kind: Kind | None
    source: Source
    prefix: str = PREFIX


@dataclass(frozen=True, slots=True)
class Sniffed:
    """What a file is. If `kind` is None, ask `question` and offer `options`."""

    kind: Kind | None
    source: Source
    columns: Columns | None = None  # for a table
    question: str = ""
    options: tuple[Option, ...] = ()
    decision: str = ""  # how a table is read


def sniff(source: Source | PathLike, *, prefix: str = PREFIX, kind: Kind | None = None) -> Sniffed:
    """Look at the start of a file. `kind` is what the user says that a data file is."""
    source = Source.of(source)
    if is_model(source):
        return Sniffed("model", source)
    try:
        return _sniff_data(source, prefix, None if kind == "model" else kind)
    except NeedsOption as unclear:
        return question_of(unclear, source, prefix, kind)


def question_of(unclear: NeedsOption, source: Source, prefix: str, kind: Kind | None) -> Sniffed:
    options = tuple(
        Option(remedy.title, kind, replace(source, **remedy.changes), prefix)
        for remedy in unclear.remedies
    )
    return Sniffed(None, source, question=unclear.question, options=options)


def _sniff_data(source: Source, prefix: str, kind: DataKind | None) -> Sniffed:
    opened: InputTable | Stream
    if source.frame is not None:
        opened = FrameTable(source.frame)
    elif (first := source.files()[0]).label is not None:
        if not is_document(first):
            next(iter(source.reader("labels", prefix)), None)  # it may have a question
        return Sniffed(kind or "labels", source)
    else:
        opened = open_file(first.path, source, kind or "labels", prefix)
    if isinstance(opened, Stream):
        lines = [line for line in opened.head.decode(errors="replace").split("\n") if line.strip()]
        if not lines:
            raise InputError(f"{opened.name} is empty.")
        label = re.compile(rf"(?<!\S){re.escape(prefix)}")
        if kind in ("text", "pairs") or any(map(label.search, lines)):
            return Sniffed(kind or "labels", source)
        if kind is not None or sum("\t" in line.strip() for line in lines) <= len(lines) / 2:
            return _unlabelled(source, lines, prefix, kind)
        opened = open_file(first.path, source, "pairs", prefix)
    if isinstance(opened, Stream) or not opened.names:
        raise InputError(f"{opened.name} is empty.")
    return _sniff_table(source, Chooser(opened, source), prefix, kind)


def _unlabelled(source: Source, lines: list[str], prefix: str, kind: Kind | None) -> Sniffed:
    starts = Counter(match[1] for line in lines if (match := OTHER_PREFIX.match(line[:100])))
    options = [
        Option(f"A classifier: labels start with {other}", "labels", source, other)
        for other, count in starts.most_common(1)
        if count > len(lines) / 2
    ]
    if kind is not None and not options:
        return Sniffed(kind, source)  # labels may start further down; training says if they don't
    options.append(Option("Word vectors: it is plain text", "text", source, prefix))
    options.append(Option(LABEL_FIRST, "labels", source, prefix))
    question = f"No word at the start of {source.name} begins with {prefix}. What should it train?"
    return Sniffed(None, source, question=question, options=tuple(options))


def _likely_kinds(chooser: Chooser) -> list[DataKind]:
    keys, profiles = set(chooser.keys), chooser.table.profiles
    if chooser.options.label_column == NONE:
        return ["labels"]
    if len(keys) == 1:
        return []
    if keys & (LABEL_NAMES[0] | LABEL_NAMES[1] - TARGET_NAMES):
        return ["labels"]
    used = [profile for profile in profiles if profile.filled]
    try:
        labels = profiles[chooser.labels().labels[0]]
        # Targets may repeat too, but they are longer than labels and repeat less.
        is_label = labels.distinct <= 0.2 and (labels.spaced < 0.5 or labels.distinct <= 0.02)
        # In a wider table, a named column such as "Channel" may repeat without being the label.
        if is_label and (len(used) == 2 or chooser.table.header is None):
            return ["labels"]
    except NeedsOption:
        pass
    repeats = any(profile.could_be_labels or profile.filled < 10 for profile in used)
    has_counter = any(not profile.lettered and profile.distinct == 1 for profile in used[:1])
    if not repeats and (keys & TARGET_NAMES or (len(used) == 2 and not has_counter)):
        return ["pairs"]
    return ["labels", "pairs", "text"]


def _sniff_table(source: Source, chooser: Chooser, prefix: str, kind: DataKind | None) -> Sniffed:
    unlabelled = replace(source, label_column=NONE)
    if kind == "labels" and len(chooser.keys) == 1 and source.label_column is None:
        source, chooser = unlabelled, Chooser(chooser.table, unlabelled)
    kinds = [kind] if kind else _likely_kinds(chooser)
    if len(kinds) == 1:
        try:
            columns = chooser.columns(kinds[0])
            return Sniffed(kinds[0], source, columns, decision=f"{columns} ({chooser.table.about})")
        except NeedsOption as unclear:
            return question_of(unclear, source, prefix, kinds[0])
    question = f"The columns of {source.name} can be read in several ways. What should it train?"
    if not kinds:
        question = f"{source.name} has only one column, so no labels. What should it train?"
    options = [Option(_title(chooser, each), each, source, prefix) for each in kinds or ["text"]]
    options.append(Option(LABEL_FIRST, "labels", unlabelled, prefix))
    return Sniffed(None, source, question=question, options=tuple(options))


def _title(chooser: Chooser, kind: DataKind) -> str:
    try:
        columns = chooser.columns(kind)
    except NeedsOption:
        return f"{TITLES[kind]}: choose the columns next"
    sides = [columns.text_names, columns.label_names] if columns.labels else [columns.text_names]
    shown = [", ".join(map(quoted_name, names)) for names in sides]
    return f"{TITLES[kind]}: column {' → '.join(shown)}"
