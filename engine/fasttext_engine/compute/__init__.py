"""Compilation, vector instructions, random numbers and threads."""
