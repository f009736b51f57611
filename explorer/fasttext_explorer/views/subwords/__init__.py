"""A word's n-grams, their buckets, and the words near it."""

from fasttext_explorer.views.subwords.view import SubwordsView

__all__ = ["SubwordsView"]
