"""Beam search over any scorer."""
