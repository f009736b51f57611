"""Where a classifier goes wrong."""

from fasttext_explorer.views.errors.view import ErrorsView

__all__ = ["ErrorsView"]
