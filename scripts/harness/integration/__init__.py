"""Checks against a real Hive Metastore and a real Spark. `scripts/check-metastore` runs them."""

from collections.abc import Callable

from scripts.harness.integration.stage import Stage

Check = Callable[[Stage], None]

CHECKS: list[Check] = []
"""In the order in which they run. Each has a new database of its own as the current one."""


def check(function: Check) -> Check:
    CHECKS.append(function)
    return function
