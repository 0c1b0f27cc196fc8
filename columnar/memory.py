"""The one memory budget that the cache and all running queries share."""

from __future__ import annotations

import contextlib
import ctypes
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

_DEFAULT_SHARE = 0.6
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ALWAYS_FITS = 4 << 20
_RETRY_SECONDS = 0.005
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class OverBudget(MemoryError):
    def __init__(self, wanted: int, limit: int) -> None:
        super().__init__(f"{wanted:,} more bytes do not fit in the memory limit of {limit:,} bytes")


def default_limit() -> int:
    """A share of the machine's memory, or of the container's if that is less."""
    available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # no container, or "max"
            available = min(available, int(Path(path).read_text()))
    return int(available * _DEFAULT_SHARE)


class MemoryBudget:
    """Counts the bytes that are held for longer than a batch.

    Before it refuses, it evicts cached data, and then has queries write what they hold to disk.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.evict: Callable[[int], object] = lambda size: None
        """Asked to release at least so many bytes."""
        self.spill: Callable[[int], object] = lambda size: None
        """Asked the same, if evicting was not enough."""
        self._workers = 0
        self._lock = threading.RLock()  # a finalizer may release memory at any moment

    def try_reserve(self, size: int, evicting: bool = True) -> bool:
        if self._take(size):
            return True
        for reclaim in (self.evict, self.spill) if evicting and size <= self.limit else ():
            reclaim(self.used + size - self.limit)
            if self._take(size):
                return True
        return False

    def overdraw(self, size: int) -> None:
        """Count bytes that a query cannot go on without, even past the limit. Others then make room."""
        with self._lock:
            self.used += size

    def release(self, size: int) -> None:
        self.overdraw(-size)

    @contextlib.contextmanager
    def working(self, size: int, check: Callable[[], None]) -> Iterator[None]:
        """Hold the temporary arrays of one computation, which must not yield or ask for more of this kind.

        Such memory soon comes back, so a query waits for its turn rather than fail. `check` may end the wait.
        """
        if size > self.limit:
            raise OverBudget(size, self.limit)
        while not self.try_reserve(size):
            if not self._workers:
                self.overdraw(size)
                break
            check()
            time.sleep(_RETRY_SECONDS)
        with self._lock:
            self._workers += 1
        try:
            yield
        finally:
            with self._lock:
                self._workers -= 1
                self.used -= size

    def _take(self, size: int) -> bool:
        with self._lock:
            fits = self.used + size <= self.limit
            if fits:
                self.used += size
            return fits


open_budgets: list[MemoryBudget] = []
"""A server has one. Where a process has several, `require` asks the newest."""


def require(size: float) -> None:
    """Call before making one array of `size` bytes: it makes room, or raises `OverBudget`.

    One array may take half of the limit, since whatever reads it is likely to make a copy.
    """
    if size < _ALWAYS_FITS:
        return
    budget = open_budgets[-1] if open_budgets else MemoryBudget(default_limit())
    if size > budget.limit // 2:
        raise OverBudget(int(size), budget.limit)
    if budget.try_reserve(int(size)):
        budget.release(int(size))


class Reservation:
    """The part of a budget that one query holds."""

    def __init__(self, budget: MemoryBudget) -> None:
        self.budget = budget
        self.size = 0
        self._lock = threading.Lock()

    def try_grow(self, size: int) -> bool:
        if not self.budget.try_reserve(size):
            return False
        with self._lock:
            self.size += size
        return True

    def grow(self, size: int) -> None:
        if not self.try_grow(size):
            raise OverBudget(size, self.budget.limit)

    def shrink(self, size: int) -> None:
        with self._lock:
            size = min(size, self.size)
            self.size -= size
        self.budget.release(size)

    def close(self) -> None:
        self.shrink(self.size)


def _call_glibc(name: str, *args: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*args)


def keep_freed_memory() -> None:
    """Stop glibc from unmapping each batch-sized array: faulting it in again costs more than most kernels."""
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 32 << 20)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 128 << 20)


def return_freed_memory() -> None:
    """Hand free pages back to the system, after work that needed much more memory than it keeps."""
    pa.default_memory_pool().release_unused()
    _call_glibc("malloc_trim", 0)
