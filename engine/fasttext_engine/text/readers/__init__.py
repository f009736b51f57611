"""Reading tables, pairs and lists."""
