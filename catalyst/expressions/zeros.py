"""-0.0 equals 0.0, and a group or a set that holds either shows 0.0."""

from __future__ import annotations

from catalyst.expressions.base import Alias, Expression, Named, unaliased
from columnar import Batch, Vector, nested
from columnar.lazy import lazy
from columnar.types import ArrayType, DataType, FloatingType, StructType


class PositiveZero(Expression):
    child: Expression

    @lazy
    def type(self) -> DataType:
        return self.child.type

    def evaluate(self, batch: Batch) -> Vector:
        return without_negative_zeros(self.child.evaluate(batch))


def as_group_key(key: Named) -> Named:
    return Alias.to(key.attribute, PositiveZero(unaliased(key))) if _has_floats(key.type) else key


def without_negative_zeros(values: Vector) -> Vector:
    match values.type:
        case FloatingType():
            return Vector(values.type, values.values + 0, values.valid)
        case ArrayType() if _has_floats(values.type):
            offsets, elements = nested.list_parts(values)
            return nested.make_lists(values.type, offsets, without_negative_zeros(elements), values.valid)
        case StructType() if _has_floats(values.type):
            fields = list(map(without_negative_zeros, nested.struct_fields(values)))
            return nested.make_structs(values.type, fields, len(values), values.valid)
    return values


def _has_floats(type: DataType) -> bool:
    return any(isinstance(part, FloatingType) for part in type.walk())
