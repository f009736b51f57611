"""Why a text gets its label."""

from fasttext_explorer.views.explain.view import ExplainView

__all__ = ["ExplainView"]
