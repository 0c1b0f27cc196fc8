"""What a Parquet file's footer says, in our terms. Footers are cached by file version."""

from __future__ import annotations

import json
import threading
from collections import OrderedDict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from catalyst.expressions.semistructured.schema_json import type_from_json
from catalyst.sources import storage, variants
from catalyst.sources.parquet import simplify
from catalyst.sources.storage import DataFile
from columnar import bridge
from columnar import types as t
from columnar.cache.statistics import ColumnStatistics
from columnar.lazy import lazy

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"

_MAGIC = b"PAR1"
_CACHED_BYTES = 16 << 20
"""Of footers as they are stored; parsed, they take several times more."""
_DICTIONARY_BYTES_PER_VALUE = 8
"""A chunk of strings that averages less is mostly codes. Others would have to be hashed to give codes."""
_PLAIN_TYPES = {pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.date32()} | {
    pa.timestamp("us", zone) for zone in (None, "UTC")
}
_TO_MICROS = {"milliseconds": (1000, 1), "microseconds": (1, 1), "nanoseconds": (1, 1000)}


def open_reader(stream: pa.NativeFile, **options: Any) -> pq.ParquetReader:
    """A reader that stays on the calling thread and gives our own layouts where it can."""
    reader = pq.ParquetReader()
    reader.open(
        stream,
        pre_buffer=not isinstance(stream, pa.OSFile | pa.BufferReader),  # an object's ranges, all at once
        binary_type=None
        if options.get("read_dictionary")
        else pa.large_binary(),  # which has no dictionaries
        list_type=pa.LargeListType,
        coerce_int96_timestamp_unit="us",  # nanoseconds end in the year 2262
        arrow_extensions_enabled=False,
        **options,
    )
    return reader


def _footer_bytes(stream: pa.NativeFile) -> bytes:
    end = stream.size() - 8
    tail = stream.read_at(8, max(end, 0))
    size = int.from_bytes(tail[:4], "little")
    if tail[4:] != _MAGIC or size > end:
        raise ValueError("it is encrypted" if tail[4:] == b"PARE" else "it is cut short, or is not Parquet")
    return stream.read_at(size, end - size)


def _reader_of(footer: bytes) -> pq.ParquetReader:
    return open_reader(pa.BufferReader(_MAGIC + footer + len(footer).to_bytes(4, "little") + _MAGIC))


