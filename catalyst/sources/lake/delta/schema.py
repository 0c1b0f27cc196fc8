"""A Delta table's schema: Spark's JSON form, with comments, lengths and column mapping in each field's metadata."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from catalyst.errors import Unsupported
from catalyst.expressions.semistructured.schema_json import type_from_json, type_to_json
from catalyst.sources.errors import TypeNotStorable
from catalyst.sources.lake.columns import Column, Layout, parts_of, with_parts
from catalyst.sources.lake.log import Definition
from columnar import types as t

Form = dict[str, Any]

_ID = "delta.columnMapping.id"
_PHYSICAL_NAME = "delta.columnMapping.physicalName"
_SIZED_STRING = "__CHAR_VARCHAR_TYPE_STRING"
_UNSTORABLE = (t.NullType, t.AnsiIntervalType, t.CalendarIntervalType, t.VariantType)


def layout_of(schema: Form, mapping: str) -> Layout:
    """`mapping` is the table's column mapping mode: none, name or id."""
    return Layout(tuple(_column(field, mapping != "none") for field in schema["fields"]), mapping == "id")


def _column(field: Form, is_mapped: bool) -> Column:
    name: str = field["name"]
    form, metadata = field["type"], field.get("metadata") or {}
    children = tuple(_column(child, is_mapped) for child in _fields_in(form))
    try:
        type = with_parts(type_from_json(form), [child.field for child in children])
    except ValueError:
        raise Unsupported(feature=f"The type of the Delta column `{name}`, {form},") from None
    if sized := re.fullmatch(r"(var)?char\((\d+)\)", metadata.get(_SIZED_STRING, "")):
        type = (t.VarcharType if sized[1] else t.CharType)(length=int(sized[2]))
    mapped: Form = metadata if is_mapped else {}
    stored_name, required = mapped.get(_PHYSICAL_NAME, name), not field["nullable"]
    return Column(name, type, stored_name, mapped.get(_ID), children, required, metadata.get("comment"))


def _fields_in(form: Form | str) -> list[Form]:
    match form:
        case {"type": "struct", "fields": list(fields)}:
            return fields
        case {"type": "array", "elementType": element, "containsNull": nullable}:
            return [{"name": "element", "type": element, "nullable": nullable}]
        case {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": nullable}:
            return [
                {"name": "key", "type": key, "nullable": True},
                {"name": "value", "type": value, "nullable": nullable},
            ]
    return []


def metadata_in(form: Form | str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The name and metadata of each field, at any depth."""
    for field in _fields_in(form):
        yield field["name"], field.get("metadata") or {}
        yield from metadata_in(field["type"])


def form_of(definition: Definition, ids: Iterator[int] | None) -> Form:
    """With `ids`, for a table with column mapping."""
    for column in definition.schema.fields:
        if any(map(_is_unstorable, column.type.walk())):
            raise TypeNotStorable(format="delta", name=column.name, type=column.type.sql)
    fields = [
        _field_form(f, ids) | {"nullable": f.name not in definition.required}
        for f in definition.schema.fields
    ]
    return {"type": "struct", "fields": fields}


def _is_unstorable(type: t.DataType) -> bool:
    is_collated = (
        isinstance(type, t.StringType) and not isinstance(type, t.SizedStringType) and type != t.STRING
    )
    return is_collated or isinstance(type, _UNSTORABLE) or type == t.StructType()


def _field_form(field: t.StructField, ids: Iterator[int] | None) -> Form:
    metadata: Form = {} if ids is None else {_ID: next(ids), _PHYSICAL_NAME: f"col-{uuid.uuid4()}"}
    if field.comment is not None:
        metadata["comment"] = field.comment
    if isinstance(field.type, t.SizedStringType):
        metadata[_SIZED_STRING] = field.type.name
    return {"name": field.name, "type": _type_form(field.type, ids), "nullable": True, "metadata": metadata}


def _type_form(type: t.DataType, ids: Iterator[int] | None) -> Form | str:
    if isinstance(type, t.StructType):
        return {"type": "struct", "fields": [_field_form(field, ids) for field in type.fields]}
    keys = ("keyType", "valueType") if isinstance(type, t.MapType) else ("elementType",)
    inner = {key: _type_form(part.type, ids) for key, part in zip(keys, parts_of(type))}
    return type_to_json(type) | inner if inner else type_to_json(type)
