"""The entries of a snapshot's manifests as files with statistics and deletes, and new files as such entries."""

from __future__ import annotations

import struct
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg import manifest as ice
from pyiceberg.conversions import to_bytes
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table.delete_file_index import DeleteFileIndex
from pyiceberg.typedef import Record
from pyiceberg.types import PrimitiveType

from catalyst.errors import Unsupported
from catalyst.sources import storage
from catalyst.sources.lake.bounds import shortened
from catalyst.sources.lake.columns import Column
from catalyst.sources.lake.iceberg import transforms
from catalyst.sources.lake.iceberg.schema import external, internal
from catalyst.sources.lake.log import Deletes, LakeFile, NewFile
from catalyst.sources.storage import DataFile
from columnar import types as t
from columnar.cache.statistics import ColumnStatistics
from columnar.layout import Array

_BOUND_LENGTH = 16


def files_in(
    entries: Sequence[ice.ManifestEntry],
    specs: Mapping[int, PartitionSpec],
    columns: Mapping[int, Column],
    table: str,
) -> list[LakeFile]:
    """Oldest first. `columns` are those, by id, whose values in the metadata have the form that ours have."""
    deletes, data = DeleteFileIndex(), []
    for entry in entries:
        file = entry.data_file
        if file.content == ice.DataFileContent.EQUALITY_DELETES:
            raise Unsupported(feature=f"The Iceberg table {table} has equality deletes. Reading those")
        if file.file_format != ice.FileFormat.PARQUET:
            kind = (
                "deletion vectors" if file.file_format.name == "PUFFIN" else f"{file.file_format.name} files"
            )
            raise Unsupported(feature=f"The Iceberg table {table} has {kind}. Reading those")
        if file.content == ice.DataFileContent.DATA:
            data.append(entry)
        else:
            deletes.add_delete_file(entry, file.partition)
    data.sort(key=lambda entry: (entry.sequence_number or 0, entry.data_file.file_path))
    return [_file(entry, deletes, specs[entry.data_file.spec_id], columns) for entry in data]


def _file(
    entry: ice.ManifestEntry, index: DeleteFileIndex, spec: PartitionSpec, columns: Mapping[int, Column]
) -> LakeFile:
    file = entry.data_file
    deleting = index.for_data_file(entry.sequence_number or 0, file, file.partition)
    values = [
        (field, file.partition[place])
        for place, field in enumerate(spec.fields)
        if field.source_id in columns
    ]
    constants: dict[Hashable, Any] = {
        field.source_id: internal(value, columns[field.source_id].type)
        for field, value in values
        if str(field.transform) == "identity"
    }
    return LakeFile(
        # A file that was added from outside may have the name of an earlier one, so its snapshot is in the key.
        DataFile(storage.locate(file.file_path), file.file_size_in_bytes, (entry.snapshot_id,)),
        PositionDeletes(file.file_path, frozenset(storage.locate(d.file_path) for d in deleting))
        if deleting
        else None,
        file.record_count,
        constants,
        partial(_statistics, file, values, columns),
        file,
    )


def _statistics(
    file: ice.DataFile,
    partition: Sequence[tuple[PartitionField, Any]],
    columns: Mapping[int, Column],
    column: Column,
) -> ColumnStatistics:
    if column.id is None or column.id not in columns:
        return ColumnStatistics()
    lower, upper = (
        _bound((bounds or {}).get(column.id), column.type)
        for bounds in (file.lower_bounds, file.upper_bounds)
    )
    if isinstance(column.type, t.FloatingType) and (file.nan_value_counts or {}).get(column.id) != 0:
        upper = None  # NaN, the greatest value, is left out of the bounds
    for field, value in partition if lower is None and upper is None else ():
        if field.source_id == column.id and (within := transforms.time_range(field, value, column.type)):
            lower, upper = within
    return ColumnStatistics(lower, upper, (file.null_value_counts or {}).get(column.id))


def _bound(raw: bytes | None, type: t.DataType) -> Any:
    """A bound has the width of the type that its column had when the file was written."""
    match type:
        case _ if raw is None:
            return None
        case t.DecimalType():
            return int.from_bytes(raw, "big", signed=True)
        case t.TimestampType() | t.TimestampNTZType() if len(raw) != 8:
            return None
        case t.IntegralType() | t.DatetimeType():
            return int.from_bytes(raw, "little", signed=True)
        case t.FloatingType():
            (value,) = struct.unpack("<f" if len(raw) == 4 else "<d", raw)
            return value if value == value else None
        case t.StringType():
            return raw.decode(errors="surrogateescape")
    return None


@dataclass(frozen=True)
class PositionDeletes(Deletes):
    target: str
    """The data file's path, spelled as the delete files spell it."""
    paths: frozenset[str]

    def positions(self) -> Array:
        found = [
            table.filter(pc.equal(table["file_path"], self.target)) for table in map(_deletes_in, self.paths)
        ]
        return np.unique(np.concatenate([table["pos"].to_numpy() for table in found]))


@lru_cache(maxsize=8)
def _deletes_in(path: str) -> pa.Table:
    """One file often serves all the data files of a partition."""
    with storage.reading(DataFile(path, 0)) as stream:
        return pq.ParquetFile(stream, read_dictionary=["file_path"]).read(
            ["file_path", "pos"], use_threads=False
        )


def entry_of(
    file: NewFile, folder: str, schema: Schema, spec: PartitionSpec, types: Sequence[t.DataType]
) -> ice.DataFile:
    """`types` are those of the partition fields."""
    bounds = {
        column.id: pair
        for column, found in file.statistics.items()
        if (pair := _bounds(column, found, schema))
    }
    entry = ice.DataFile.from_args(
        content=ice.DataFileContent.DATA,
        file_path=f"{folder}/{file.path}",
        file_format=ice.FileFormat.PARQUET,
        partition=Record(
            *(external(transforms.unescaped(value), type) for value, type in zip(file.partition, types))
        ),
        record_count=file.rows,
        file_size_in_bytes=file.size,
        value_counts={column.id: file.rows for column in file.statistics},
        null_value_counts={
            c.id: found.null_count for c, found in file.statistics.items() if found.null_count is not None
        },
        lower_bounds={id: lower for id, (lower, _) in bounds.items()},
        upper_bounds={id: upper for id, (_, upper) in bounds.items()},
    )
    entry.spec_id = spec.spec_id
    return entry


def _bounds(column: Column, found: ColumnStatistics, schema: Schema) -> tuple[bytes, ...]:
    pair = (found.lower, found.upper)
    if isinstance(column.type, t.StringType):
        pair = shortened(*pair, _BOUND_LENGTH)
    if None in pair or column.type == t.BINARY or column.id is None:
        return ()
    kind = cast(PrimitiveType, schema.find_type(column.id))
    return tuple(to_bytes(kind, external(value, column.type)) for value in pair)
