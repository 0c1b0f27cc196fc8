"""Some files of a managed or lake table's snapshot as a source whose last column numbers the rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from catalyst.catalog.definitions import Table
from catalyst.catalog.tables import TableSnapshot
from catalyst.sources.base import Snapshot, Source, Split
from catalyst.sources.lake.scan import LakeSnapshot
from columnar import Batch, Vector
from columnar.cache.statistics import ColumnStatistics
from columnar.layout import Array
from columnar.lazy import lazy
from columnar.types import BIGINT, StructField, StructType

_ROW_BITS = 32


def file_numbers(row_numbers: Array) -> Array:
    """The position of each row's file among those given."""
    return row_numbers >> _ROW_BITS


class NumberedRows(Source, Snapshot):
    """It serves one statement, and is equal only to itself."""

    worth_keeping = False

    def __init__(self, table: Table, snapshot: TableSnapshot | LakeSnapshot, files: Sequence[Any]) -> None:
        self.schema = StructType((*table.plain_schema.fields, StructField("row number", BIGINT)))
        self.version = snapshot.version
        self._table, self._snapshot, self._files = table, snapshot, files

    def snapshot(self) -> Snapshot:
        return self

    def describe(self) -> str:
        return f"{self._table.provider} {self._table.database}.{self._table.name}"

    @property
    def splits(self) -> Sequence[Split]:
        return self._splits

    @lazy
    def _splits(self) -> list[Split]:
        splits: list[Split] = []
        for number, file in enumerate(self._files):
            first = number << _ROW_BITS
            for split in self._snapshot.splits_of(file):
                splits.append(_NumberedSplit(split, len(self.schema.fields) - 1, first))
                first += split.rows or 0
        return splits


class _NumberedSplit(Split):
    def __init__(self, split: Split, column: int, first: int) -> None:
        self.stand_for(split, (split.key, first))
        self._split, self._column, self._first = split, column, first

    def statistics(self, column: int) -> ColumnStatistics:
        return ColumnStatistics() if column == self._column else self._split.statistics(column)

    def read(self, columns: Sequence[int]) -> Iterator[Batch]:
        first = self._first
        for batch in self._split.read([column for column in columns if column != self._column]):
            numbers = Vector(BIGINT, np.arange(first, first + batch.length))
            yield batch.with_columns({self._column: numbers}).keep(columns)
            first += batch.length
