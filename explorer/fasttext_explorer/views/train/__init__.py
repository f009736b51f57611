"""Watching runs learn, and comparing them."""
