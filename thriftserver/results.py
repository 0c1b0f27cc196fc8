"""The buffer between a query's batches and a client's pages."""

from __future__ import annotations

import bisect
import os
import pickle
import tempfile
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, NamedTuple

from columnar.memory import MemoryBudget, Reservation
from thriftserver.errors import CannotRewind
from thriftserver.options import Limits
from thriftserver.wire.rowsets import Chunk, Piece

_KEPT_IN_MEMORY = 1 << 18  # a result this small never touches the disk
_ENTRY_OVERHEAD = 1 << 10


class Page(NamedTuple):
    offset: int
    pieces: list[Piece]


@dataclass
class _Entry:
    chunk: Chunk | None  # None once it is only in the spool
    spooled_at: int | None = None
    passed: bool = False
    reserved: int = 0


class ResultBuffer:
    """Pulls chunks only as pages need them, and moves each to a disk spool once the client is past it.

    The spool is there for rewinding, which few clients do. So when it reaches its limit, or the disk is
    full, it is given up and reading forward goes on. One thread at a time may use a buffer.
    """

    def __init__(self, source: Generator[Chunk, None, None], limits: Limits, budget: MemoryBudget) -> None:
        self._source = source
        self._memory = Reservation(budget)
        self._limits = limits
        self._entries: list[_Entry] = []
        self._starts: list[int] = []  # the first row of each entry
        self._spool: IO[bytes] | None = None
        self._passed_bytes = 0
        self._can_rewind = True
        self.produced = 0  # rows taken from the source
        self.exhausted = False
        self.page_start = 0
        self.position = 0  # the row after the last page

    @property
    def at_end(self) -> bool:
        return self.exhausted and self.position == self.produced

    def prefetch(self, rows: int) -> None:
        """Pull until there are more than `rows` rows, or a page's worth of bytes, or memory is short."""
        size = 0
        while self.produced <= rows and size < self._limits.page_bytes and (chunk := self._pull()):
            size += chunk.nbytes
            if self._memory.size < size:
                return

    def page(self, start: int, max_rows: int, max_bytes: int) -> Page:
        """Rows from `start`, which is at most `produced`. Only at the end is a page empty."""
        if self._starts and start < self._starts[0]:
            raise CannotRewind(limit=self._limits.rewind_bytes)
        pieces: list[Piece] = []
        row, end, room = start, start + max_rows, min(max_bytes, self._limits.page_bytes)
        while row < end and (row < self.produced or self._pull()):
            index = bisect.bisect_right(self._starts, row) - 1
            chunk, first = self._load(self._entries[index]), row - self._starts[index]
            row_bytes = chunk.nbytes // chunk.rows + 1
            count = min(end - row, chunk.rows - first, max(room // row_bytes, 0 if pieces else 1))
            if count == 0:
                break
            pieces.append(Piece(chunk, first, first + count))
            row += count
            room -= count * row_bytes
            if first + count == chunk.rows:
                self._pass(index, chunk)
        self.page_start, self.position = start, row
        return Page(start, pieces)

    def close(self) -> None:
        self._entries, self._starts = [], []
        self._memory.close()
        self._close_spool()
        self._source.close()

    def _pull(self) -> Chunk | None:
        chunk = next(self._source, None)
        if chunk is None:
            self.exhausted = True
            return None
        # One chunk is needed to go on at all, so it is kept even if the budget has no room for it.
        self._entries.append(
            _Entry(chunk, reserved=chunk.nbytes if self._memory.try_grow(chunk.nbytes) else 0)
        )
        self._starts.append(self.produced)
        self.produced += chunk.rows
        return chunk

    def _load(self, entry: _Entry) -> Chunk:
        if entry.chunk is not None:
            return entry.chunk
        assert self._spool is not None and entry.spooled_at is not None
        self._spool.seek(entry.spooled_at)
        return pickle.load(self._spool)  # the file has no name, so only this process wrote it

    def _pass(self, index: int, chunk: Chunk) -> None:
        entry = self._entries[index]
        if entry.passed:
            return
        entry.passed = True
        self._passed_bytes += chunk.nbytes + _ENTRY_OVERHEAD
        if self._passed_bytes <= min(_KEPT_IN_MEMORY, self._limits.rewind_bytes):
            return
        self._memory.shrink(entry.reserved)
        if self._can_rewind and self._passed_bytes <= self._limits.rewind_bytes:
            with suppress(OSError):
                entry.spooled_at, entry.chunk = self._write(chunk), None
                return
        self._can_rewind = False
        self._close_spool()
        # An entry with no rows stays behind, to mark where the rows still at hand begin.
        self._entries[: index + 1] = [_Entry(None)]
        self._starts[: index + 1] = [self._starts[index] + chunk.rows]

    def _write(self, chunk: Chunk) -> int:
        if self._spool is None:
            self._spool = tempfile.TemporaryFile(prefix="firesteel-result-")  # noqa: SIM115
        offset = self._spool.seek(0, os.SEEK_END)
        pickle.dump(chunk, self._spool, protocol=5)
        self._spool.flush()
        return offset

    def _close_spool(self) -> None:
        if self._spool is not None:
            with suppress(OSError):  # closing flushes, which fails again on a full disk
                self._spool.close()
            self._spool = None
