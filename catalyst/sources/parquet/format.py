"""Cutting Parquet files into pieces, reading those, and writing new files."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from catalyst.expressions.semistructured.options import Options
from catalyst.expressions.semistructured.schema_json import type_to_json
from catalyst.settings import Settings, one_of
from catalyst.sources import schemas, storage, variants
from catalyst.sources.errors import ReadFailed
from catalyst.sources.formats import FileFormat, FileWriter, Piece
from catalyst.sources.legacy_calendar import Rebase
from catalyst.sources.parquet.chunks import Chunk, is_ready
from catalyst.sources.parquet.footer import SPARK_SCHEMA, Footer, footer_of, open_reader
from catalyst.sources.storage import DataFile
from columnar import Batch, Constant, Vector, bridge
from columnar import types as t
from columnar.batch import BATCH_ROWS, Column, Deferred
from columnar.cache.statistics import ColumnStatistics

_LEAST_ROWS = 8192
"""Row groups are read together until they have this many rows."""
_MOST_COLUMN_BYTES = 32 << 20
"""A batch has fewer rows where one of its columns would be larger than this."""
_STREAM_BUFFER = 1 << 20
_CODECS = {"none": "", "uncompressed": "", "snappy": ".snappy", "gzip": ".gz", "zstd": ".zstd"} | {
    "lz4": ".lz4raw",
    "lz4_raw": ".lz4raw",
    "brotli": ".br",
}
_REBASE_MODES = one_of("CORRECTED", "LEGACY")


@dataclass(frozen=True)
class ParquetFormat(FileFormat):
    case_sensitive: bool
    zone: str
    legacy_dates: bool
    """Whether files that do not say which calendar they use are in the legacy one."""
    legacy_int96: bool
    merges_schemas: bool = field(compare=False, repr=False)
    binary_as_string: bool = field(compare=False, repr=False)
    codec: str = field(compare=False, repr=False)

    name = "parquet"

    @classmethod
    def configured(cls, options: Options, settings: Settings) -> FileFormat:
        session = Options({key.removeprefix("spark.sql.parquet."): v for key, v in settings.values.items()})
        codec = session.get("compression.codec", "snappy", one_of(*_CODECS))

        def is_legacy(key: str) -> bool:
            return options.get(key, session.text(f"{key}InRead") or "", _REBASE_MODES).upper() == "LEGACY"

        return cls(
            settings.case_sensitive,
            settings.zone,
            is_legacy("datetimeRebaseMode"),
            is_legacy("int96RebaseMode"),
            options.flag("mergeSchema", session.flag("mergeSchema")),
            session.flag("binaryAsString"),
            options.get("compression", codec, one_of(*_CODECS), alias="parquet.compression"),
        )

    def infer_schema(self, files: Sequence[DataFile]) -> t.StructType | None:
        found = [self._schema_of(file) for file in (files if self.merges_schemas else files[:1])]
        return schemas.merge_all(found, self.case_sensitive)

    def _schema_of(self, file: DataFile) -> t.StructType:
        try:
            fields = footer_of(file).schema.fields
        except bridge.NoSqlEquivalent as problem:
            raise ReadFailed(sub="NO_HINT", path=file.path, problem=problem) from None
        if self.binary_as_string:
            fields = tuple(t.StructField(f.name, t.STRING) if f.type == t.BINARY else f for f in fields)
        return t.StructType(fields)

    def pieces(self, file: DataFile, schema: t.StructType) -> Sequence[Piece]:
        opened = _OpenedFile(self, file, schema)
        pieces: list[_RowGroups] = []
        for group in range(opened.footer.metadata.num_row_groups):
            stored = opened.footer.metadata.row_group(group)
            if not stored.num_rows:
                continue
            if not pieces or pieces[-1].rows >= _LEAST_ROWS or stored.num_rows >= _LEAST_ROWS:
                pieces.append(_RowGroups(opened))
            pieces[-1].add(group, stored)
        return pieces

    @property
    def extension(self) -> str:
        return f"{_CODECS[self.codec]}.parquet"

    def holds(self, type: t.DataType) -> bool:
        return type == t.VARIANT or (super().holds(type) and type != t.StructType())

    def writer(self, path: str, schema: t.StructType) -> FileWriter:
        return _Writer(path, schema, self.codec)


class _OpenedFile:
    """One file as one schema sees it."""

    def __init__(self, format: ParquetFormat, file: DataFile, schema: t.StructType) -> None:
        self.format, self.file, self.schema = format, file, schema
        self.footer = footer_of(file)
        self.rebase = _rebase_for(self.footer, format)
        self._places: dict[int, int | None] = {}

    def place(self, column: int) -> int | None:
        """Where the file has the schema's column."""
        if column not in self._places:
            name = self.schema.fields[column].name
            self._places[column] = schemas.find_field(self.footer.names, name, self.format.case_sensitive)
        return self._places[column]

    def vector(self, column: int, place: int, stored: Column) -> Vector:
        with storage.blaming(self.file):
            return self._conformed(column, place, stored if isinstance(stored, Vector) else stored.load())

    def _conformed(self, column: int, place: int, vector: Vector) -> Vector:
        declared = self.schema.fields[column]
        if isinstance(vector.type, t.IntegralType) and vector.type != self.footer.type(place):
            vector = vector.retyped(self.footer.type(place))  # a decimal, as `simplify` has it read
        if self.rebase:
            vector = self.rebase.apply(schemas.conform(vector, self.footer.type(place), True))
        try:
            return schemas.conform(vector, declared.type, self.format.case_sensitive)
        except schemas.Mismatch as mismatch:
            problem = f"in the column `{declared.name}`, {mismatch}"
            sub = "PARQUET_COLUMN_DATA_TYPE_MISMATCH"
            raise ReadFailed(sub=sub, path=self.file.path, problem=problem) from None


