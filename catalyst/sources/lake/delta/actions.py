"""The log's `add` actions as files with statistics, and new files as such actions."""

from __future__ import annotations

import base64
import json
import time
import uuid
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake.transaction import AddAction

from catalyst.sources import partitions, storage
from catalyst.sources.lake.bounds import above_prefix, shortened
from catalyst.sources.lake.columns import Column
from catalyst.sources.lake.delta import bitmaps
from catalyst.sources.lake.log import Deletes, LakeFile, NewFile
from catalyst.sources.storage import DataFile
from columnar import Vector, bridge
from columnar import types as t
from columnar.cache.statistics import ColumnStatistics
from columnar.layout import Array

_DOUBLE_DIGITS = 15
"""Some writers put decimals through a double on their way into the log."""
_BOUND_LENGTH = 32
_INDEXED_COLUMNS = 32
_Z85 = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
_B85 = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"


def files_in(actions: pa.Table, root: str, partitioned_by: Sequence[Column], table_id: str) -> list[LakeFile]:
    """Oldest first, so that rows come in the order in which they were added."""
    if not actions.num_rows:
        return []
    actions = actions.sort_by([("modification_time", "ascending"), ("path", "ascending")])
    statistics = _Statistics(actions)
    values = {column.key: _values(actions, "partition", column.name) for column in partitioned_by}
    if any(isinstance(column.type, t.StringType) for column in partitioned_by):  # an empty string means NULL
        values = {key: [None if v == "" else v for v in column] for key, column in values.items()}
    wanted = {"path", "size_bytes", "modification_time", "num_records", "deletion_vector"}
    return [
        LakeFile(
            # A name can come back with other contents when a table is made anew, so the time is part of the key.
            DataFile(_resolved(add["path"], root), add["size_bytes"], (table_id, add["modification_time"])),
            DeletionVector.of(add.get("deletion_vector"), root),
            add.get("num_records"),
            {key: column[row] for key, column in values.items()},
            partial(statistics.of_file, row),
            add["path"],
        )
        for row, add in enumerate(
            actions.select([n for n in actions.column_names if n in wanted]).to_pylist()
        )
    ]


def _resolved(uri: str, root: str) -> str:
    path = unquote(uri)
    return storage.locate(path if path.startswith("/") or ":/" in uri else f"{root}/{path}")


def _values(actions: pa.Table, group: str, name: str) -> list[Any]:
    """In internal form, or all None if the log does not have them."""
    type = actions.schema.field(group).type if group in actions.column_names else None
    if type is None or not pa.types.is_struct(type) or (place := type.get_field_index(name)) < 0:
        return [None] * actions.num_rows
    return bridge.import_array(actions[group].flatten()[place]).to_list()


class _Statistics:
    def __init__(self, actions: pa.Table) -> None:
        self._actions = actions
        self._columns: dict[Hashable, list[ColumnStatistics]] = {}

    def of_file(self, row: int, column: Column) -> ColumnStatistics:
        if column.children:
            return ColumnStatistics()
        if column.key not in self._columns:
            found = (
                _values(self._actions, group, column.stored_name) for group in ("min", "max", "null_count")
            )
            self._columns[column.key] = [_widened(column.type, *file) for file in zip(*found)]
        return self._columns[column.key][row]


def _widened(type: t.DataType, lower: Any, upper: Any, nulls: int | None) -> ColumnStatistics:
    match type:
        case t.FloatingType():  # writers leave out NaN, the greatest value
            lower, upper = lower if lower == lower else None, None
        case t.TimestampType() | t.TimestampNTZType():  # cut to milliseconds, before 1970 in either direction
            lower, upper = None if lower is None else lower - 999, None if upper is None else upper + 999
        case t.StringType() if upper is not None:  # cut to a prefix
            upper = above_prefix(upper)
        case t.DecimalType() if type.precision > _DOUBLE_DIGITS:
            lower = upper = None
        case t.BinaryType():
            lower = upper = None
    return ColumnStatistics(lower, upper, nulls)


