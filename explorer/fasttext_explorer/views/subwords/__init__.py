"""A word's n-grams, their buckets, and the words near it."""
