"""The autodiff graph of a seq2seq model."""

from fasttext_explorer.views.graph.view import GraphView

__all__ = ["GraphView"]
