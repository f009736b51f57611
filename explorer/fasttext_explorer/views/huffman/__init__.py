"""The tree of labels, and paths through it."""
