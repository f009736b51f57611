"""What a user should hear about their data before trusting a model trained on it."""

from collections.abc import Iterator

import numpy as np

from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.text.corpus import EOS_ID, Corpus
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.tokens import LITERAL_EOS
from fasttext_engine.workflows.profile import Profile


def refuse_unusable(corpus: Corpus, profile: Profile, settings: Settings) -> None:
    if len(corpus.tokens) == len(corpus):
        raise InputError(f"{corpus.name} is empty.")
    if settings.supervised and profile.labels == 0:
        first = corpus.text(int(np.argmax(corpus.lines.lengths > 1)), settings.label)
        raise InputError(
            f"{corpus.name} has no labels: no word starts with {settings.label} (its first line "
            f'begins "{first[:30]}"). Give another prefix with -label.'
        )
    if profile.words == 0:
        raise InputError(f"{corpus.name} has labels but no text. Put a space after each label.")


def data_notices(corpus: Corpus, profile: Profile, settings: Settings) -> Iterator[str]:
    if line := _first_undecodable_line(corpus):
        yield f"Line {line:,} is not UTF-8. Its bytes are used as they are, as in fastText."
    if corpus.counts[EOS_ID] > len(corpus):
        yield LITERAL_EOS
    if profile.is_unspaced and settings.maxn == 0:
        yield "The text has few spaces, so whole sentences count as words. Add -minn 1 -maxn 2."
    if not settings.supervised:
        return
    if skipped := int((corpus.lines.lengths > 1).sum()) - profile.lines:
        yield f"Lines with no label are skipped: {skipped:,}."
    if profile.labels == 1:
        yield "There is only one label, so every text will get it."
    prefix = encode(settings.label)
    for label in map(corpus.types.token, np.flatnonzero(corpus.is_label(settings.label)).tolist()):
        if label == prefix:
            yield f"{settings.label} is followed by a space, so it is a label with no name."
        elif len(prefix) > 1 and prefix in label[len(prefix) :]:
            yield f"{decode(label)} is read as one label. Put a space between labels."
            break


def _first_undecodable_line(corpus: Corpus) -> int | None:
    """Types are numbered as they first occur, so the first bad one is on the first bad line."""
    types = corpus.types
    try:
        types.text.decode()
    except UnicodeDecodeError as error:
        bad = np.searchsorted(types.offsets, error.start, "right") - 1
        return int(np.searchsorted(corpus.line_starts, np.argmax(corpus.tokens == bad), "right"))
    return None
