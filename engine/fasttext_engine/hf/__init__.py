"""Hugging Face models as scorers for the beam search."""
