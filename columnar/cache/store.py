"""Holds column buffers within the memory budget. The least recently used go to disk, or are dropped."""

from __future__ import annotations

import enum
import itertools
import os
import tempfile
import threading
import weakref

from columnar.memory import MemoryBudget

_FILE_BYTES = 64 << 20


class StorageLevel(enum.Enum):
    """Where cached data may be. Buffers are always serialized, and never replicated."""

    MEMORY_ONLY = "memory"
    MEMORY_AND_DISK = "memory and disk"
    DISK_ONLY = "disk"

    MEMORY_ONLY_2 = MEMORY_ONLY_SER = MEMORY_ONLY_SER_2 = MEMORY_ONLY
    MEMORY_AND_DISK_2 = MEMORY_AND_DISK_SER = MEMORY_AND_DISK_SER_2 = MEMORY_AND_DISK
    MEMORY_AND_DISK_DESER = OFF_HEAP = MEMORY_AND_DISK_2
    DISK_ONLY_2 = DISK_ONLY_3 = DISK_ONLY


class _SpillFile:
    """A file without a name, so that it is gone with its last block or with the process."""

    def __init__(self) -> None:
        self._descriptor, path = tempfile.mkstemp(prefix="firesteel-cache-")
        os.unlink(path)
        weakref.finalize(self, os.close, self._descriptor)
        self.size = 0

    def append(self, buffer: bytes) -> int:
        start = self.size
        if os.pwrite(self._descriptor, buffer, start) < len(buffer):
            raise OSError("the disk is full")
        self.size += len(buffer)
        return start

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, start)


class Block:
    """One buffer: in memory, on disk, or absent. Its memory is released with the last reference to it."""

    def __init__(self, budget: MemoryBudget, size: int, level: StorageLevel, expendable: bool) -> None:
        self.size = size
        self.level = level
        self.expendable = expendable
        """Nobody asked for it: it goes first, and never pushes another out."""
        self.buffer: bytes | None = None
        self.on_disk: tuple[_SpillFile, int] | None = None
        self.last_used = 0
        self._budget = budget

    @property
    def place(self) -> str:
        return "memory" if self.buffer is not None else "disk" if self.on_disk else "evicted"

    def __del__(self) -> None:
        if self.buffer is not None:
            self._budget.release(self.size)


class BlockStore:
    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self._resident: weakref.WeakSet[Block] = weakref.WeakSet()
        self._file: weakref.ref[_SpillFile] | None = None
        self._clock = itertools.count(1)
        self._lock = threading.RLock()
        budget.evict = self.evict

    @property
    def limit(self) -> int:
        return self._budget.limit

    @property
    def has_room(self) -> bool:
        """Whether an expendable block is likely to stay for a while."""
        return self._budget.used < self._budget.limit * 0.75

    def put(self, buffer: bytes, level: StorageLevel, expendable: bool = False) -> Block:
        block = Block(self._budget, len(buffer), level, expendable)
        if not self.admit(block, buffer, evicting=not expendable):
            self._spill(block, buffer)
        return block

    def get(self, block: Block) -> bytes | None:
        block.last_used = next(self._clock)
        buffer = block.buffer
        if buffer is None and block.on_disk is not None:
            file, start = block.on_disk
            buffer = file.read(start, block.size)
            self.admit(block, buffer)
        return buffer

    def admit(self, block: Block, buffer: bytes, evicting: bool = False) -> bool:
        """Keep the block's bytes in memory, if its level allows that and there is room."""
        with self._lock:
            if block.buffer is None:
                if block.level is StorageLevel.DISK_ONLY or not self._budget.try_reserve(
                    block.size, evicting
                ):
                    return False
                block.buffer, block.last_used = buffer, next(self._clock)
                self._resident.add(block)
            return True

    def evict(self, size: int) -> None:
        """Free at least `size` bytes if it can; some more, so that the next request need not sort again."""
        size += self._budget.limit // 64
        with self._lock:
            for block in sorted(self._resident, key=lambda block: (not block.expendable, block.last_used)):
                if size <= 0:
                    break
                assert block.buffer is not None
                self._spill(block, block.buffer)
                block.buffer = None
                self._resident.discard(block)
                self._budget.release(block.size)
                size -= block.size

    def _spill(self, block: Block, buffer: bytes) -> None:
        if block.level is StorageLevel.MEMORY_ONLY or block.on_disk is not None:
            return
        with self._lock:
            file = None if self._file is None else self._file()
            try:
                if file is None or file.size > _FILE_BYTES:
                    file = _SpillFile()
                    self._file = weakref.ref(file)
                block.on_disk = (file, file.append(buffer))
            except OSError:
                return  # with a full disk the block is absent, and is recomputed like any other