def _rebase_for(footer: Footer, format: ParquetFormat) -> Rebase | None:
    """Spark wrote the legacy calendar before 3.0 (INT96: before 3.1), and has flagged it since."""
    properties = footer.properties
    dates, int96 = format.legacy_dates, format.legacy_int96
    if version := properties.get(b"org.apache.spark.version"):
        dates = version < b"3.0.0" or b"org.apache.spark.legacyDateTime" in properties
        int96 = version < b"3.1.0" or b"org.apache.spark.legacyINT96" in properties
    if not dates and not int96:
        return None
    leaves = footer.metadata.schema
    has_int96 = any(leaves.column(leaf).physical_type == "INT96" for leaf in range(len(leaves)))
    zone = properties.get(b"org.apache.spark.timeZone", b"").decode() or format.zone
    return Rebase(dates, int96 if has_int96 else dates, zone)


class _RowGroups(Piece):
    rows: int

    def __init__(self, opened: _OpenedFile) -> None:
        self._opened = opened
        self._groups: list[int] = []
        self._statistics: dict[int, ColumnStatistics] = {}
        self.rows = self.size = 0

    def add(self, group: int, stored: pq.RowGroupMetaData) -> None:
        self._groups.append(group)
        self.rows += stored.num_rows
        self.size += self._opened.file.size * stored.num_rows // self._opened.footer.metadata.num_rows
        self.uncompressed_size += stored.total_byte_size

    @cached_property
    def _batch_rows(self) -> int:
        return min(_fitting_rows(self._opened.footer.metadata.row_group(group)) for group in self._groups)

    def statistics(self, column: int) -> ColumnStatistics:
        if column not in self._statistics:
            try:
                self._statistics[column] = self._read_statistics(column)
            except ValueError:  # reading the column will say what is wrong with it
                return ColumnStatistics()
        return self._statistics[column]

    def _read_statistics(self, column: int) -> ColumnStatistics:
        opened = self._opened
        place = opened.place(column)
        if place is None:
            return ColumnStatistics(null_count=self.rows)
        type = opened.footer.type(place)
        parts = [opened.footer.statistics(group, place) for group in self._groups]
        whole = parts[0] if len(parts) == 1 else _combined(parts)
        is_moved = opened.rebase is not None and opened.rebase.may_move(type, whole.lower)
        if is_moved or not schemas.same_values(type, opened.schema.fields[column].type):
            return ColumnStatistics(null_count=whole.null_count)
        return whole

    def read(self, columns: Sequence[int]) -> Iterator[Batch]:
        opened = self._opened
        with storage.reading(opened.file) as stream:
            places = {column: opened.place(column) for column in columns}
            present = sorted({place for place in places.values() if place is not None})
            # A few rows are left to Arrow, which needs no kernel to be loaded.
            is_ours = self.rows >= _LEAST_ROWS and len(self._groups) == 1 and is_ready()
            is_ours &= self._batch_rows >= min(self.rows, BATCH_ROWS)  # our decoder cuts nowhere else
            chunks = {place: chunk for place in present if is_ours and (chunk := self._chunk(stream, place))}
            decoders = {place: chunk.vectors() for place, chunk in chunks.items()}
            others = [place for place in present if place not in chunks]
            for length, arrays in self._arrays(stream, others):
                stored: dict[int, Column] = dict(zip(others, map(bridge.import_array, arrays)))
                for place, decoder in decoders.items():
                    # A column of a single batch is decoded only if some rows get as far as needing it.
                    stored[place] = (
                        Deferred(chunks[place].first_vector) if length == self.rows else next(decoder)
                    )
                vectors: dict[int, Column] = {
                    column: Constant.null(opened.schema.fields[column].type, length)
                    if place is None
                    else Deferred(partial(opened.vector, column, place, stored[place]))
                    for column, place in places.items()
                }
                storage.check_unchanged(opened.file)
                yield Batch(vectors, length)

    def _chunk(self, stream: pa.NativeFile, place: int) -> Chunk | None:
        footer = self._opened.footer
        if not (plain := footer.plain_column(place)):
            return None
        stored = footer.metadata.row_group(self._groups[0]).column(footer.leaves[place][0])
        return Chunk.read(stream, stored, *plain, self.rows)

    def _arrays(self, stream: pa.NativeFile, places: list[int]) -> Iterator[tuple[int, list[pa.Array]]]:
        most = self._batch_rows
        lengths = [min(most, self.rows - start) for start in range(0, self.rows, most)]
        if not places:
            yield from ((length, []) for length in lengths)
            return
        footer = self._opened.footer
        leaves = [leaf for place in places for leaf in footer.leaves[place]]
        coded = [footer.leaves[p][0] for p in places if footer.is_mostly_codes(self._groups[0], p)]
        if self.rows <= most:
            reader = open_reader(stream, metadata=footer.metadata, read_dictionary=coded)
            yield self.rows, reader.read_row_groups(self._groups, leaves, use_threads=False).columns
        else:  # page by page, so that a huge row group is never in memory whole
            reader = open_reader(
                stream, metadata=footer.metadata, read_dictionary=coded, buffer_size=_STREAM_BUFFER
            )
            batches = reader.iter_batches(most, self._groups, leaves, use_threads=False)
            for length in lengths:  # Arrow cuts a batch short where a dictionary changes
                parts: list[pa.RecordBatch] = []
                while sum(map(len, parts)) < length and (part := next(batches, None)) is not None:
                    parts.append(part)
                if sum(map(len, parts)) != length:
                    raise ValueError("a row group does not have as many rows as the footer says")
                yield length, pa.Table.from_batches(parts).columns


