"""The app in a window of its own: a loopback server, the app behind it, and a browser."""
