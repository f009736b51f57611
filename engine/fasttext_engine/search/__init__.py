"""Beam search over any scorer, with a trace to step through and a diagnosis of what went wrong."""
