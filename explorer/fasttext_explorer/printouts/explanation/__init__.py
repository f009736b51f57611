"""An explanation as Rich text."""
