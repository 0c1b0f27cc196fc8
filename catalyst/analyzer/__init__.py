"""Unresolved plans to resolved and checked ones, in one bottom-up pass."""
