"""Keeps the columns that queries read from files again and again, in memory that nothing else wants.

Columns are kept by split, whose key covers the file's version, so a changed file is simply not found here.
"""

from __future__ import annotations

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from catalyst.sources.base import Snapshot, Source, Split
from columnar import Batch
from columnar.batch import BATCH_ROWS, Deferred
from columnar.cache.batch import CachedColumn, CacheOptions
from columnar.cache.encoding import ColumnFormat
from columnar.cache.store import BlockStore, StorageLevel

_OPTIONS = CacheOptions(StorageLevel.MEMORY_ONLY, compress=True, batch_rows=BATCH_ROWS, expendable=True)
_SCANS_BEFORE_CACHING = 2
_MOST_SOURCES = 1000


@dataclass
class SourceColumns:
    version: Hashable = None
    scans: Counter[int] = field(default_factory=Counter)
    """How often each column was asked for."""
    hits: int = 0
    cached: dict[tuple[Hashable, int], list[CachedColumn]] = field(default_factory=dict)
    """The batches of a column, by split key and position."""


class AutomaticCache:
    def __init__(self, store: BlockStore) -> None:
        self._store = store
        self._sources: OrderedDict[Hashable, SourceColumns] = OrderedDict()
        self._lock = threading.Lock()

    def reader(
        self, source: Source, snapshot: Snapshot, positions: Sequence[int]
    ) -> Callable[[Split], Iterator[Batch]]:
        """Counts one scan, and gives what reads its splits as `Split.read` would."""
        if not source.worth_keeping:
            return lambda split: split.read(positions)
        with self._lock:
            state = self._sources.setdefault(source, SourceColumns())
            self._sources.move_to_end(source)
            if len(self._sources) > _MOST_SOURCES:
                self._sources.popitem(last=False)
            if state.version != snapshot.version:
                state.version = snapshot.version
                state.cached = {
                    key: columns for key, columns in state.cached.copy().items() if snapshot.holds(key[0])
                }
            state.scans.update(positions)
            state.hits += bool(state.cached)
        return partial(self._read, state, positions)

    def sources(self) -> list[tuple[Source, SourceColumns]]:
        with self._lock:
            return [
                (s, state) for s, state in self._sources.items() if isinstance(s, Source) and state.cached
            ]

    def forget(self, source: Hashable) -> None:
        with self._lock:
            for known in [s for s in self._sources if isinstance(s, Source) and s.whole == source]:
                del self._sources[known]

    def clear(self) -> None:
        with self._lock:
            self._sources.clear()

    def _read(self, state: SourceColumns, positions: Sequence[int], split: Split) -> Iterator[Batch]:
        held = {p: buffers for p in positions if (buffers := _buffers(state.cached.get((split.key, p), ())))}
        missing = [position for position in positions if position not in held]
        if missing or not held:
            batches = self._read_and_keep(state, missing, split)
        else:
            batches = (Batch({}, format.length) for format, _ in held[positions[0]])
        for number, batch in enumerate(batches):
            yield batch.with_columns(
                {p: Deferred(partial(ColumnFormat.decode, *held[p][number])) for p in held}
            )

    def _read_and_keep(self, state: SourceColumns, positions: Sequence[int], split: Split) -> Iterator[Batch]:
        wanted = [p for p in positions if state.scans[p] >= _SCANS_BEFORE_CACHING and self._store.has_room]
        built: dict[int, list[CachedColumn]] = {position: [] for position in wanted}
        for batch in filter(None, split.read(positions)):
            for position, columns in built.items():
                columns.append(CachedColumn(batch[position], self._store, _OPTIONS))
            yield batch
        state.cached.update({(split.key, position): columns for position, columns in built.items()})


def _buffers(columns: Sequence[CachedColumn]) -> list[tuple[ColumnFormat, bytes]] | None:
    """All of a column's buffers in one split, unless some have been evicted."""
    found = [(column.format, buffer) for column in columns if (buffer := column.buffer()) is not None]
    return found if len(found) == len(columns) else None
