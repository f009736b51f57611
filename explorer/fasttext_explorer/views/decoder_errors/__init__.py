"""The Errors tab, while the current model is one that writes text."""
