"""The frame around the views: bars, dialogs, themes and background work."""
