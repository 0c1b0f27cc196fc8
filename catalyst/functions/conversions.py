"""Casts that are written as calls, and the name of a value's type."""

from __future__ import annotations

from catalyst.expressions.base import Expression, Literal
from catalyst.expressions.casts import cast
from catalyst.expressions.function import Invocation, function
from columnar import types as t

_TARGETS = {
    type.keyword: type
    for type in (
        *(t.BOOLEAN, t.TINYINT, t.SMALLINT, t.INT, t.BIGINT, t.FLOAT, t.DOUBLE, t.DecimalType()),
        *(t.DATE, t.TIMESTAMP, t.BINARY, t.STRING),
    )
}


@function(*_TARGETS, arity=1, display=lambda _, args: args[0])
def cast_by_name(call: Invocation) -> Expression:
    """A value cast to the type that the function is named after.

    > SELECT int('12'), string(1.50), decimal(2.5), boolean('yes')
    12 | 1.50 | 3 | true
    """
    return cast(call.args[0], _TARGETS[call.name], call.settings, origin=call.origin)


@function("typeof", arity=1)
def typeof(call: Invocation) -> Expression:
    """The type of a value, as DDL spells it.

    > SELECT typeof(1.50), typeof(array(1L))
    decimal(3,2) | array<bigint>
    """
    return Literal(call.types[0].name, t.STRING)
