"""The terminal app and the command line."""

PROGRAM = "fasttext-explore"
UNSAVED_FOLDER = f"{PROGRAM}-unsaved"  # in the home folder
