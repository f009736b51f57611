"""The app's tabs, one to a file."""
