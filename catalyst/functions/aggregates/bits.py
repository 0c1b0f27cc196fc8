"""Aggregates of booleans, of the bits of integers, and of bitmaps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catalyst.errors import DataError
from catalyst.expressions.aggregates import Aggregator, Groups
from catalyst.expressions.base import Expression
from catalyst.expressions.coercion import exactly, implicit
from catalyst.expressions.function import Invocation
from catalyst.functions.aggregates.common import aggregate_function, only_where, without_nulls
from columnar import Vector, layout, nested
from columnar.layout import Array
from columnar.spans import own_bytes
from columnar.types import BIGINT, BINARY, BOOLEAN, IntegralType

_OPERATIONS: dict[str, np.ufunc] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
_BITMAP_BYTES = 4096
_BITMAP_BITS = 8 * _BITMAP_BYTES


class InvalidBitmapPosition(DataError):
    condition, sqlstate = "INVALID_BITMAP_POSITION", "22003"
    template = f"A position in a bitmap must be from 0 to {_BITMAP_BITS - 1}."


@aggregate_function("count_if", arity=1)
def count_if(call: Invocation) -> Expression:
    """The number of rows for which `expr` is true.

    > SELECT count_if(n > 1) FROM VALUES (1), (2), (NULL) AS t(n)
    1
    """
    condition = call.arg(0, implicit(BOOLEAN))
    return only_where(call, condition).call("count", condition)


@aggregate_function("bool_and", "every", "bool_or", "any", "some", arity=1)
def all_or_any(call: Invocation) -> Expression:
    """Whether all values are true (`bool_and`, `every`), or at least one is (`bool_or`, `any`, `some`).

    > SELECT bool_and(n > 1), bool_or(n > 1) FROM VALUES (1), (2), (NULL) AS t(n)
    false | true
    """
    return call.call("min" if call.name in ("bool_and", "every") else "max", call.arg(0, implicit(BOOLEAN)))


@dataclass(frozen=True)
class _Bitwise(Aggregator):
    operation: np.ufunc

    def update(self, groups: Groups, args: Sequence[Vector]) -> list[Vector]:
        groups, (integers,) = without_nulls(groups, args)
        totals = np.full(groups.count, self.operation.identity, integers.type.dtype)
        self.operation.at(totals, groups.ids, integers.values)
        return [Vector(integers.type, totals, groups.sizes > 0)]

    def merge(self, groups: Groups, states: Sequence[Vector]) -> list[Vector]:
        return self.update(groups, states)


@aggregate_function("bit_and", "bit_or", "bit_xor", arity=1)
def bitwise(call: Invocation) -> Expression:
    """The bitwise AND, OR or XOR of all the integers that are not NULL.

    > SELECT bit_and(n), bit_or(n), bit_xor(n) FROM VALUES (6), (12) AS t(n)
    4 | 14 | 10
    """
    integers = call.arg(0, exactly(IntegralType))
    return call.aggregate(_Bitwise(_OPERATIONS[call.name.removeprefix("bit_")]), [integers], integers.type)


@dataclass(frozen=True)
class _Bitmaps(Aggregator):
    operation: np.ufunc

    def update(self, groups: Groups, args: Sequence[Vector]) -> list[Vector]:
        groups, (values,) = without_nulls(groups, args)
        bitmaps = np.full((groups.count, _BITMAP_BYTES), 0xFF & self.operation.identity, np.uint8)
        if values.type == BINARY:
            self._add_bitmaps(bitmaps, groups.ids, values)
        elif ((values.values < 0) | (values.values >= _BITMAP_BITS)).any():
            raise InvalidBitmapPosition
        else:
            bits = (1 << (values.values & 7)).astype(np.uint8)
            self.operation.at(bitmaps.reshape(-1), groups.ids * _BITMAP_BYTES + (values.values >> 3), bits)
        offsets = np.arange(groups.count + 1) * _BITMAP_BYTES
        return [Vector(BINARY, layout.array_of_bytes(BINARY, offsets, bitmaps.reshape(-1)))]

    def merge(self, groups: Groups, states: Sequence[Vector]) -> list[Vector]:
        return self.update(groups, states)

    def _add_bitmaps(self, bitmaps: Array, ids: Array, added: Vector) -> None:
        offsets, data = own_bytes(added)
        sizes = np.diff(offsets)
        if (sizes == _BITMAP_BYTES).all():
            self.operation.at(bitmaps.view(np.uint64), ids, data.reshape(-1, _BITMAP_BYTES).view(np.uint64))
            return
        rows = nested.parent_rows(offsets)
        places = np.arange(len(data)) - offsets.take(rows)
        fits = places < _BITMAP_BYTES
        self.operation.at(bitmaps, (ids.take(rows[fits]), places[fits]), data[fits])
        if self.operation is np.bitwise_and:  # a short bitmap ends in zeros
            shortest = np.full(len(bitmaps), _BITMAP_BYTES)
            np.minimum.at(shortest, ids, sizes)
            bitmaps[np.arange(_BITMAP_BYTES) >= shortest[:, None]] = 0


@aggregate_function("bitmap_construct_agg", arity=1)
def bitmap_construct_agg(call: Invocation) -> Expression:
    """A bitmap of 4,096 bytes with a bit set at each position, as `bitmap_bit_position` gives them.

    > SELECT bitmap_count(bitmap_construct_agg(bitmap_bit_position(n))) FROM VALUES (4), (4), (70) AS t(n)
    2
    """
    return call.aggregate(_Bitmaps(np.bitwise_or), call.take(implicit(BIGINT)), BINARY)


@aggregate_function("bitmap_or_agg", "bitmap_and_agg", arity=1)
def combine_bitmaps(call: Invocation) -> Expression:
    """The union or the intersection of bitmaps.

    > SELECT bitmap_count(bitmap_or_agg(b)), bitmap_count(bitmap_and_agg(b)) FROM VALUES (X'03'), (X'06') AS t(b)
    3 | 1
    """
    return call.aggregate(_Bitmaps(_OPERATIONS[call.name.split("_")[1]]), call.take(exactly(BINARY)), BINARY)
