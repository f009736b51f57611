"""An attention encoder-decoder."""
