"""A batch at rest: for each column one buffer, and statistics that stay in memory wherever the buffer is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from columnar import layout
from columnar.batch import Batch
from columnar.cache import encoding
from columnar.cache.encoding import ColumnFormat
from columnar.cache.statistics import ColumnStatistics
from columnar.cache.store import Block, BlockStore, StorageLevel
from columnar.kernels import reduce
from columnar.kernels.packing import find_extreme_strings
from columnar.kernels.sketch import sketch_of
from columnar.layout import Array
from columnar.types import BinaryType, StringType
from columnar.vector import Dictionary, Vector

_LONGEST_BOUND = 128


@dataclass(frozen=True)
class CacheOptions:
    level: StorageLevel
    compress: bool
    batch_rows: int
    expendable: bool = False
    may_grow: bool = False
    """Whether the batches of a large table may have more than `batch_rows`."""


class CachedColumn:
    def __init__(self, vector: Vector, store: BlockStore, options: CacheOptions) -> None:
        vector = encoding.simplified(vector)
        self._store = store
        self._compress = options.compress
        self.format: ColumnFormat
        self.format, buffer = encoding.encode(vector, options.compress)
        self.block: Block = store.put(buffer, options.level, options.expendable)
        self.raw_size = encoding.raw_size(vector)
        self.statistics = _statistics(vector)
        self.sketch: Array | None = sketch_of(vector) if _is_scalar(vector) else None

    @property
    def size(self) -> int:
        return self.block.size + self.format.encoding.nbytes

    @property
    def place(self) -> str:
        return self.block.place

    def buffer(self) -> bytes | None:
        return self._store.get(self.block)

    def load(self, recompute: Callable[[], Vector]) -> Vector:
        """The values. If the buffer was dropped, `recompute` must give the very same ones."""
        if (buffer := self.buffer()) is not None:
            return self.format.decode(buffer)
        vector = encoding.simplified(recompute())
        format, buffer = encoding.encode(vector, self._compress)
        if len(buffer) == self.block.size and format.encoded_size == self.format.encoded_size:
            self._store.admit(self.block, buffer)
        return vector

    def take(self, rows: Array) -> Vector | None:
        """Some of the values, if they can be had without decoding them all."""
        parts = self.format.encoding
        if not isinstance(parts, encoding.Parts) or (buffer := self.buffer()) is None:
            return None
        return parts.take(memoryview(buffer), rows)


class CachedBatch:
    """`sample` is a few rows chosen at random, on which the planner tries out filters."""

    def __init__(self, columns: list[CachedColumn], rows: int, sample: Batch) -> None:
        self.columns = columns
        self.rows = rows
        self.sample = sample

    @property
    def size(self) -> int:
        return sum(column.size for column in self.columns)


def sample_of(batch: Batch, rows: int) -> Batch:
    chosen = np.sort(np.random.default_rng(0).choice(batch.length, min(rows, batch.length), replace=False))
    return Batch({key: batch[key].take(chosen).flat() for key in batch.columns}, len(chosen))


def _is_scalar(vector: Vector) -> bool:
    return vector.type.dtype is not None or isinstance(vector.type, StringType | BinaryType)


def _statistics(vector: Vector) -> ColumnStatistics:
    nulls = vector.null_count
    if nulls == len(vector) or not _is_scalar(vector):
        return ColumnStatistics(null_count=nulls)
    if vector.is_integer:
        return ColumnStatistics(*vector.bounds, nulls, exact=True)
    lower, upper = _extremes(vector)
    if isinstance(lower, str | bytes) and max(len(lower), len(upper)) > _LONGEST_BOUND:
        return ColumnStatistics(lower[:_LONGEST_BOUND], None if len(upper) > _LONGEST_BOUND else upper, nulls)
    return ColumnStatistics(lower, upper, nulls, exact=True)


def _extremes(vector: Vector) -> list[Any]:
    """In SQL's order, so that NaN is the greatest; but strings by their bytes."""
    if isinstance(vector, Dictionary):  # which is sorted
        return vector.dictionary.take(np.array([0, len(vector.dictionary) - 1])).to_list()
    if vector.valid is not None:
        vector = vector.take(vector.valid.nonzero()[0])
    if vector.type.dtype is None:
        rows = np.zeros(2, np.int64)
        find_extreme_strings(*layout.bytes_of(vector.arrow), rows)
        return vector.take(rows).to_list()
    one_group = np.zeros(len(vector), np.int64)
    found = [reduce.extreme_rows(one_group, 1, vector, greatest) for greatest in (False, True)]
    return vector.take(np.concatenate(found)).to_list()
