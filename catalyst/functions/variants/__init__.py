"""Functions of VARIANT values."""
