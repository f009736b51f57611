"""Checking labels once, after reading: their spellings, and whether they are labels at all."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from fasttext_engine.errors import counted
from fasttext_engine.text.encoding import encode
from fasttext_engine.text.label_spellings import (
    LIST_SIGNS,
    CorpusLabels,
    list_parts,
    odd_spellings,
    respelled,
    shown_pairs,
)
from fasttext_engine.text.labels import SPACE
from fasttext_engine.text.origin import LoadedCorpus
from fasttext_engine.text.readers.options import NONE, NeedsOption, Remedy
from fasttext_engine.text.readers.profiles import KNOWN_NAMES, LABEL_NAMES, name_key

ENOUGH = 20  # lines or labels, below which their counts say nothing
AS_TYPED = Remedy("Take each label as it is typed", {"label_separator": NONE})
FRACTION = re.compile(r"-?\d*[.,]\d+(?:e-?\d+)?|-?\d+e-\d+", re.I)
SERIALISED = re.compile(r"""\{\W*["']|\[\W*["'{]""")
GLUE = re.compile(r"[,;|\xa0\u202f\u3000]")  # signs typed where fastText needs a space


class Problem(NamedTuple):
    finding: str
    advice: str
    remedies: tuple[Remedy, ...] = ()  # that the app offers in place of the advice

    def __str__(self) -> str:
        return f"{self.finding} {self.advice}"


def checked_labels(corpus: LoadedCorpus, prefix: str, *, as_fasttext: bool = False) -> LoadedCorpus:
    """Merge the spellings of each label, and refuse labels that are something else.

    `as_fasttext` changes and refuses nothing in a file that fastText can read, and only tells.
    """
    if corpus.origin.are_labels_as_typed:
        return corpus
    if as_fasttext and corpus.origin.is_fasttext_format:
        return corpus.with_notices(*label_notices(corpus, prefix))
    labels = CorpusLabels(corpus, prefix)
    if spellings := odd_spellings(labels, ()):
        corpus = respelled(labels, spellings)
        labels = CorpusLabels(corpus, prefix)
    if problem := _first_problem(labels):
        as_typed = f"If the labels are right as they are, give --label-separator {NONE}."
        question = problem.finding if problem.remedies else str(problem)
        raise NeedsOption(f"{problem} {as_typed}", question, [*problem.remedies, AS_TYPED])
    return corpus


def label_notices(corpus: LoadedCorpus, prefix: str, *, spellings: bool = True) -> list[str]:
    """Say what `checked_labels` would merge or refuse."""
    labels, notices = CorpusLabels(corpus, prefix), []
    if spellings and (odd := odd_spellings(labels, ())):
        kept = "Some labels differ only in spelling, and are kept apart as in fastText"
        notices.append(f"{kept}: {shown_pairs(odd, 'beside')}.")
    if not corpus.origin.are_labels_as_typed and (found := _first_problem(labels)):
        notices.append(str(found))
    return notices


def _first_problem(labels: CorpusLabels) -> Problem | None:
    for check in (_header, _quoted, _glued, _serialised, _swapped, _lists, _scores, _ids, _one_hot):
        if problem := check(labels):
            return problem
    return None


def _header(labels: CorpusLabels) -> Problem | None:
    for name, count in labels.counts.items():
        if count < ENOUGH and name_key(name) in LABEL_NAMES[0] | LABEL_NAMES[1]:
            texts = {name_key(labels.text(line)) for line in labels.lines_with([name])}
            if texts <= KNOWN_NAMES:
                finding = f"The label {labels.example(name)} looks like a header among the rows."
                return Problem(finding, "Delete that row.")
    return None


def _quoted(labels: CorpusLabels) -> Problem | None:
    corpus = labels.corpus
    if not corpus.origin.is_fasttext_format:
        return None
    firsts = corpus.tokens[corpus.line_starts[:-1]]
    if not (is_quoted := corpus.types.starts_with(encode(f'"{labels.prefix}'))[firsts]).any():
        return None
    place = corpus.origin.place(int(is_quoted.argmax())).capitalized
    return Problem(
        f"{place} has a quote before its label, as a spreadsheet writes it, so "
        f"{counted(int(is_quoted.sum()), 'line')} would be lost.",
        "Remove the quotes around such lines.",
    )


def _glued(labels: CorpusLabels) -> Problem | None:
    if not labels.corpus.origin.is_fasttext_format:
        return None
    parts = {name: GLUE.split(name, 1) for name in labels.counts if GLUE.search(name)}
    heads = {head for head, _ in parts.values()}
    words = {word for _, word in parts.values()} - heads - labels.counts.keys()
    if len(words) < max(2 * len(heads), 5) or 2 * len(parts) < len(labels.counts):
        return None
    return Problem(
        f"The label {labels.example(next(iter(parts)))} runs on into its text.",
        "Put a plain space after each label, or give --format csv if the file is a table.",
        (Remedy("Read it as CSV", {"format": "csv"}),),
    )


def _serialised(labels: CorpusLabels) -> Problem | None:
    if name := next(filter(SERIALISED.match, labels.counts), None):
        return Problem(
            f"The label {labels.example(name)} looks like JSON, or a list that was cut short.",
            "Give --label-column a column of names, or a nested key such as meta.label.",
        )
    return None


def _swapped(labels: CorpusLabels) -> Problem | None:
    """Some labels are sentences, and their texts are labels or are few."""
    sentences = [name for name in labels.counts if name.count(SPACE) >= 2 or len(name) > 40]
    if not sentences:
        return None
    corpus, lines = labels.corpus, np.array(labels.lines_with(sentences))
    short = lines[corpus.lines.lengths[lines] <= 6][:10_000].tolist()
    swapped = []
    for line in short:
        own = corpus.labels(line, labels.prefix)[0].removeprefix(labels.prefix)
        other = labels.text(line).replace(" ", SPACE)
        if labels.counts.get(other, 0) > 2 * labels.counts[own] and len(own) > 2 * len(other):
            swapped.append(own)
    texts = len(np.unique(corpus.text_keys(labels.prefix, lines)))
    if len(swapped) < len(lines) / 2 and 2 * texts > len(sentences):
        return None
    example = labels.example((swapped or sentences)[0])
    return Problem(
        f"The label {example} looks like a text, and its text like a label.",
        "Swap the two in the file, or with --text-column and --label-column.",
    )


def _lists(labels: CorpusLabels) -> Problem | None:
    """Lists share their parts, and in any position. "Food, drink" and "Paris, France" do not."""
    for sign in LIST_SIGNS:
        compounds = [name for name in labels.counts if sign in name]
        if len(compounds) < (3 if sign == SPACE else 1):
            continue
        parts = {name: list_parts(name, sign) for name in labels.counts}
        uses, positions = Counter[str](), defaultdict(set)
        for each in parts.values():
            uses.update(set(each))
            for position, part in enumerate(each):
                positions[part].add(position)
        lists = [name for name in compounds if all(uses[part] > 1 for part in parts[name])]
        moving = [name for name in lists if any(len(positions[part]) > 1 for part in parts[name])]
        if sign == SPACE:  # words are shared by chance, so each must also be a label alone
            lists = [name for name in lists if all(part in labels.counts for part in parts[name])]
        if moving and len(lists) > len(compounds) / 2:
            typed = " " if sign == SPACE else sign
            finding = f"The label {labels.example(lists[0])} looks like a list of labels."
            if labels.corpus.origin.is_fasttext_format:
                return Problem(finding, f"Write each as a word that starts with {labels.prefix}.")
            remedy = Remedy(f'Split the labels at "{typed}"', {"label_separator": typed})
            return Problem(finding, f"To split them, give --label-separator '{typed}'.", (remedy,))
    return None


def _scores(labels: CorpusLabels) -> Problem | None:
    fractions = list(filter(FRACTION.fullmatch, labels.counts))
    if len(labels.counts) <= ENOUGH or len(fractions) < 0.7 * len(labels.counts):
        return None
    values = [float(name.replace(",", ".")) for name in fractions]
    is_precise = any(abs(round(value, 3) - value) > 1e-9 for value in values)
    if not (is_precise or max(map(abs, values)) <= 10):  # else codes, such as ICD's 250.01
        return None
    example = labels.example(fractions[0])
    return Problem(
        f"The {len(labels.counts):,} labels look like scores, such as {example}.",
        "A classifier needs classes: round them to a few, or choose another --label-column.",
    )


def _ids(labels: CorpusLabels) -> Problem | None:
    """Sets with very many labels have several on a line, or some that are common."""
    lines, once = labels.corpus.origin.counts.used, list(labels.counts.values()).count(1)
    if lines < ENOUGH or labels.total > 1.1 * lines or once < 0.9 * labels.total:
        return None
    return Problem(
        f"There are {len(labels.counts):,} labels for {lines:,} rows, so they look like ids or "
        f"texts, such as {labels.example(next(iter(labels.counts)))}.",
        "A label needs several rows: choose another --label-column.",
    )


def _one_hot(labels: CorpusLabels) -> Problem | None:
    is_binary = labels.counts.keys() in ({"0", "1"}, {"False", "True"})
    if not is_binary or labels.total < 1.8 * labels.corpus.origin.counts.used:
        return None
    return Problem(
        "The labels look like lists of 0 and 1.",
        "Give each row's label names, or one column for each label with --label-column a,b,c.",
    )
