"""Numbers written and read by a pattern: `to_char`, `to_number` and `format_number`."""
