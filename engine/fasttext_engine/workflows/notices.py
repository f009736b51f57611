"""What a user should hear about their data before trusting a model trained on it."""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from fasttext_engine.errors import InputError, counted
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.text.corpus import EOS_ID, Corpus
from fasttext_engine.text.encoding import UNPLAIN_SIGNS, decode, encode
from fasttext_engine.text.origin import LoadedCorpus
from fasttext_engine.text.tokens import LITERAL_EOS
from fasttext_engine.workflows.profile import Profile

LOOK_ALIKES = UNPLAIN_SIGNS | {"’".encode(): "a curly apostrophe"}
WORTH_TELLING = 0.01  # of the lines
MOST_LOOKED_AT = 1000


def refuse_unusable(corpus: Corpus, profile: Profile, settings: Settings) -> None:
    origin = corpus.origin if isinstance(corpus, LoadedCorpus) else None
    is_empty = len(corpus.tokens) == len(corpus)
    lacks_labels = settings.supervised and profile.labels == 0
    if origin and origin.counts.skipped and (is_empty or (lacks_labels and origin.columns)):
        raise InputError(f"{corpus.name} has no row to learn from. {origin.counts.summary()}")
    if is_empty:
        raise InputError(f"{corpus.name} is empty.")
    if lacks_labels and origin and origin.decisions:
        raise InputError(
            f"{corpus.name} has no labels. Put each label's files in a folder named after it, "
            "or give --class NAME PATH."
        )
    if lacks_labels:
        first = corpus.text(int(np.argmax(corpus.lines.lengths > 1)), settings.label)
        raise InputError(
            f"{corpus.name} has no labels: no word starts with {settings.label} (its first line "
            f'begins "{first[:30]}"). Give another prefix with -label.'
        )
    if profile.words == 0:
        raise InputError(f"{corpus.name} has labels but no text. Put a space after each label.")


def data_notices(corpus: Corpus, profile: Profile, settings: Settings) -> Iterator[str]:
    if isinstance(corpus, LoadedCorpus):
        yield from corpus.origin.all_notices()
    if (line := _first_undecodable_line(corpus)) is not None:
        yield (
            f"{_place(corpus, line)} is not UTF-8. Its bytes are used as they are, as in "
            "fastText, unless --encoding names the encoding."
        )
    yield from _look_alikes(corpus, settings)
    if corpus.counts[EOS_ID] > len(corpus):
        yield LITERAL_EOS
    if profile.is_unspaced and settings.maxn == 0:
        yield "The text has few spaces, so whole sentences count as words. Add -minn 1 -maxn 2."
    if not settings.supervised:
        return
    if profile.labels == 1:
        yield "There is only one label, so every text will get it."
    prefix = encode(settings.label)
    for label in map(corpus.types.token, np.flatnonzero(corpus.is_label(settings.label)).tolist()):
        if label == prefix:
            yield f"{settings.label} is followed by a space, so it is a label with no name."
        elif len(prefix) > 1 and prefix in label[len(prefix) :]:
            yield f"{decode(label)} is read as one label. Put a space between labels."
            break


def _look_alikes(corpus: Corpus, settings: Settings) -> Iterator[str]:
    """Name signs that look like plain ones but make other words, if they are not very rare."""
    types = corpus.types
    for pattern, what in LOOK_ALIKES.items():
        is_normalized = pattern in UNPLAIN_SIGNS  # by --normalize
        if is_normalized and settings.normalize:
            continue
        starts = [match.start() for match in re.finditer(pattern, types.text)]
        has_it = np.zeros(types.size, bool)
        has_it[np.searchsorted(types.offsets, starts, "right") - 1] = True
        ids = np.flatnonzero(has_it & ~corpus.is_label(settings.label))[:MOST_LOOKED_AT]
        for each in ids.tolist():
            word = decode(types.token(each))
            plain = unicodedata.normalize("NFC", word).replace("\xa0", " ").replace("’", "'")
            # A curly apostrophe matters only if the straight one is typed too.
            if plain != word and (is_normalized or types.id_of(encode(plain)) >= 0):
                if len(lines := corpus.lines_with(has_it)) >= WORTH_TELLING * len(corpus):
                    advice = "--normalize makes them the same" if is_normalized else "Use one kind"
                    yield (
                        f'Words with {what}, such as "{word[:30]}", count as other words than the '
                        f"plainly typed ones ({counted(len(lines), 'line')}). {advice}."
                    )
                break


def _place(corpus: Corpus, line: int) -> str:
    if isinstance(corpus, LoadedCorpus):
        return corpus.origin.place(line).capitalized
    return f"Line {line + 1:,}"


def _first_undecodable_line(corpus: Corpus) -> int | None:
    """Types are numbered as they first occur, so the first bad one is on the first bad line."""
    types = corpus.types
    try:
        types.text.decode()
    except UnicodeDecodeError as error:
        bad = np.searchsorted(types.offsets, error.start, "right") - 1
        return int(corpus.lines_with(np.arange(types.size) == bad)[0])
    return None
