"""Immutable trees, and the rules that rewrite them."""
