"""Whole jobs built from the engine's parts."""
