"""Files: atomic saves, URLs, memory mapping and the .ftx container."""
