"""An Iceberg table's schema as our columns, and the other way round. Types correspond as they do in Spark."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from pyiceberg import types as ice
from pyiceberg.expressions.literals import literal
from pyiceberg.schema import Schema
from pyiceberg.table.name_mapping import MappedField, NameMapping

from catalyst.errors import Unsupported
from catalyst.expressions.casts.rules import plain
from catalyst.sources.errors import TypeNotStorable
from catalyst.sources.lake.columns import Column, Layout, parts_of
from catalyst.sources.lake.log import Definition
from columnar import types as t

_BOTH_WAYS: dict[type[ice.IcebergType], t.DataType] = {
    ice.BooleanType: t.BOOLEAN,
    ice.IntegerType: t.INT,
    ice.LongType: t.BIGINT,
    ice.FloatType: t.FLOAT,
    ice.DoubleType: t.DOUBLE,
    ice.DateType: t.DATE,
    ice.TimestampType: t.TIMESTAMP_NTZ,
    ice.TimestamptzType: t.TIMESTAMP,
    ice.StringType: t.STRING,
    ice.BinaryType: t.BINARY,
}
ONLY_READ: dict[type[ice.IcebergType], t.DataType] = {
    ice.UUIDType: t.STRING,
    ice.FixedType: t.BINARY,
    ice.TimestampNanoType: t.TIMESTAMP_NTZ,
    ice.TimestamptzNanoType: t.TIMESTAMP,
}
_WRITTEN = {ours: theirs for theirs, ours in _BOTH_WAYS.items()} | dict.fromkeys(
    (t.TINYINT, t.SMALLINT), ice.IntegerType
)


def layout_of(schema: Schema, mapping: NameMapping | None) -> Layout:
    """`mapping` names the columns of files that were added from outside, and so have no field ids."""
    names = {field.field_id: tuple(field.names) for field in _mapped(mapping or ())}
    return Layout(tuple(_column(field, names, is_nested=False) for field in schema.fields), by_id=True)


def _mapped(fields: Any) -> Iterator[MappedField]:
    for field in fields:
        yield field
        yield from _mapped(field.fields or ())


def _column(field: ice.NestedField, names: Mapping[int | None, tuple[str, ...]], is_nested: bool) -> Column:
    kind, is_uuid = field.field_type, isinstance(field.field_type, ice.UUIDType)
    children = tuple(_column(child, names, is_nested=True) for child in _fields_in(kind))
    type = _type(kind, [child.field for child in children])
    if type is None or (is_nested and is_uuid):
        raise Unsupported(
            feature=f"The type {kind} of the Iceberg {'field' if is_nested else 'column'} `{field.name}`"
        )
    default = field.initial_default
    if default is not None:
        if is_nested or children or kind.__class__ in ONLY_READ:
            raise Unsupported(feature=f"The initial default of the Iceberg field `{field.name}`")
        default = internal(literal(default).to(kind).value, type)
    former_names = names.get(field.field_id, ())
    return Column(
        field.name,
        type,
        field.name,
        field.field_id,
        children,
        field.required,
        field.doc,
        default,
        former_names,
        is_uuid,
    )


def _fields_in(kind: ice.IcebergType) -> tuple[ice.NestedField, ...]:
    if isinstance(kind, ice.ListType):
        return (kind.element_field,)
    if isinstance(kind, ice.MapType):
        return kind.key_field, kind.value_field
    return kind.fields if isinstance(kind, ice.StructType) else ()


def _type(kind: ice.IcebergType, parts: list[t.StructField]) -> t.DataType | None:
    match kind:
        case ice.DecimalType():
            return t.DecimalType(kind.precision, kind.scale)
        case ice.StructType():
            return t.StructType(tuple(parts))
        case ice.ListType():
            return t.ArrayType(parts[0].type)
        case ice.MapType():
            return t.MapType(parts[0].type, parts[1].type)
    return (_BOTH_WAYS | ONLY_READ).get(type(kind))


def internal(value: Any, type: t.DataType) -> Any:
    """The library's form of a value is ours, but for decimals."""
    if isinstance(value, Decimal) and isinstance(type, t.DecimalType):
        numerator, denominator = value.as_integer_ratio()
        return numerator * 10**type.scale // denominator
    return value


def external(value: Any, type: t.DataType) -> Any:
    return (
        Decimal(f"{value}e-{type.scale}") if isinstance(type, t.DecimalType) and value is not None else value
    )


def schema_of(
    definition: Definition, kept: Mapping[str, ice.NestedField], ids: Iterator[int], schema_id: int
) -> Schema:
    """The `kept` columns stay under their ids, if their files can be read as the new type."""
    fields = []
    for column in definition.schema.fields:
        new = _field(column, ids).model_copy(update={"required": column.name in definition.required})
        if (old := kept.get(column.name)) and can_become(old, column.type):
            is_same = _column(old, {}, False).type == _column(new, {}, False).type
            changed = {"name": new.name, "doc": new.doc, "required": new.required}
            new = old.model_copy(update=changed | ({} if is_same else {"field_type": new.field_type}))
        fields.append(new)
    return Schema(*fields, schema_id=schema_id)


def can_become(field: ice.NestedField, new: t.DataType) -> bool:
    """The spec's type promotions."""
    old = _column(field, {}, False).type
    if isinstance(old, t.DecimalType) and isinstance(new, t.DecimalType):
        return old.scale == new.scale and old.precision <= new.precision
    return old == plain(new) or (old, new) in ((t.INT, t.BIGINT), (t.FLOAT, t.DOUBLE))


def _field(field: t.StructField, ids: Iterator[int]) -> ice.NestedField:
    id, type = next(ids), plain(field.type)
    parts = [_field(part, ids) for part in parts_of(type)]
    kind: ice.IcebergType
    match type:
        case t.StructType() if parts:
            kind = ice.StructType(*parts)
        case t.ArrayType():
            kind = ice.ListType(parts[0].field_id, parts[0].field_type, element_required=False)
        case t.MapType():
            key, value = parts
            kind = ice.MapType(
                key.field_id, key.field_type, value.field_id, value.field_type, value_required=False
            )
        case t.DecimalType():
            kind = ice.DecimalType(type.precision, type.scale)
        case _ if type in _WRITTEN:
            kind = _WRITTEN[type]()
        case _:
            raise TypeNotStorable(format="iceberg", name=field.name, type=field.type.sql)
    return ice.NestedField(id, field.name, kind, required=False, doc=field.comment)