@dataclass(frozen=True)
class DeletionVector(Deletes):
    path: str | None
    offset: int
    inline: bytes
    count: int

    @staticmethod
    def of(descriptor: Mapping[str, Any] | None, root: str) -> DeletionVector | None:
        if descriptor is None:
            return None
        kind, text, offset, size, count = descriptor.values()
        if kind == "i":
            return DeletionVector(None, 0, _from_z85(text)[:size], count)
        if kind == "u":  # a folder's name, then a UUID in 20 characters
            name = f"deletion_vector_{uuid.UUID(bytes=_from_z85(text[-20:]))}.bin"
            text = f"{text[:-20]}/{name}".lstrip("/")
        return DeletionVector(_resolved(text, root), 1 if offset is None else offset, b"", count)

    def positions(self) -> Array:
        with storage.blaming(DataFile(self.path or "a deletion vector in the Delta log", 0)):
            found = (
                bitmaps.read_positions(self.path, self.offset)
                if self.path
                else bitmaps.positions_in(self.inline)
            )
            if len(found) != self.count:
                raise ValueError(f"it deletes {len(found)} rows, where the log says {self.count}")
        return found


def _from_z85(text: str) -> bytes:
    return base64.b85decode(text.encode().translate(bytes.maketrans(_Z85, _B85)))


def add_actions(files: Sequence[NewFile], partitioned_by: Sequence[Column]) -> list[AddAction]:
    now = time.time_ns() // 1_000_000
    texts = [
        _partition_texts(column.type, [file.partition[place] for file in files])
        for place, column in enumerate(partitioned_by)
    ]
    return [
        AddAction(
            file.path,
            file.size,
            {column.stored_name: values[row] for column, values in zip(partitioned_by, texts)},
            now,
            True,
            _statistics_json(file),
        )
        for row, file in enumerate(files)
    ]


def _partition_texts(type: t.DataType, values: list[Any]) -> list[str | None]:
    if isinstance(type, t.StringType):
        return values
    texts = partitions.spell_values(Vector.from_list(type, values), "UTC")
    if type == t.TIMESTAMP:  # without the Z, each reader would take it in its own time zone
        return [text and f"{text[:10]}T{text[11:19]}.{text[20:]:0<6}Z" for text in texts]
    return texts


def _statistics_json(file: NewFile) -> str:
    """Put together from text, since a decimal has to be a JSON number with all its digits."""
    groups: dict[str, list[str]] = {"minValues": [], "maxValues": [], "nullCount": []}
    for column, found in list(file.statistics.items())[:_INDEXED_COLUMNS]:
        texts = (*_bounds_json(column.type, found.lower, found.upper), found.null_count)
        for group, text in zip(groups.values(), texts):
            if text is not None:
                group.append(f"{json.dumps(column.stored_name)}:{text}")
    parts = "".join(f',"{name}":{{{",".join(group)}}}' for name, group in groups.items())
    return f'{{"numRecords":{file.rows}{parts}}}'


def _bounds_json(type: t.DataType, lower: Any, upper: Any) -> Sequence[str | None]:
    if lower is None or upper is None:
        return None, None
    match type:
        case t.StringType():
            return [
                None if text is None else json.dumps(text) for text in shortened(lower, upper, _BOUND_LENGTH)
            ]
        case t.IntegralType():
            return str(lower), str(upper)
        case t.DecimalType():
            return [f"{Decimal(f'{value}e-{type.scale}'):f}" for value in (lower, upper)]
        case t.DatetimeType():
            texts = [
                text or "" for text in partitions.spell_values(Vector.from_list(type, [lower, upper]), "UTC")
            ]
            if all(text[:4].isdigit() and text[4] == "-" for text in texts):
                zone = "Z" if type == t.TIMESTAMP else ""
                return [
                    f'"{x}"' if type == t.DATE else f'"{x[:10]}T{x[11:19]}.{x[20:23]:0<3}{zone}"'
                    for x in texts
                ]
    return None, None
