"""Distilling a sentence encoder into a stock classifier, given its vectors."""
