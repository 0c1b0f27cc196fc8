"""A cached plan's rows as of one version of its sources. A generation never changes, so it is never stale."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, Protocol

import numpy as np

from catalyst.control import QueryControl
from catalyst.logical.plan import LogicalPlan
from catalyst.sources.base import Snapshots, Split
from columnar import Batch, Vector
from columnar.batch import Deferred
from columnar.cache.batch import CachedBatch, CachedColumn, CacheOptions, sample_of
from columnar.cache.statistics import ColumnRanges
from columnar.cache.store import BlockStore
from columnar.kernels.sketch import distinct_count
from columnar.layout import Array
from columnar.lazy import lazy
from columnar.types import DataType

_SAMPLE_ROWS = 2048
_LEAST_SAMPLE_ROWS = 48


class Builder(Protocol):
    """The statement on whose threads and snapshots a generation is built."""

    @property
    def snapshots(self) -> Snapshots: ...

    @property
    def control(self) -> QueryControl: ...

    def rows_of(self, plan: LogicalPlan) -> Iterator[Batch]:
        """Keyed by position. Other cached plans serve parts of `plan`, but never the whole."""

    def cache_on_workers(
        self,
        plan: LogicalPlan,
        versions: tuple[Hashable, ...],
        previous: Generation | None,
        options: CacheOptions,
        /,
    ) -> Generation | None:
        """None unless there is a cluster, and the plan's rows are there."""

    def parallel(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]: ...


Reread = Callable[[int], Vector]
"""Reads one column of a batch from its file again."""


@dataclass(frozen=True, eq=False)
class Generation:
    versions: tuple[Hashable, ...]
    types: Sequence[DataType]
    batches: Sequence[CachedBatch]
    rereads: Sequence[Reread] | None = None
    """For each batch, if they are a file's. A join's batches cannot be made again one by one."""
    by_split: Mapping[Hashable, Sequence[CachedBatch]] = field(default_factory=dict)
    _ranges: dict[int, ColumnRanges] = field(default_factory=dict)

    @lazy
    def rows(self) -> int:
        return sum(batch.rows for batch in self.batches)

    @lazy
    def size(self) -> int:
        return sum(batch.size for batch in self.batches)

    def columns(self) -> Iterator[CachedColumn]:
        return (column for batch in self.batches for column in batch.columns)

    def bytes_by_worker(self) -> Mapping[str, int]:
        """How much of it each worker of a cluster holds."""
        return {}

    def ranges(self, position: int) -> ColumnRanges:
        if position not in self._ranges:
            statistics = [batch.columns[position].statistics for batch in self.batches]
            rows = [batch.rows for batch in self.batches]
            self._ranges[position] = ColumnRanges.of(self.types[position], statistics, rows)
        return self._ranges[position]

    def distinct(self, position: int) -> int | None:
        sketches = [
            sketch for batch in self.batches if (sketch := batch.columns[position].sketch) is not None
        ]
        return distinct_count(sketches) if sketches else None

    @lazy
    def sample(self) -> tuple[Batch, Array] | None:
        """Some rows, and the share of all rows that each stands for."""
        batches = self.batches[:: len(self.batches) // 256 + 1]
        if not batches:
            return None
        weights = np.concatenate(
            [np.full(len(batch.sample), batch.rows / len(batch.sample)) for batch in batches]
        )
        return Batch.concat([batch.sample for batch in batches]), weights / weights.sum()

    def pin(self, positions: Sequence[int]) -> Pinned | None:
        """Make sure that these columns can be read to the end, or give None if some are lost."""
        held: dict[CachedColumn, bytes] = {}
        if self.rereads is None:
            for column in (batch.columns[position] for batch in self.batches for position in positions):
                if (buffer := column.block.buffer) is not None:
                    held[column] = buffer
                elif column.block.on_disk is None:
                    return None
        return Pinned(self, positions, held)


@dataclass(frozen=True)
class Pinned:
    """Some columns of a generation, as one scan reads them."""

    generation: Generation
    positions: Sequence[int]
    held: Mapping[CachedColumn, bytes]

    def read(self, number: int, keys: Sequence[int]) -> Batch:
        columns = {key: Deferred(partial(self._load, number, at)) for key, at in zip(keys, self.positions)}
        return Batch(columns, self.generation.batches[number].rows)

    def _load(self, number: int, position: int) -> Vector:
        column, rereads = self.generation.batches[number].columns[position], self.generation.rereads
        if rereads is None:
            return column.load(lambda: column.format.decode(self.held[column]))
        return column.load(lambda: rereads[number](position))


def from_splits(
    splits: Sequence[Split],
    positions: Sequence[int],
    previous: Generation | None,
    store: BlockStore,
    options: CacheOptions,
    builder: Builder,
) -> tuple[list[CachedBatch], list[Reread], dict[Hashable, Sequence[CachedBatch]]]:
    """Cache the splits that `previous` lacks, and share the others with it."""
    known = {} if previous is None else previous.by_split
    sample_rows = max(_SAMPLE_ROWS // max(len(splits), 1), _LEAST_SAMPLE_ROWS)

    def pieces(split: Split, columns: Sequence[int]) -> Iterator[Batch]:
        return (piece for batch in split.read(columns) for piece in batch.split(options.batch_rows))

    def cache(split: Split) -> list[CachedBatch]:
        batches = []
        for batch in pieces(split, positions):
            builder.control.check()
            batch = batch.rekeyed(positions, range(len(positions)))
            columns = [CachedColumn(vector, store, options) for vector in batch.vectors()]
            batches.append(CachedBatch(columns, batch.length, sample_of(batch, sample_rows)))
        return batches

    def reread(split: Split, number: int, place: int) -> Vector:
        return next(islice(pieces(split, [positions[place]]), number, None))[positions[place]]

    new = [split for split in splits if split.key not in known]
    built = dict(zip((split.key for split in new), builder.parallel(cache, new), strict=True))
    by_split = {split.key: built[split.key] if split.key in built else known[split.key] for split in splits}
    batches = [batch for split in splits for batch in by_split[split.key]]
    rereads: list[Reread] = [
        partial(reread, s, number) for s in splits for number in range(len(by_split[s.key]))
    ]
    return batches, rereads, by_split


def from_plan(
    plan: LogicalPlan, store: BlockStore, options: CacheOptions, builder: Builder
) -> list[CachedBatch]:
    batches: list[CachedBatch] = []
    for batch in evenly_cut(builder.rows_of(plan), options.batch_rows):
        columns = builder.parallel(lambda vector: CachedColumn(vector, store, options), batch.vectors())
        sample = sample_of(batch, _LEAST_SAMPLE_ROWS if batches else _SAMPLE_ROWS)
        batches.append(CachedBatch(list(columns), batch.length, sample))
    return batches


def evenly_cut(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    pending: list[Batch] = []
    length = 0
    for batch in batches:
        pending.append(batch)
        length += batch.length
        if length >= rows:
            pending = list(Batch.concat(pending).split(rows))
            length %= rows
            yield from pending[:-1] if length else pending
            pending = pending[-1:] if length else []
    if pending:
        yield Batch.concat(pending)
