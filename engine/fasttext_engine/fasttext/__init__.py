"""fastText's model: features, pooling, heads, training and files."""
