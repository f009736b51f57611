"""Results as Rich renderables, shared by the terminal, HTML pages and the app."""
