"""Loops over columns: compiled with numba where numpy and Arrow have nothing as fast."""