class Footer:
    """Columns are positions among the file's top-level fields; leaves are Parquet's own columns."""

    def __init__(self, stream: pa.NativeFile) -> None:
        stored = simplify.without_arrow_schema(_footer_bytes(stream))
        reader = _reader_of(stored)
        self.fields = list(reader.schema_arrow)
        if any(pa.types.is_decimal(field.type) for field in self.fields):
            reader = _reader_of(simplify.with_plain_integers(stored))
        self.metadata = reader.metadata
        self.size = len(stored)
        self.properties: dict[bytes, bytes] = self.metadata.metadata or {}
        self.names = [field.name for field in self.fields]
        ends = accumulate((_leaf_count(field.type) for field in self.fields), initial=0)
        self.leaves = [range(start, end) for start, end in pairwise(ends)]
        self._types: dict[int, t.DataType] = {}

    def type(self, column: int) -> t.DataType:
        if column not in self._types:
            physical = (self.metadata.schema.column(leaf).physical_type for leaf in self.leaves[column])
            self._types[column] = _with_instants(bridge.import_type(self.fields[column].type), physical)
        return self._types[column]

    @lazy
    def schema(self) -> t.StructType:
        """Spark's own record of it where there is one, since only that tells intervals from integers."""
        try:
            recorded = type_from_json(json.loads(self.properties[SPARK_SCHEMA]))
            if isinstance(recorded, t.StructType) and recorded.names == self.names:
                return recorded
        except (KeyError, ValueError):
            pass
        found = t.StructType(tuple(t.StructField(name, self.type(i)) for i, name in enumerate(self.names)))
        # Arrow tells of a group's annotation only in the text of the schema.
        return variants.recognized(found) if "(Variant(" in str(self.metadata.schema) else found

    def plain_column(self, column: int) -> tuple[t.DataType, bool] | None:
        """Its type and whether it may be NULL, if it is not nested and stores its values as we hold them."""
        type, leaf = self.type(column), self.metadata.schema.column(self.leaves[column][0])
        arrow = self.fields[column].type
        if isinstance(type, t.DecimalType):
            is_plain = pa.types.is_decimal(arrow) and leaf.physical_type in ("INT32", "INT64")
        elif isinstance(type, t.StringType | t.BinaryType):
            is_plain = leaf.physical_type == "BYTE_ARRAY"
        else:
            is_plain = arrow in _PLAIN_TYPES and leaf.physical_type != "INT96"
        return (type, leaf.max_definition_level > 0) if is_plain else None

    def is_mostly_codes(self, group: int, column: int) -> bool:
        if not isinstance(self.type(column), t.StringType | t.BinaryType):
            return False
        chunk = self.metadata.row_group(group).column(self.leaves[column][0])
        is_coded = any("DICTIONARY" in encoding for encoding in chunk.encodings)
        return is_coded and chunk.total_uncompressed_size < _DICTIONARY_BYTES_PER_VALUE * chunk.num_values

    def statistics(self, group: int, column: int) -> ColumnStatistics:
        type = self.type(column)
        if isinstance(type, t.ArrayType | t.MapType | t.StructType):
            return ColumnStatistics()
        stored = self.metadata.row_group(group).column(self.leaves[column][0]).statistics
        if stored is None:
            return ColumnStatistics()
        nulls = stored.null_count if stored.has_null_count else None
        distinct = stored.distinct_count if stored.has_distinct_count else None
        if not stored.has_min_max:
            return ColumnStatistics(null_count=nulls, distinct=distinct)
        lower, upper = (self._bound(raw, stored, column) for raw in (stored.min_raw, stored.max_raw))
        if isinstance(type, t.FloatingType):  # writers leave NaN, the greatest value, out
            return ColumnStatistics(lower if lower == lower else None, None, nulls, distinct)
        # Writers may cut long strings short, and still call them bounds.
        exact = type.dtype is not None and lower is not None and upper is not None
        return ColumnStatistics(lower, upper, nulls, distinct, exact)

    def _bound(self, raw: Any, stored: pq.Statistics, column: int) -> Any:
        type, arrow = self.type(column), self.fields[column].type
        if stored.physical_type == "INT96" or pa.types.is_float16(arrow):
            return None
        if stored.logical_type.type == "INT" and not json.loads(stored.logical_type.to_json())["isSigned"]:
            return raw % (1 << (32 if stored.physical_type == "INT32" else 64))
        match type:
            case t.StringType():
                return raw.decode(errors="surrogateescape")
            case t.DecimalType() if isinstance(raw, bytes):
                return int.from_bytes(raw, "big", signed=True)
            case t.TimestampType() | t.TimestampNTZType():
                times, over = _TO_MICROS[json.loads(stored.logical_type.to_json())["timeUnit"]]
                return raw * times // over if abs(raw * times) < 1 << 63 else None
            case t.DayTimeIntervalType():
                return None
        return raw


def _leaf_count(arrow: pa.DataType) -> int:
    return sum(_leaf_count(arrow.field(i).type) for i in range(arrow.num_fields)) or 1


def _with_instants(type: t.DataType, physical: Iterator[str]) -> t.DataType:
    """Arrow reads INT96 as a time without a zone; to those who write it, it is an instant."""
    match type:
        case t.StructType():
            fields = [
                t.StructField(field.name, _with_instants(field.type, physical)) for field in type.fields
            ]
            return t.StructType(tuple(fields))
        case t.ArrayType():
            return t.ArrayType(_with_instants(type.element, physical))
        case t.MapType():
            return t.MapType(_with_instants(type.key, physical), _with_instants(type.value, physical))
    return t.TIMESTAMP if next(physical) == "INT96" else type


class _FooterCache:
    def __init__(self) -> None:
        self._footers: OrderedDict[DataFile, Footer] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def __call__(self, file: DataFile) -> Footer:
        with self._lock:
            if file in self._footers:
                self._footers.move_to_end(file)
                return self._footers[file]
        with storage.reading(file, "CANNOT_READ_FILE_FOOTER") as stream:
            footer = Footer(stream)
        with self._lock:
            if self._footers.setdefault(file, footer) is footer:
                self._bytes += footer.size
            while self._bytes > _CACHED_BYTES:
                self._bytes -= self._footers.popitem(last=False)[1].size
        return footer


footer_of = _FooterCache()
