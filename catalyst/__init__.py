"""Spark SQL as a library: parse, analyze, substitute cached plans, optimize, plan and execute."""