def _fitting_rows(stored: pq.RowGroupMetaData) -> int:
    """How many of a row group's rows go into a batch."""
    if stored.total_byte_size * BATCH_ROWS <= _MOST_COLUMN_BYTES * stored.num_rows:
        return BATCH_ROWS
    widest = max(stored.column(leaf).total_uncompressed_size for leaf in range(stored.num_columns))
    return min(max(_MOST_COLUMN_BYTES * stored.num_rows // max(widest, 1), 1), BATCH_ROWS)


def _combined(parts: Sequence[ColumnStatistics]) -> ColumnStatistics:
    def over(reduction: Callable[[list[Any]], Any], values: list[Any]) -> Any:
        return None if None in values else reduction(values)

    def as_stored(value: Any) -> Any:
        return value.encode(errors="surrogateescape") if isinstance(value, str) else value

    return ColumnStatistics(
        over(lambda values: min(values, key=as_stored), [part.lower for part in parts]),
        over(lambda values: max(values, key=as_stored), [part.upper for part in parts]),
        over(sum, [part.null_count for part in parts]),
        exact=all(part.exact for part in parts),
    )


class _Writer:
    """Each call of `write` makes one row group."""

    def __init__(self, path: str, schema: t.StructType, codec: str) -> None:
        empty = [Vector.from_list(type, []) for type in schema.types]
        self._schema = pa.schema(zip(schema.names, (variants.exported(vector).type for vector in empty)))
        self._writer = pq.ParquetWriter(
            pa.OSFile(path.encode(errors="surrogateescape"), "wb"),
            self._schema,
            compression={"uncompressed": "none", "lz4_raw": "lz4"}.get(codec, codec),
            data_page_version="1.0",
            store_schema=False,
            store_decimal_as_integer=True,
            dictionary_pagesize_limit=256 << 10,
        )
        self._writer.add_key_value_metadata({SPARK_SCHEMA: json.dumps(type_to_json(schema))})

    def write(self, columns: Sequence[Vector]) -> None:
        self._writer.write_batch(pa.record_batch(list(map(variants.exported, columns)), schema=self._schema))

    def close(self) -> None:
        with self._writer.where:
            self._writer.close()
