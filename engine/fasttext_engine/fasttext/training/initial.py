"""A model before its first step: new, begun from word vectors, or carried on from another."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros, padded
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.random import new_state
from fasttext_engine.compute.simd import load, store
from fasttext_engine.compute.threads import in_parallel, share
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.facts import Facts
from fasttext_engine.fasttext.formats.vec_format import read_vec
from fasttext_engine.fasttext.huffman import Tree
from fasttext_engine.fasttext.model import FastTextModel, hashing_for
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.lexicon import UNSEEN, Lexicon, build_lexicon, claim_rows
from fasttext_engine.fasttext.training.likely_spellings import tied_dictionary
from fasttext_engine.fasttext.training.ties import Ties, find_ties, share_ngram_rows
from fasttext_engine.text.corpus import EOS_ID, Corpus
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.normalizing import pieces_of
from fasttext_engine.text.token_table import TokenTable

NOISE = 1 << 15  # floats to draw new rows from
MOST_COUNTED_TYPES = 2_000_000
INHERITED_SETTINGS = (
    *("model", "loss", "pooling", "dim", "word_ngrams", "minn", "maxn", "bucket", "normalize"),
    "label",
)


@dataclass(frozen=True)
class Layout:
    """Which rows a model will have, before any is allocated."""

    settings: Settings
    dictionary: Dictionary
    bucket_rows: Ints
    lexicon: Lexicon
    parent: FastTextModel | None  # what rows are copied from
    ties: Ties | None = None
    data_sketch: tuple[int, ...] = ()

    @property
    def n_rows(self) -> int:
        if self.parent is not None and self.parent.pruned:
            return self.parent.input.shape[0]
        return int(self.bucket_rows.max(initial=self.dictionary.n_words - 1)) + 1


def lay_out(
    corpus: Corpus,
    settings: Settings,
    resume: FastTextModel | None,
    lent_words: TokenTable | None = None,
) -> Layout:
    """`lent_words` are a teacher's, and get rows too."""
    parent, no_map = resume, np.zeros(0, np.int32)
    if resume is not None and resume.pruned:  # it has no room for new features
        lexicon = build_lexicon(corpus, resume.dictionary, settings, resume.hashing)
        return Layout(settings, resume.dictionary, resume.bucket_rows, lexicon, resume)
    if resume is None:
        settings = settings if settings.has_ngrams else replace(settings, bucket=0)
        if settings.pretrained_vectors:
            parent = read_vec(settings.pretrained_vectors, settings.dim)
    pieces = None
    if settings.ties_spellings:
        pieces = pieces_of(corpus, settings.label)
        plain = _dictionary(corpus, replace(settings, min_count=_least_count(corpus)), parent)
        keep = parent.dictionary.table if parent else TokenTable.of([])
        dictionary = tied_dictionary(plain, corpus, pieces, settings, keep, lent_words)
    else:
        dictionary = _dictionary(corpus, settings, parent)
    hashing = hashing_for(settings, dictionary, no_map)
    lexicon = build_lexicon(corpus, dictionary, settings, hashing, pieces)
    inherited = no_map if resume is None else _trained_buckets(resume)
    has_teacher = lent_words is not None  # which will label the unlabelled lines
    bucket_rows = claim_rows(lexicon, corpus, hashing, inherited, unlabelled_too=has_teacher)
    if pieces is None:
        return Layout(settings, dictionary, bucket_rows, lexicon, parent)
    hashing = hashing._replace(bucket_rows=bucket_rows)
    if settings.maxn:
        has_rows = lexicon.entries["size"] > 0
        share_ngram_rows(corpus.types, has_rows, hashing, dictionary.n_words + UNSEEN)
    ties = find_ties(dictionary, hashing, settings.label)
    return Layout(settings, dictionary, bucket_rows, lexicon, parent, ties)


