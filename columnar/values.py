"""Python values, in the internal form that `types` describes, to and from arrays. Never on a hot path."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from columnar import layout
from columnar import types as t
from columnar.layout import Array, Mask

_LOW_WORD = (1 << 64) - 1


def validity_of(values: Sequence[Any]) -> Mask | None:
    return np.array([value is not None for value in values], np.bool_) if None in values else None


def fixed_from_list(type: t.DataType, values: Sequence[Any]) -> Array:
    filled = [0 if value is None else value for value in values]
    if isinstance(type, t.DecimalType) and filled and not layout.narrowest_dtype(min(filled), max(filled)):
        return np.array([(value & _LOW_WORD, value >> 64) for value in filled], t.WIDE)
    return np.array(filled, type.dtype)


def fixed_to_list(values: Array, valid: Mask | None) -> list[Any]:
    items = values.tolist()
    return _with_nulls([high << 64 | low for low, high in items] if values.dtype == t.WIDE else items, valid)


def arrow_from_list(type: t.DataType, values: Sequence[Any]) -> pa.Array:
    storage = layout.arrow_type(type)
    match type:
        case t.StringType():
            encoded = [None if text is None else text.encode(errors="surrogateescape") for text in values]
            return pa.array(encoded, pa.large_binary()).view(storage)
        case t.BinaryType() | t.VariantType():
            return pa.array(values, storage)
        case t.ArrayType() | t.MapType():
            offsets = layout.offsets_from_lengths(np.array([len(row or ()) for row in values], np.int64))
            elements = arrow_from_list(type.element, [item for row in values for item in row or ()])
            buffers = [layout.pack_bits(validity_of(values)), pa.py_buffer(offsets)]
            return pa.Array.from_buffers(storage, len(values), buffers, children=[elements])
        case t.StructType():
            fields = [
                arrow_from_list(field_type, [None if row is None else row[i] for row in values])
                for i, field_type in enumerate(type.types)
            ]
            buffers = [layout.pack_bits(validity_of(values))]
            return pa.Array.from_buffers(storage, len(values), buffers, children=fields)
        case t.CalendarIntervalType():
            return arrow_from_list(t.CALENDAR_PARTS, values)
    return layout.fixed_to_arrow(fixed_from_list(type, values), type, validity_of(values))


def arrow_to_list(type: t.DataType, array: pa.Array) -> list[Any]:
    match type:
        case t.StringType():
            encoded = array.view(pa.large_binary()).to_pylist()
            return [None if data is None else data.decode(errors="surrogateescape") for data in encoded]
        case t.BinaryType() | t.VariantType():
            return array.to_pylist()
        case t.ArrayType() | t.MapType():
            offsets = layout.offsets_of(array)
            items = arrow_to_list(type.element, array.values[offsets[0] : offsets[-1]])
            rows = [tuple(items[start:end]) for start, end in pairwise((offsets - offsets[0]).tolist())]
            return _with_nulls(rows, layout.validity(array))
        case t.StructType():
            fields = [arrow_to_list(field_type, array.field(i)) for i, field_type in enumerate(type.types)]
            return _with_nulls(list(zip(*fields)) if fields else [()] * len(array), layout.validity(array))
        case t.CalendarIntervalType():
            return arrow_to_list(t.CALENDAR_PARTS, array)
    valid = layout.validity(array)
    return fixed_to_list(layout.fixed_from_arrow(array, type, valid), valid)


def _with_nulls(items: list[Any], valid: Mask | None) -> list[Any]:
    return items if valid is None else [item if ok else None for item, ok in zip(items, valid.tolist())]
