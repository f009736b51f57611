"""Labelling data row by row, with a model that chooses the rows. Read `session.py` first."""
