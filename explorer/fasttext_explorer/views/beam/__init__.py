"""Stepping through a beam search."""
