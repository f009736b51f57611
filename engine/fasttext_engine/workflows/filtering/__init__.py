"""Keeping a corpus's documents by a classifier's scores, and sampling them for a preview."""
