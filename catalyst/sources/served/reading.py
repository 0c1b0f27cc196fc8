"""One table from served files that each have their own notations."""

from __future__ import annotations

from collections.abc import Sequence

from catalyst.expressions.casts import Mode, convert
from catalyst.expressions.semistructured.json_inference import common_type
from catalyst.sources.served.notations import TEXT, Notation, without_missing
from columnar import Constant, Vector
from columnar import types as t


def common_schema(files: Sequence[Sequence[t.StructField]]) -> t.StructType | None:
    """Every file's columns, matched by name. VOID stands for a column without values."""
    merged: dict[str, t.StructField] = {}
    for fields in files:
        for field in fields:
            known = merged.get(field.name.lower(), field)
            merged[field.name.lower()] = t.StructField(known.name, _wider(known.type, field.type))
    done = [t.StructField(f.name, t.STRING if f.type == t.VOID else f.type) for f in merged.values()]
    return t.StructType(tuple(done)) if done else None


def _wider(left: t.DataType, right: t.DataType) -> t.DataType:
    return t.TIMESTAMP if {left, right} == {t.DATE, t.TIMESTAMP} else common_type(left, right)


def read_as(cells: Vector, notation: Notation, column: t.StructField, zone: str) -> Vector:
    """Cells, all written in `notation`, as the table's column, whose type other files or versions decided."""
    if column.type == t.STRING:
        return cells
    cells = without_missing(cells)
    if cells.null_count == len(cells):
        return Constant.null(column.type, len(cells))
    if notation == TEXT or _wider(notation.type, column.type) != column.type:
        raise ValueError(
            f"its column `{column.name}` now holds {notation.type.sql} values, but was {column.type.sql} when "
            "the table was opened. Serve the file again"
        )
    return convert(notation.read(cells, zone), column.type, Mode.ANSI, zone)
