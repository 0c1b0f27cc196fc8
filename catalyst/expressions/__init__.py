"""Typed expressions and their evaluation over batches."""
