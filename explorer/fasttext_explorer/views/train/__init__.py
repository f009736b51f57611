"""Watching runs learn, and comparing them."""

from fasttext_explorer.views.train.view import TrainView

__all__ = ["TrainView"]
