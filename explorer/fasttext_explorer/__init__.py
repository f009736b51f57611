"""The terminal app and the command line."""

PROGRAM = "fasttext-explore"
