"""Functions that put strings together: joined, repeated, padded or reversed."""

from __future__ import annotations

from importlib import import_module

from catalyst.expressions.base import Expression, Literal
from catalyst.expressions.calls import Nulls
from catalyst.expressions.function import Invocation, function
from catalyst.functions.strings.common import BYTES, TEXT, take_text
from columnar import Vector
from columnar.spans import Spans, joined
from columnar.types import BINARY, STRING, ArrayType


@function("concat", arity=(0, None))
def concat(call: Invocation) -> Expression:
    """Strings, binaries or arrays end to end; NULL if any of them is. `a || b` is the same.

    > SELECT concat('fire', 'steel', 1), 'a' || NULL
    firesteel1 | NULL
    """
    if not call.args:
        return Literal("", STRING)
    if any(isinstance(type, ArrayType) for type in call.types):
        return import_module("catalyst.functions.nested.arrays").bind_concat(call)
    if all(type == BINARY for type in call.types):
        return call.kernel(_concat, call.take(BYTES), BINARY, nulls=Nulls.IGNORES)
    args, type = take_text(call, TEXT)
    return call.kernel(_concat, args, type, nulls=Nulls.IGNORES)


def _concat(*parts: Vector) -> Vector:
    return joined(parts[0].type, [Spans.of(part) for part in parts])
