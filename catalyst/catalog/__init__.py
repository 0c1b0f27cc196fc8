"""Names and what they stand for: databases, tables, views and functions."""
