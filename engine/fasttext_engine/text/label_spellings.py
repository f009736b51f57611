"""Merging the spellings of a label, and matching the labels of new data to a model's."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from fasttext_engine.errors import counted
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.labels import SPACE, display_label, spelling_key
from fasttext_engine.text.origin import LoadedCorpus
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.token_table import TokenTable

LIST_SIGNS = (",", ";", "|", SPACE)


def spelled_as(
    corpus: LoadedCorpus, prefix: str, known: Iterable[str], *, as_fasttext: bool = False
) -> LoadedCorpus:
    """Return data to score on, with its labels split and spelled as a model's `known` ones are."""
    if as_fasttext and corpus.origin.is_fasttext_format:
        return corpus
    labels = CorpusLabels(corpus, prefix)
    names = {token.removeprefix(prefix) for token in known}
    if corpus.origin.are_labels_as_typed or labels.counts.keys() <= names:
        return corpus
    if lists := _lists_of_known(labels, names):
        count, example = counted(len(lists), "list"), _shown(next(iter(lists)))
        corpus = _replaced(labels, lists, f"Split {count} of labels, such as {example}.")
        labels = CorpusLabels(corpus, prefix)
    spellings = odd_spellings(labels, sorted(names))
    return respelled(labels, spellings) if spellings else corpus


class CorpusLabels:
    """A corpus's labels, by their names without the prefix."""

    def __init__(self, corpus: LoadedCorpus, prefix: str) -> None:
        self.corpus, self.prefix = corpus, prefix
        ids = np.flatnonzero(corpus.is_label(prefix) & (corpus.counts > 0))
        names = [decode(corpus.types.token(each)).removeprefix(prefix) for each in ids.tolist()]
        self.ids = dict(zip(names, ids.tolist(), strict=True))
        self.counts = dict(zip(names, corpus.counts[ids].tolist(), strict=True))
        self.total = sum(self.counts.values())

    def lines_with(self, names: Iterable[str]) -> list[int]:
        types = np.zeros(self.corpus.types.size, bool)
        types[[self.ids[name] for name in names]] = True
        return list(self.corpus.lines_with(types).tolist())

    def example(self, name: str) -> str:
        place = self.corpus.origin.place(self.lines_with([name])[0])
        return f"{_shown(name)} ({place})"

    def text(self, line: int) -> str:
        return self.corpus.text(line, self.prefix)


def _shown(name: str) -> str:
    return f'"{display_label(name, "")[:60]}"'


def odd_spellings(labels: CorpusLabels, known: Collection[str]) -> dict[str, str]:
    """Map each odd spelling to the one that is known, or else to the most frequent."""
    usual: dict[str, str] = {}
    for name in [*known, *sorted(labels.counts, key=lambda name: -labels.counts[name])]:
        usual.setdefault(spelling_key(name), name)
    kept, spellings, starts = set(known), {}, labels.corpus.line_starts
    # How often each token has nothing else on its line but its end.
    alone = Counter(labels.corpus.tokens[starts[:-1][np.diff(starts) == 2]].tolist())
    for name in labels.counts:
        if name in kept:
            continue
        # A no-break space, typed after a label, joins the text's first word to it.
        label, _, word = name.partition("\xa0")
        is_usual = labels.counts.get(label, 0) > labels.counts[name]
        is_joined = word and label and (is_usual or alone[labels.ids[name]] == labels.counts[name])
        if (better := usual[spelling_key(name)]) != name:
            spellings[name] = better
        elif is_joined and labels.corpus.origin.is_fasttext_format:
            spellings[name] = f"{usual.get(spelling_key(label), label)} {word}"
    return spellings


def shown_pairs(spellings: dict[str, str], between: str) -> str:
    pairs = [
        f"{_shown(odd)} {between} {_shown(usual.partition(' ')[0])}"
        for odd, usual in itertools.islice(spellings.items(), 5)
    ]
    more = f" and {len(spellings) - len(pairs):,} more" if len(spellings) > len(pairs) else ""
    return ", ".join(pairs) + more


def list_parts(name: str, sign: str) -> list[str]:
    return [part.strip(f"{SPACE}[]") for part in name.split(sign)]


def _lists_of_known(labels: CorpusLabels, known: Collection[str]) -> dict[str, str]:
    """Map each cell such as "joy, love" to its labels, if the model was trained on such parts."""
    if labels.corpus.origin.is_fasttext_format:
        return {}
    keys = set(map(spelling_key, known))
    unknown = [name for name in labels.counts if spelling_key(name) not in keys]
    for sign in LIST_SIGNS:
        lists = {
            name: list(filter(None, list_parts(name, sign))) for name in unknown if sign in name
        }
        lists = {name: parts for name, parts in lists.items() if parts}
        whole = [name for name, parts in lists.items() if keys >= set(map(spelling_key, parts))]
        if len(whole) > len(lists) / 2:
            # A list may have a new label, but words are shared by chance.
            chosen = whole if sign == SPACE else lists
            return {name: f" {labels.prefix}".join(dict.fromkeys(lists[name])) for name in chosen}
    return {}


def respelled(labels: CorpusLabels, spellings: dict[str, str]) -> LoadedCorpus:
    count = counted(len(spellings), "other spelling")
    return _replaced(
        labels, spellings, f"Merged {count} of a label: {shown_pairs(spellings, 'into')}."
    )


def _replaced(labels: CorpusLabels, spellings: dict[str, str], notice: str) -> LoadedCorpus:
    """Tokenise again, so that the corpus is exactly that of a file written in the usual way."""
    corpus, tokens = labels.corpus, labels.corpus.types.tokens()
    for odd, usual in spellings.items():
        tokens[labels.ids[odd]] = encode(labels.prefix + usual)
    again = corpus_of(replace(corpus, types=TokenTable.of(tokens)).blocks(), corpus.name)
    return LoadedCorpus.of(again, corpus.origin).with_notices(notice)
