"""Hugging Face models as scorers for the beam search, and as sentence encoders for a teacher."""
