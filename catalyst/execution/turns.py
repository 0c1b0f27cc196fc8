"""Keeps about as many threads at work on morsels as there are cores, however many statements run.

More would only fight over the GIL: sixteen clients got half the throughput of one. So statements queue for a turn
before each morsel, and pool threads help only while a core is free.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

_STALL_SECONDS = 0.02
"""If no turn ends for this long, their holders may be waiting for a file or a lock, so the next one goes ahead."""


class Turns:
    def __init__(self) -> None:
        self._statements = self._helpers = self._ended = 0
        self._waiting: deque[threading.Lock] = deque()
        self._own = threading.local()
        self._lock = threading.Lock()

    def is_free(self, cores: int) -> bool:
        return self._statements + self._helpers < cores

    @contextmanager
    def helping(self) -> Iterator[None]:
        """A pool thread's work. It never waits, and no statement waits for it."""
        with self._lock:
            self._helpers += 1
        self._own.has_turn = True
        try:
            yield
        finally:
            self._own.has_turn = False
            with self._lock:
                self._helpers -= 1

    @contextmanager
    def taken(self, cores: int) -> Iterator[None]:
        if getattr(self._own, "has_turn", False):  # a morsel that reads another stream
            yield
            return
        self._wait(cores)
        self._own.has_turn = True
        try:
            yield
        finally:
            self._own.has_turn = False
            with self._lock:
                self._ended += 1
                if self._waiting and self._statements <= cores:
                    self._waiting.popleft().release()
                else:
                    self._statements -= 1

    def _wait(self, cores: int) -> None:
        with self._lock:
            if self._statements < cores:
                self._statements += 1
                return
            ticket, ended = threading.Lock(), self._ended
            ticket.acquire()
            self._waiting.append(ticket)
        while not ticket.acquire(timeout=_STALL_SECONDS):
            with self._lock:
                if self._ended == ended and ticket in self._waiting:
                    self._waiting.remove(ticket)
                    self._statements += 1
                    return
                ended = self._ended
