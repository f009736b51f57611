"""A beam search as Rich text."""
