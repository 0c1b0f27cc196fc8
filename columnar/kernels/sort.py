"""Orders rows by keys of any type. Each key becomes small ordered integers, and those are packed into one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from columnar.kernels.keys import PACKED_LIMIT, Codes, factorize, integer_codes, pack
from columnar.kernels.normalize import comparable
from columnar.layout import Array
from columnar.types import BIGINT
from columnar.vector import Constant, Dictionary, Vector


def sort_order(
    keys: Sequence[Vector], ascending: Sequence[bool] | None = None, nulls_first: Sequence[bool] | None = None
) -> Array:
    """The rows in order of one or more keys; ascending with NULLs first, unless given. Ties keep their order."""
    length = len(keys[0])
    packed = None
    for position, key in enumerate(keys):
        if isinstance(key, Constant) or length < 2:
            continue
        rises = ascending is None or ascending[position]
        codes = ordered_codes(key, rises, rises if nulls_first is None else nulls_first[position])
        if packed is not None and packed.size * codes.size > PACKED_LIMIT:
            packed = _ranked(packed.values)
            if packed.size == length:  # no ties are left to break
                break
            codes = _ranked(codes.values) if packed.size * codes.size > PACKED_LIMIT else codes
        packed = codes if packed is None else pack(packed, codes)
    return np.arange(length) if packed is None else _stable_order(packed)


def top_candidates(key: Vector, ascending: bool, nulls_first: bool, count: int) -> Array:
    """The rows, in their own order, that can be among the first `count` when `key` is the leading sort key."""
    values = ordered_codes(key, ascending, nulls_first).values
    return (values <= np.partition(values, count - 1)[count - 1]).nonzero()[0]


def ranks(key: Vector) -> Array:
    """For each row, how many distinct values are below its own, as int64. NULL is below all."""
    return _ranked(ordered_codes(key, True, True).values).values if len(key) else np.zeros(0, np.int64)


def ordered_integers(key: Vector) -> Vector:
    """Integers with the order and the NULLs of `key`, which mean nothing beside another vector's."""
    if isinstance(key, Dictionary) and len(key.dictionary) <= len(key):
        return key.dictionary.remembered(ordered_integers).take(key.codes).masked(key.mask)
    key = comparable(key)
    if key.is_integer:
        return key
    import pyarrow.compute as pc

    ids, first_rows = factorize([key])
    places = np.empty(len(first_rows), np.int64)
    places[pc.sort_indices(key.take(first_rows).arrow).to_numpy()] = np.arange(len(first_rows))
    return Vector(BIGINT, places.take(ids), key.valid, (0, max(len(places) - 1, 0)))


def ordered_codes(key: Vector, ascending: bool, nulls_first: bool) -> Codes:
    integers = ordered_integers(key)
    if not ascending:
        low, high = integers.bounds
        integers = Vector(BIGINT, ~integers.narrow, integers.valid, (~high, ~low))
    codes = integer_codes(integers, nulls_first)
    return codes or ordered_codes(
        Vector(BIGINT, _ranked(integers.narrow).values, integers.valid), True, nulls_first
    )


def _ranked(values: Array) -> Codes:
    order = values.argsort()
    in_order = values.take(order)
    steps = np.zeros(len(values), np.int64)
    np.not_equal(in_order[1:], in_order[:-1], out=steps[1:])
    result = np.empty(len(values), np.int64)
    result[order] = np.cumsum(steps, out=steps)
    return Codes(result, 0, int(steps[-1]) + 1)


def _stable_order(codes: Codes) -> Array:
    # With the row number in its low bits each key is unique, so numpy's fastest sort gives a stable order.
    row_bits = len(codes.values).bit_length()
    if codes.size << row_bits > PACKED_LIMIT:
        codes = _ranked(codes.values)
    tagged = np.subtract(codes.values, codes.low, dtype=np.int64)
    tagged <<= row_bits
    tagged |= np.arange(len(tagged))
    tagged.sort()
    tagged &= (1 << row_bits) - 1
    return tagged
