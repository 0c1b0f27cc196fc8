"""Looking for a value in arrays and among the keys of maps, and counting their elements."""

from __future__ import annotations

import numpy as np

from catalyst.expressions.base import Expression
from catalyst.expressions.calls import Nulls
from catalyst.expressions.function import Invocation, function
from catalyst.expressions.predicates import is_true
from catalyst.functions.nested import arguments
from catalyst.functions.nested.arguments import array_and_value, array_arg, check_orderable, refuse_bare_null
from catalyst.functions.nested.lists import Lists, extents
from catalyst.settings import Setting, boolean
from columnar import Constant, Vector
from columnar.kernels.compare import compare
from columnar.kernels.keys import factorize
from columnar.layout import Array, Mask
from columnar.types import BIGINT, BOOLEAN, INT, MapType
from columnar.vector import concat

SIZE_OF_NULL = Setting(
    "spark.sql.legacy.sizeOfNull", "true", boolean, "Outside ANSI mode, size(NULL) is -1 rather than NULL."
)


def find(lists: Lists, wanted: Vector) -> tuple[Array, Mask]:
    """The index of each row's first element that equals its `wanted` value, and which rows have one.

    One list may stand for all rows, and is then searched by hashing rather than copied for each.
    """
    if len(lists.starts) == len(wanted):
        return lists.first(_equal(lists, wanted))
    groups = factorize([concat([lists.elements, wanted])])
    indexes = groups.first_rows.take(groups.ids[len(lists.elements) :])
    return indexes, (indexes < len(lists.elements)) & wanted.valid_mask


def _equal(lists: Lists, wanted: Vector) -> Mask:
    if not len(lists.elements):
        return np.zeros(0, np.bool_)
    beside = (
        Constant(wanted.single, len(lists.elements))
        if isinstance(wanted, Constant)
        else wanted.take(lists.rows)
    )
    return is_true(compare("=", lists.elements, beside))


def _searched(lists: Vector) -> Lists:
    return Lists.split(lists.single if isinstance(lists, Constant) else lists)


def _compared_args(call: Invocation, widen: bool = False) -> list[Expression]:
    args = array_and_value(call, widen=widen)
    check_orderable(call, args[1].type)
    return args


@function("array_contains", arity=2)
def array_contains(call: Invocation) -> Expression:
    """`array_contains(array, value)`: whether `array` has `value`. If it does not but has a NULL, the answer
    is NULL.

    > SELECT array_contains(array(4, 5), 5), array_contains(array(4, 5), 6), array_contains(array(4, NULL), 6)
    true | false | NULL
    """
    refuse_bare_null(call, 0, 1)
    return call.kernel(_contains, _compared_args(call, widen=True), BOOLEAN, nulls=Nulls.ADDS)


def _contains(arrays: Vector, wanted: Vector) -> Vector:
    lists = _searched(arrays)
    _, found = find(lists, wanted)
    present = lists.elements.valid
    return Vector(BOOLEAN, found, None if present is None else found | ~lists.any(~present))


@function("array_position", arity=2)
def array_position(call: Invocation) -> Expression:
    """`array_position(array, value)`: where `value` first occurs in `array`, counting from 1, or 0 if it does
    not.

    > SELECT array_position(array('p', 'q', 'q'), 'q'), array_position(array('p'), 'z')
    2 | 0
    """
    return call.kernel(_position, _compared_args(call), BIGINT, nulls=Nulls.IGNORES)


def _position(arrays: Vector, wanted: Vector) -> Vector:
    lists = _searched(arrays)
    indexes, found = find(lists, wanted)
    return Vector(BIGINT, (indexes - lists.starts + 1) * found)


@function("array_remove", arity=2)
def array_remove(call: Invocation) -> Expression:
    """`array_remove(array, value)`: `array` without the elements that equal `value`.

    > SELECT array_remove(array(4, NULL, 5, 4), 4)
    [null, 5]
    """
    args = _compared_args(call)
    return call.kernel(_remove, args, args[0].type, nulls=Nulls.IGNORES)


def _remove(arrays: Vector, unwanted: Vector) -> Vector:
    lists = Lists.split(arrays)
    return lists.kept(~_equal(lists, unwanted)).arrays()


@function("map_contains_key", arity=2)
def map_contains_key(call: Invocation) -> Expression:
    """`map_contains_key(map, key)`: whether `map` has `key`.

    > SELECT map_contains_key(map('k', NULL), 'k'), map_contains_key(map('k', 1), 'z')
    true | false
    """
    refuse_bare_null(call, 1)
    return call.kernel(_has_key, arguments.map_and_key(call, widen=True), BOOLEAN, nulls=Nulls.IGNORES)


def _has_key(maps: Vector, wanted: Vector) -> Vector:
    entries = _searched(maps)
    return Vector(BOOLEAN, find(entries.filled(entries.keys), wanted)[1])


@function("size", "cardinality", arity=1)
def size(call: Invocation) -> Expression:
    """How many elements an array or a map has. Outside ANSI mode, NULL has -1.

    > SELECT size(array(4, NULL, 6)), cardinality(map('k', 1)), size(array())
    3 | 1 | 0
    """
    args = call.args if isinstance(call.types[0], MapType) else [array_arg(call)]
    if call.settings[SIZE_OF_NULL] and not call.settings.ansi:
        return call.kernel(_size_or_minus_one, args, INT, nulls=Nulls.HANDLES, config="legacy")
    return call.kernel(_size, args, INT, nulls=Nulls.IGNORES)


@function("array_size", arity=1)
def array_size(call: Invocation) -> Expression:
    """How many elements `array` has.

    > SELECT array_size(array(4, NULL, 6)), array_size(NULL)
    3 | NULL
    """
    return call.kernel(_size, [array_arg(call)], INT, nulls=Nulls.IGNORES)


def _size(lists: Vector) -> Vector:
    return Vector(INT, extents(lists)[1].astype(np.int32))


def _size_or_minus_one(lists: Vector) -> Vector:
    return Vector(INT, np.where(lists.valid_mask, _size(lists).values, -1))
