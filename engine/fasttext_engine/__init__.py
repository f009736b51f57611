"""A numba engine that opens, trains, explains and writes fastText's models."""
