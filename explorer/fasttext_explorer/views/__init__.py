"""The app's tabs, each a package or a file, and what they share."""
