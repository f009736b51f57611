"""The app's tabs, each a package, and what they share."""
