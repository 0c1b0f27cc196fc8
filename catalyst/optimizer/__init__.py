"""Rules that make a logical plan cheaper without changing its answer."""
