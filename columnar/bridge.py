"""Any Arrow data to our vectors, and our vectors to the standard Arrow types that other tools expect."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from columnar import layout, nested
from columnar import types as t
from columnar.batch import Batch
from columnar.vector import Constant, Dictionary, Vector, concat

_SIMPLE: dict[pa.DataType, t.DataType] = {
    pa.null(): t.VOID,
    pa.bool_(): t.BOOLEAN,
    pa.int8(): t.TINYINT,
    pa.int16(): t.SMALLINT,
    pa.int32(): t.INT,
    pa.int64(): t.BIGINT,
    pa.uint8(): t.SMALLINT,
    pa.uint16(): t.INT,
    pa.uint32(): t.BIGINT,
    pa.uint64(): t.DecimalType(20, 0),
    pa.float16(): t.FLOAT,
    pa.float32(): t.FLOAT,
    pa.float64(): t.DOUBLE,
    pa.string(): t.STRING,
    pa.large_string(): t.STRING,
    pa.string_view(): t.STRING,
    pa.binary(): t.BINARY,
    pa.large_binary(): t.BINARY,
    pa.binary_view(): t.BINARY,
    pa.date32(): t.DATE,
    pa.date64(): t.DATE,
    pa.month_day_nano_interval(): t.CALENDAR_INTERVAL,
}
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
_MICROS_PER_UNIT = {"s": 1_000_000, "ms": 1000}
_MONTH_DAY_NANO = np.dtype([("months", np.int32), ("days", np.int32), ("nanos", np.int64)])


class NoSqlEquivalent(ValueError):
    """An Arrow type, or a value, that SQL's types cannot hold."""


def import_type(arrow: pa.DataType) -> t.DataType:
    """Unsigned integers widen, and a time of day, which has no type here, is the interval since midnight."""
    if isinstance(arrow, pa.BaseExtensionType):
        return import_type(arrow.storage_type)
    if isinstance(arrow, (pa.DictionaryType, pa.RunEndEncodedType)):
        return import_type(arrow.value_type)
    if isinstance(arrow, pa.MapType):
        return t.MapType(import_type(arrow.key_type), import_type(arrow.item_type))
    if isinstance(arrow, _LISTS):
        return t.ArrayType(import_type(arrow.value_type))
    if isinstance(arrow, pa.StructType):
        return import_schema(arrow)
    if isinstance(arrow, pa.TimestampType):
        return t.TIMESTAMP if arrow.tz else t.TIMESTAMP_NTZ
    if isinstance(arrow, (pa.DurationType, pa.Time32Type, pa.Time64Type)):
        return t.DAY_TIME
    if pa.types.is_decimal(arrow):
        if 0 <= arrow.scale <= arrow.precision <= t.MAX_PRECISION:
            return t.DecimalType(arrow.precision, arrow.scale)
    elif pa.types.is_fixed_size_binary(arrow):
        return t.BINARY
    elif arrow in _SIMPLE:
        return _SIMPLE[arrow]
    raise NoSqlEquivalent(f"the Arrow type {arrow} has no SQL equivalent")


def import_schema(fields: pa.Schema | pa.StructType) -> t.StructType:
    return t.StructType(tuple(t.StructField(field.name, import_type(field.type)) for field in fields))


