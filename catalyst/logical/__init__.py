"""Logical plans: what a statement asks for, as plain data."""
