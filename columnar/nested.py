"""Taking arrays, maps and structs apart into flat vectors, and putting them together again."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from columnar import layout
from columnar.layout import Array, Mask
from columnar.types import CALENDAR_PARTS, ArrayType, DataType, MapType, StructType
from columnar.vector import Vector


def list_parts(lists: Vector) -> tuple[Array, Vector]:
    """The offsets (from zero) and the elements of arrays, or entries of maps. A NULL row is empty."""
    assert isinstance(lists.type, ArrayType | MapType)
    lengths = np.diff(layout.offsets_of(lists.arrow))
    if lists.valid is not None:
        lengths = lengths * lists.valid
    return layout.offsets_from_lengths(lengths), Vector(lists.type.element, lists.arrow.flatten())


def parent_rows(offsets: Array) -> Array:
    """For each element, the row that it belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def make_lists(type: DataType, offsets: Array, elements: Vector, valid: Mask | None = None) -> Vector:
    """Arrays or maps, whose row `i` is `elements[offsets[i]:offsets[i + 1]]`."""
    buffers = [layout.pack_bits(valid), pa.py_buffer(np.ascontiguousarray(offsets, np.int64))]
    storage = layout.arrow_type(type)
    return Vector(type, pa.Array.from_buffers(storage, len(offsets) - 1, buffers, children=[elements.arrow]))


def struct_field(structs: Vector, position: int) -> Vector:
    """One field of structs or calendar intervals; NULL where the struct is."""
    parts = structs.type if isinstance(structs.type, StructType) else CALENDAR_PARTS
    return Vector(parts.fields[position].type, structs.arrow.field(position), structs.valid)


def struct_fields(structs: Vector) -> list[Vector]:
    return [struct_field(structs, position) for position in range(structs.arrow.type.num_fields)]


def make_structs(type: DataType, fields: Sequence[Vector], length: int, valid: Mask | None = None) -> Vector:
    """Structs or calendar intervals, from a vector for each field."""
    children = [field.arrow for field in fields]
    storage = layout.arrow_type(type)
    return Vector(type, pa.Array.from_buffers(storage, length, [layout.pack_bits(valid)], children=children))
