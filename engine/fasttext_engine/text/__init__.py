"""From bytes to tokens, dictionaries and hashed n-grams."""