def import_array(array: pa.Array | pa.ChunkedArray) -> Vector:
    """A vector of `import_type(array.type)`, sharing memory where layouts agree. Nanoseconds are cut off."""
    arrow = array.type
    type = import_type(arrow)
    if not len(array):
        return Vector.from_list(type, [])
    if isinstance(array, pa.ChunkedArray):
        return concat([import_array(chunk) for chunk in array.chunks if len(chunk)])
    if isinstance(arrow, pa.BaseExtensionType):
        return import_array(array.storage)
    if isinstance(arrow, pa.DictionaryType):
        return _import_dictionary(array, type)
    if isinstance(arrow, pa.RunEndEncodedType):
        ends = array.run_ends.to_numpy()
        runs = np.searchsorted(ends, np.arange(array.offset, array.offset + len(array)), side="right")
        return import_array(array.values).take(runs)
    match type:
        case t.StructType():
            fields = [import_array(array.field(i)) for i in range(arrow.num_fields)]
            return nested.make_structs(type, fields, len(array), layout.validity(array))
        case t.ArrayType() | t.MapType():
            return _import_lists(array, type)
        case t.CalendarIntervalType():
            parts = _raw(array, _MONTH_DAY_NANO)
            columns = [parts["months"].copy(), parts["days"].copy(), parts["nanos"] // 1000]
            fields = [Vector(*pair) for pair in zip(t.CALENDAR_PARTS.types, columns)]
            return nested.make_structs(type, fields, len(array), layout.validity(array))
    storage = layout.arrow_type(type)
    if arrow == storage:
        return Vector(type, array)
    if hasattr(arrow, "unit"):
        return _import_times(array, type)
    if arrow == pa.date64():
        return Vector(type, (_raw(array, np.int64) // 86_400_000).astype(np.int32), layout.validity(array))
    return Vector(type, array.cast(storage))


def import_batch(table: pa.Table | pa.RecordBatch) -> Batch:
    """Keyed by position."""
    return Batch(dict(enumerate(map(import_array, table.columns))), table.num_rows)


def _raw(array: pa.Array, dtype: np.typing.DTypeLike) -> layout.Array:
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def _import_dictionary(array: pa.DictionaryArray, type: t.DataType) -> Vector:
    entries = import_array(array.dictionary)
    if not len(entries):
        return Constant.null(type, len(array))
    valid = layout.validity(array.indices)
    codes = _raw(array.indices, array.indices.type.to_pandas_dtype())
    codes = codes.astype(layout.narrowest_dtype(0, len(entries)), copy=False)
    if valid is not None:
        codes = codes * valid
    return Dictionary(codes, entries, valid) if type.dtype is None else entries.take(codes).masked(valid)


def _import_lists(array: pa.Array, type: t.ArrayType | t.MapType) -> Vector:
    valid = layout.validity(array)
    if isinstance(array, (pa.ListArray, pa.LargeListArray)):  # maps too
        offsets = array.offsets.to_numpy().astype(np.int64)
        values = array.values[offsets[0] : offsets[-1]]
        offsets -= offsets[0]
    else:
        offsets = layout.offsets_from_lengths(array.value_lengths().fill_null(0).to_numpy())
        values = array.flatten()
    elements = import_array(values)
    if isinstance(type, t.MapType):  # its entries' fields may have other names
        elements = nested.make_structs(type.element, nested.struct_fields(elements), len(elements))
    return nested.make_lists(type, offsets, elements, valid)


def _import_times(array: pa.Array, type: t.DataType) -> Vector:
    valid = layout.validity(array)
    values = _raw(array, f"i{array.type.byte_width}").astype(np.int64, copy=False)
    if array.type.unit == "ns":
        values = values // 1000
    elif factor := _MICROS_PER_UNIT.get(array.type.unit):
        limit = layout.INT64_MAX // factor
        present = values if valid is None else values[valid]
        if ((present > limit) | (present < -limit)).any():
            raise NoSqlEquivalent(f"a {array.type} value is beyond the range of {type.sql}")
        values = values * factor
    return Vector(type, values, valid)


def export_type(type: t.DataType, zone: str = "UTC") -> pa.DataType:
    """With 32-bit offsets and real maps. A year-month interval is its number of months."""
    match type:
        case t.StringType():
            return pa.string()
        case t.BinaryType():
            return pa.binary()
        case t.TimestampType():
            return pa.timestamp("us", zone)
        case t.CalendarIntervalType():
            return pa.month_day_nano_interval()
        case t.ArrayType():
            return pa.list_(pa.field("element", export_type(type.element, zone)))
        case t.MapType():
            return pa.map_(export_type(type.key, zone), export_type(type.value, zone))
        case t.StructType():
            return pa.struct(export_schema(type, zone))
    return layout.arrow_type(type)


def export_schema(schema: t.StructType, zone: str = "UTC") -> pa.Schema:
    return pa.schema([(field.name, export_type(field.type, zone)) for field in schema.fields])


def export_array(vector: Vector, zone: str = "UTC") -> pa.Array:
    """An array of `export_type(vector.type, zone)`."""
    type = vector.type
    target = export_type(type, zone)
    validity = layout.pack_bits(vector.valid) if not isinstance(type, t.NullType) else None
    match type:
        case t.StringType() | t.BinaryType():
            offsets, data = layout.bytes_of(vector.arrow)
            buffers = [validity, _short_offsets(offsets), pa.py_buffer(data[offsets[0] : offsets[-1]])]
            return pa.Array.from_buffers(target, len(vector), buffers)
        case t.ArrayType() | t.MapType():
            offsets, elements = nested.list_parts(vector)
            values = export_array(elements, zone)
            if isinstance(type, t.MapType):
                values = pa.StructArray.from_arrays(values.flatten(), fields=list(target.field(0).type))
            buffers = [validity, _short_offsets(offsets)]
            return pa.Array.from_buffers(target, len(vector), buffers, children=[values])
        case t.StructType():
            fields = [export_array(field, zone) for field in nested.struct_fields(vector)]
            return pa.Array.from_buffers(target, len(vector), [validity], children=fields)
        case t.CalendarIntervalType():
            months, days, micros = (part.values for part in nested.struct_fields(vector))
            parts = np.rec.fromarrays([months, days, micros * 1000], dtype=_MONTH_DAY_NANO)
            return pa.Array.from_buffers(target, len(vector), [validity, pa.py_buffer(parts.tobytes())])
        case t.TimestampType():
            return vector.arrow.view(target)
    return vector.arrow


def export_batch(vectors: Sequence[Vector], names: Sequence[str], zone: str = "UTC") -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([export_array(vector, zone) for vector in vectors], list(names))


def _short_offsets(offsets: layout.Array) -> pa.Buffer:
    if offsets[-1] - offsets[0] >= 1 << 31:
        raise NoSqlEquivalent("one batch of a column holds over 2 GB, which Arrow's standard types cannot")
    return pa.py_buffer((offsets - offsets[0]).astype(np.int32))
