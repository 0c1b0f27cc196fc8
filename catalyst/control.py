"""The handle through which another thread follows a running statement and stops it."""

from __future__ import annotations

from catalyst.errors import Cancelled


class QueryControl:
    def __init__(self) -> None:
        self.cancelled = False
        self.tasks_done = 0
        self.tasks_known = 0
        """Grows as each pipeline starts."""
        self.warnings: list[str] = []

    def cancel(self) -> None:
        self.cancelled = True

    def check(self) -> None:
        """Called between batches, by everything that may run for long."""
        if self.cancelled:
            raise Cancelled
