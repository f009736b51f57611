"""Saving safely, and the .ftx container."""
