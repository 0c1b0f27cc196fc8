"""Finds which rows have equal keys. The key columns are packed into one integer as far as their bounds allow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from columnar import nested
from columnar.kernels.compiler import for_integers, kernel
from columnar.kernels.hashing import IntegerTable, StringTable
from columnar.kernels.normalize import comparable
from columnar.kernels.words import u64
from columnar.layout import Array
from columnar.types import BOOLEAN, StructType
from columnar.vector import Constant, Dictionary, Vector

__all__ = [
    "PACKED_LIMIT",
    "Codes",
    "Factors",
    "comparable",
    "factorize",
    "integer_codes",
    "pack",
    "scalar_keys",
]

PACKED_LIMIT = 1 << 62


class Factors(NamedTuple):
    ids: Array
    """Each row's group, as int64. Groups are numbered from zero in order of first appearance."""
    first_rows: Array
    """Each group's first row."""


class Codes(NamedTuple):
    """Integers from `low` to below `low + size`, which are equal where the keys are."""

    values: Array
    low: int
    size: int


def factorize(keys: Sequence[Vector]) -> Factors:
    """Group the rows of one or more vectors of any type. NULL equals NULL."""
    length = len(keys[0])
    packed = None
    for key in scalar_keys(keys):
        codes = _codes(key)
        if packed is not None and packed.size * codes.size > PACKED_LIMIT:
            packed = _renumbered(packed)
            if packed.size == length:  # every row is alone already
                return Factors(packed.values, packed.values)
            codes = _renumbered(codes) if packed.size * codes.size > PACKED_LIMIT else codes
        packed = codes if packed is None else pack(packed, codes)
    if packed is None:
        return Factors(np.zeros(length, np.int64), np.zeros(min(length, 1), np.int64))
    return _number(packed)


def scalar_keys(keys: Sequence[Vector]) -> Iterator[Vector]:
    """The keys that tell rows apart, with each struct as its validity and then its fields."""
    for key in keys:
        if isinstance(key, Constant) or not len(key):
            continue
        if isinstance(key.type, StructType):
            yield Vector(BOOLEAN, key.valid_mask)
            yield from scalar_keys(nested.struct_fields(key))
        else:
            yield key


def pack(major: Codes, minor: Codes) -> Codes:
    """Codes from zero that are ordered by `major` and then `minor`. The product of the sizes must fit."""
    packed = np.subtract(major.values, major.low, dtype=np.int64)
    _append_digit(packed, np.ascontiguousarray(minor.values), minor.low, minor.size)
    return Codes(packed, 0, major.size * minor.size)


def integer_codes(integers: Vector, nulls_first: bool = True) -> Codes | None:
    """The integers themselves with a code for NULL at one end, or None if their range is too large."""
    low, high = integers.bounds
    size = high - low + 1
    if size >= PACKED_LIMIT:
        return None
    if integers.valid is None:
        return Codes(integers.narrow, low, size)
    values = np.subtract(integers.narrow, low, dtype=np.int64)
    return Codes(np.where(integers.valid, values, -1 if nulls_first else size), -nulls_first, size + 1)


def _codes(key: Vector) -> Codes:
    if isinstance(key, Dictionary) and len(key.dictionary) <= len(key):
        entries = key.dictionary.remembered(_factorize_one)
        size = len(entries.first_rows)
        values = key.codes if size == len(key.dictionary) else entries.ids.take(key.codes, mode="clip")
    else:
        key = comparable(key)
        if key.is_integer and (codes := integer_codes(key)):
            return codes
        table = (
            IntegerTable(np.ascontiguousarray(key.narrow, np.int64)) if key.is_integer else StringTable(key)
        )
        values, size = table.ids, len(table.first_rows)
    if key.valid is None:
        return Codes(values, 0, size)
    return Codes(np.where(key.valid, values, -1), -1, size + 1)


def _factorize_one(key: Vector) -> Factors:
    return factorize([key])


def _renumbered(codes: Codes) -> Codes:
    factors = _number(codes)
    return Codes(factors.ids, 0, len(factors.first_rows))


def _number(codes: Codes) -> Factors:
    length = len(codes.values)
    if codes.size > 8 * length + 4096:
        table = IntegerTable(np.ascontiguousarray(codes.values, np.int64))
        return Factors(table.ids, table.first_rows)
    ids, first_rows = np.empty(length, np.int64), np.empty(min(length, codes.size) + 1, np.int64)
    seen = np.zeros(codes.size, np.int32)
    count = _number_dense(np.ascontiguousarray(codes.values), codes.low, seen, ids, first_rows)
    return Factors(ids, first_rows[:count])


@kernel(*for_integers("void(i8[]!, int[], i8, i8)"))
def _append_digit(packed: Array, digits: Array, low: int, size: int) -> None:
    for row in range(len(packed)):
        packed[row] = packed[row] * size + (digits[row] - low)


@kernel(*for_integers("i8(int[], i8, i4[]!, i8[]!, i8[]!)"))
def _number_dense(values: Array, low: int, seen: Array, ids: Array, first_rows: Array) -> int:
    count = 0
    for row in range(len(values)):
        slot = u64(values[row] - low)
        number = seen[slot]
        if number == 0:
            first_rows[count] = row
            count += 1
            seen[slot] = number = count
        ids[row] = number - 1
    return count
