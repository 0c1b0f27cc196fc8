"""Physical operators, and the scheduler that runs them on all cores."""
