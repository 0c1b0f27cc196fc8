"""The operators that give a truth value: comparisons, membership, logic and tests for NULL."""
