"""Where a classifier goes wrong."""
