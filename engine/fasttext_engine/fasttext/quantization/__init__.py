"""Product quantization: storing a matrix as one byte for each slice of a row."""