def _least_count(corpus: Corpus) -> int:
    """Return 1, unless the vocabulary is so large that no rare word can be among the spellings."""
    spare = corpus.types.size - MOST_COUNTED_TYPES
    if spare <= 0:
        return 1
    return int(min(np.partition(corpus.counts, spare)[spare] + 1, corpus.counts[EOS_ID]))


def _dictionary(corpus: Corpus, settings: Settings, parent: FastTextModel | None) -> Dictionary:
    table, counts, is_label = corpus.types, corpus.counts, corpus.is_label(settings.label)
    inherited = np.zeros(table.size, bool)
    if parent is not None:
        old = parent.dictionary
        table = table.extend(old.table)
        ids, added = table.ids_of(old.table), (0, table.size - corpus.types.size)
        counts, is_label = np.pad(counts, added), np.pad(is_label, added)
        inherited = np.zeros(table.size, bool)
        counts[ids] += old.counts
        inherited[ids], is_label[ids[old.n_words :]] = True, True
    words = ~is_label & (inherited | (counts >= max(settings.min_count, 1)))
    labels = is_label & (inherited | (counts >= max(settings.min_count_label, 1)))
    if not words.any():
        raise InputError(
            f"No word occurs {settings.min_count} times in {corpus.name}. Lower minCount."
        )
    if settings.supervised and not labels.any():
        least = settings.min_count_label
        raise InputError(f"No label occurs {least} times in {corpus.name}. Lower minCountLabel.")
    return Dictionary.select(table, counts, words, labels & settings.supervised)


def _trained_buckets(model: FastTextModel) -> Ints:
    nonzero = np.concatenate([chunk.any(axis=1) for chunk in model.file_chunks()])
    return np.flatnonzero(nonzero[model.dictionary.n_words :])


def allocate(
    layout: Layout, spare_input: int, spare_output: int, threads: int, dtype: DTypeLike
) -> tuple[FastTextModel, Floats, Floats]:
    """Return the model, and its two matrices with the spare rows that it does not show."""
    settings, dictionary, n_rows = layout.settings, layout.dictionary, layout.n_rows
    n_targets = dictionary.n_labels if settings.supervised else dictionary.n_words
    whole_input = aligned_zeros((n_rows + spare_input, padded(settings.dim)), dtype)
    whole_output = aligned_zeros((n_targets + spare_output, padded(settings.dim)), dtype)
    scores = np.zeros(0 if settings.pooling == "mean" else n_rows, dtype)
    pruned = layout.parent is not None and layout.parent.pruned
    matrices = whole_input[:n_rows], whole_output[:n_targets]
    model = FastTextModel(settings, dictionary, *matrices, layout.bucket_rows, pruned, scores)
    facts = layout.parent.facts if layout.parent else Facts()  # such as the columns that it reads
    facts = replace(facts, had_teacher=facts.had_teacher or bool(settings.teacher))
    model = replace(model, facts=replace(facts, settings=None, data_sketch=layout.data_sketch))
    if not pruned and settings.optimizer != "scaled":
        _randomise(model, matrices[0], threads)
    if layout.parent is not None:
        _inherit(model, layout.parent, *matrices)
    if settings.optimizer == "scaled":
        _start_output(matrices[1][:, : settings.dim], settings.seed)
    return model, whole_input, whole_output


def has_own_columns(model: FastTextModel) -> bool:
    """Whether each output row reads one column of its own, and so has nothing to learn."""
    is_used = model.output_vectors() != 0
    return bool((is_used.sum(axis=1) == 1).all() and is_used.sum(axis=0).max() == 1)


def _start_output(output: Floats, seed: int) -> None:
    """Give each new label an unused column if there are enough, or else a random direction."""
    new, free = np.flatnonzero(~output.any(axis=1)), np.flatnonzero(~output.any(axis=0))
    if len(new) <= len(free):
        output[new, free[: len(new)]] = 1
        return
    directions = np.random.default_rng(seed).normal(size=(len(new), output.shape[1]))
    output[new] = directions / np.linalg.norm(directions, axis=1, keepdims=True)


