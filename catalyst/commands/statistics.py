"""ANALYZE TABLE. Its figures are for DESCRIBE; the optimizer reads the files' own, which are never out of date."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from catalyst.catalog.access import OWN
from catalyst.catalog.definitions import Table, TableKind, View, quoted
from catalyst.catalog.tables import TableSnapshot
from catalyst.commands import errors, targets
from catalyst.commands.environment import Environment, handles
from catalyst.errors import Unsupported
from catalyst.expressions.base import Attribute, Expression, Literal
from catalyst.logical import commands
from catalyst.logical import unresolved as u
from catalyst.logical.operators import Relation
from columnar.types import (
    BIGINT,
    INT,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    BinaryType,
    DataType,
    StringType,
    StructField,
)

COLUMN_FIGURES = ("min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len")
_TIME_PATTERNS: dict[DataType, str] = {
    TIMESTAMP: "yyyy-MM-dd HH:mm:ss.SSSSSS Z",
    TIMESTAMP_NTZ: "yyyy-MM-dd HH:mm:ss.SSSSSS",
}


@handles(commands.AnalyzeTable)
def analyze_table(command: commands.AnalyzeTable, environment: Environment) -> None:
    if isinstance(view := targets.relation(command.name, environment), View):
        _analyze_view(view, command, environment)
        return
    table = targets.table(command.name, environment, "ANALYZE TABLE", OWN)
    if targets.selection(command.partition, table, environment).keys() == set(
        range(table.partition_count or 1)
    ):
        targets.existing_partition(command.partition, table, environment)
    columns = [column for column in table.schema.fields if command.all_columns and _is_flat(column)]
    for name in command.columns:
        place = targets.position(name, table.schema.names, environment.settings)
        if place is None:
            raise errors.ColumnNotFound(name=quoted(name), table=table.full_name)
        if not _is_flat(table.schema.fields[place]):
            raise Unsupported(
                sub="ANALYZE_UNSUPPORTED_COLUMN_TYPE", feature=f"Analyzing the nested {quoted(name)}"
            )
        columns.append(table.schema.fields[place])
    _analyze(table, columns, command.no_scan, environment)


def _analyze_view(view: View, command: commands.AnalyzeTable, environment: Environment) -> None:
    """Spark allows it for the columns of a cached view. Here the cache has those figures already."""
    if not (command.columns or command.all_columns):
        if view.temporary:
            raise errors.ExpectedPermanentView(operation="ANALYZE TABLE", name=view.full_name)
    elif environment.cache.lookup(environment.analyzer.analyze(u.TableName(command.name))):
        return
    sub = "ANALYZE_UNCACHED_TEMP_VIEW" if view.temporary else "ANALYZE_VIEW"
    raise Unsupported(sub=sub, feature="ANALYZE TABLE on a view")


@handles(commands.AnalyzeTables)
def analyze_tables(command: commands.AnalyzeTables, environment: Environment) -> None:
    catalog = environment.catalog
    name = catalog.database_name(command.database) if command.database else environment.settings.database
    for table in catalog.relations(catalog.database(name).name):
        is_stored = isinstance(table, Table) and table.kind is not TableKind.SERVED
        if is_stored and isinstance(table, Table) and catalog.shared.access.allows(catalog.user, OWN, table):
            _analyze(table, [], command.no_scan, environment)


def _is_flat(column: StructField) -> bool:
    return column.type.dtype is not None or isinstance(column.type, StringType | BinaryType)


def _analyze(table: Table, columns: list[StructField], no_scan: bool, environment: Environment) -> None:
    source = environment.catalog.shared.source_of(table, environment.settings)
    snapshot = source.snapshot()
    if isinstance(snapshot, TableSnapshot):
        sizes = [file.size for file in snapshot.commit.files] + [file.size for file in snapshot.listed]
    else:
        sizes = [split.size for split in snapshot.splits]
    found: dict[str, Any] = {"bytes": sum(sizes)}
    if not no_scan:
        rows = Relation.of(source)
        figures = [
            f
            for column in columns
            for f in _figures(column, rows.output[table.schema.names.index(column.name)])
        ]
        items = tuple(u.UnresolvedCast(figure, STRING) for figure in (_count(), *figures))
        ((count, *texts),) = [row for batch in environment.run(u.Select(items, rows)) for row in batch.rows()]
        each = len(COLUMN_FIGURES)
        by_name = {column.name: texts[i * each : (i + 1) * each] for i, column in enumerate(columns)}
        found |= {"rows": int(count), "columns": {**table.statistics.get("columns", {}), **by_name}}
    targets.alter(table, environment, lambda old: replace(old, statistics={**old.statistics, **found}))


def _count() -> Expression:
    return u.operator("count", Literal(1, INT))


def _figures(field: StructField, column: Attribute) -> list[Expression]:
    nulls, distinct = (
        u.operator("-", _count(), u.operator("count", column)),
        u.operator("count", column, distinct=True),
    )
    if field.type.dtype is not None:
        width = Literal(field.type.dtype.itemsize, INT)
        bounds = [u.operator("min", column), u.operator("max", column)]
        if pattern := _TIME_PATTERNS.get(field.type):
            bounds = [u.operator("date_format", bound, Literal(pattern, STRING)) for bound in bounds]
        return [*bounds, nulls, distinct, width, width]
    length, unknown = u.operator("length", column), Literal(None, STRING)
    mean = u.UnresolvedCast(u.operator("ceil", u.operator("avg", length)), BIGINT)
    assumed = Literal(
        20 if isinstance(field.type, StringType) else 100, INT
    )  # Spark's, with no value to measure
    lengths = [u.operator("coalesce", figure, assumed) for figure in (mean, u.operator("max", length))]
    return [unknown, unknown, nulls, distinct, *lengths]
