"""Training classifiers and word vectors. Start at `trainer`."""
