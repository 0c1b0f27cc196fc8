"""Mathematical functions: of real numbers, rounding, other bases, and random values."""
