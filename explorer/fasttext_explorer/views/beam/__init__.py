"""Stepping through a beam search."""

from fasttext_explorer.views.beam.view import BeamView

__all__ = ["BeamView"]