def _randomise(model: FastTextModel, matrix: Floats, threads: int) -> None:
    """Make rows uniform in ±1/dim. A word's row depends on its hash, not on its place."""
    dim, n_words = model.settings.dim, model.dictionary.n_words
    keys = np.zeros(len(matrix), np.uint64)
    keys[model.bucket_rows] = np.arange(len(model.bucket_rows), dtype=np.uint64) + np.uint64(2**32)
    keys[:n_words] = model.dictionary.table.hashes[:n_words]
    keys += new_state(model.settings.seed)
    random = np.random.default_rng(model.settings.seed)
    noise = random.uniform(-1 / dim, 1 / dim, NOISE + LANES).astype(matrix.dtype)
    inside = (np.arange(matrix.shape[1]) < dim).astype(matrix.dtype)
    in_parallel(
        lambda thread: _draw_rows(matrix, keys, noise, inside, *share(len(keys), thread, threads)),
        threads,
    )
    if len(model.bucket_rows):
        matrix[n_words + UNSEEN] = 0


@kernel
def _draw_rows(
    matrix: Floats, keys: NDArray[np.uint64], noise: Floats, inside: Floats, start: int, stop: int
) -> None:
    for row in range(start, stop):
        state = keys[row]
        for column in range(0, matrix.shape[1], LANES):
            state = (state ^ state >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
            drawn = load(noise, (state >> np.uint64(40)) % np.uint64(NOISE))
            store(matrix, (row, column), drawn * load(inside, column))


def _inherit(model: FastTextModel, parent: FastTextModel, matrix: Floats, output: Floats) -> None:
    dim, old = parent.settings.dim, parent.dictionary  # the new model may be wider
    ids = model.dictionary.table.ids_of(old.table)
    word_ids = ids[: old.n_words]
    old_rows = np.flatnonzero((word_ids >= 0) & (word_ids < model.dictionary.n_words))
    new_rows = word_ids[old_rows]
    if parent.pruned:
        old_rows = new_rows = np.arange(len(matrix))
    elif parent.settings.bucket:
        buckets = _trained_buckets(parent)
        old_rows = np.concatenate([old_rows, parent.rows_from_file(old.n_words + buckets)])
        new_rows = np.concatenate([new_rows, model.bucket_rows[buckets]])
    for start in range(0, len(old_rows), 1 << 14):
        chunk = slice(start, start + (1 << 14))
        matrix[new_rows[chunk], :dim] = parent.vectors(old_rows[chunk])
    if len(parent.scores):
        model.scores[new_rows] = parent.scores[old_rows]
    if parent.output.shape[0]:
        targets = ids[old.n_words :] - model.dictionary.n_words
        targets = targets if model.settings.supervised else word_ids
        if model.settings.loss == "hs":
            _move_to_tree(
                parent.output_vectors(), parent.tree, targets, model.tree, output[:, :dim]
            )
        else:
            output[targets, :dim] = parent.output_vectors()


def _move_to_tree(old_rows: Floats, old: Tree, leaves: Ints, new: Tree, rows: Floats) -> None:
    """Carry hs decisions over to a tree of another shape, by way of one vector for each leaf."""
    has_same_leaves = np.array_equal(leaves, np.arange(len(leaves)))
    if has_same_leaves and np.array_equal(old.children, new.children):
        rows[:] = old_rows
        return
    # To first order, a decision adds half its logit to one side and takes half from the other.
    vectors = np.zeros((len(old.parents), rows.shape[1]), rows.dtype)
    for merge in reversed(range(len(old.children))):
        halves = np.outer([-0.5, 0.5], old_rows[merge])
        vectors[old.children[merge]] = vectors[old.n_leaves + merge] + halves
    means = np.zeros((len(new.parents), rows.shape[1]), rows.dtype)
    means[leaves] = vectors[: old.n_leaves]
    for merge, (left, right) in enumerate(new.children):
        rows[merge] = means[right] - means[left]
        means[new.n_leaves + merge] = (means[left] + means[right]) / 2
