"""Questions asked of a trained classifier."""
