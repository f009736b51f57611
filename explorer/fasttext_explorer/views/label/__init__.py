"""Labelling rows, in the order in which they help the model most."""
