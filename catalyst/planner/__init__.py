"""Logical plans to physical ones."""
