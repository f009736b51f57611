"""The tree of labels, and paths through it."""

from fasttext_explorer.views.huffman.view import HuffmanView

__all__ = ["HuffmanView"]
