"""Watching, pausing and cancelling long work."""
