"""Which plans are cached, and their substitution into queries."""
