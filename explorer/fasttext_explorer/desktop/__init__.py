"""The app in a window of its own: a loopback server, the app behind it, and a browser."""

ARGUMENTS = "FASTTEXT_EXPLORE_ARGUMENTS"  # the variable that gives the app its command line
