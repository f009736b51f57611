"""The autodiff graph of a seq2seq model."""
