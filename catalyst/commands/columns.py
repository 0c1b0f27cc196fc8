"""Declaring columns: their types as written, and their defaults."""

from __future__ import annotations

from collections.abc import Iterable

from catalyst.catalog.definitions import Table, quoted
from catalyst.catalog.tables import TableSource
from catalyst.commands import errors
from catalyst.commands.environment import Environment
from catalyst.errors import AnalysisError, DataError
from catalyst.expressions.base import Alias, Attribute, Expression, Literal
from catalyst.expressions.casts import cast, store_cast
from catalyst.expressions.casts.rules import plain
from catalyst.logical.commands import ColumnDefinition
from catalyst.logical.operators import Project, Relation
from catalyst.logical.plan import LogicalPlan, Subquery
from catalyst.logical.unresolved import ColumnName
from catalyst.parser import parse_expression
from catalyst.settings import ANSI
from columnar.types import STRING, DataType, SizedStringType, StructField, StructType


def schema_of(columns: Iterable[ColumnDefinition]) -> StructType:
    return StructType(tuple(StructField(column.name, column.type, column.comment) for column in columns))


def declared_schema(plan: LogicalPlan) -> StructType:
    """The plan's columns. Those that come straight from a table keep its CHAR and VARCHAR."""
    declared: dict[int, DataType] = {}
    for node in reversed(list(plan.walk())):
        if isinstance(node, Relation) and isinstance(node.source, TableSource):
            types = node.source.table.schema.types
            declared |= {column.id: types[position] for column, position in zip(node.output, node.positions)}
        for alias in node.columns if isinstance(node, Project) else ():
            if isinstance(alias, Alias) and isinstance(alias.child, Attribute) and alias.child.id in declared:
                declared[alias.id] = declared[alias.child.id]
    nested = {id: type for id, type in declared.items() if not isinstance(type, SizedStringType)}
    return StructType(
        tuple(StructField(c.name, c.declared or nested.get(c.id, c.type), c.comment) for c in plan.output)
    )


def defaults_of(columns: Iterable[ColumnDefinition], environment: Environment) -> dict[str, str]:
    """Checked, for `Table.defaults`."""
    defaults = {}
    for column in columns:
        if not column.nullable:
            environment.control.warnings.append(
                f"As in Spark, NOT NULL on {quoted(column.name)} is not enforced."
            )
        if column.default is not None:
            constant_default(column.default.text, StructField(column.name, column.type), environment)
            defaults[column.name] = column.default.text
    return defaults


def default_for(column: StructField, table: Table, environment: Environment) -> Literal:
    text = table.defaults.get(column.name)
    return Literal(None, plain(column.type)) if text is None else constant_default(text, column, environment)


def constant_default(text: str, column: StructField, environment: Environment) -> Literal:
    def invalid(sub: str, problem: str) -> errors.InvalidDefault:
        return errors.InvalidDefault(sub=sub, name=quoted(column.name), problem=problem)

    written, settings = parse_expression(text), environment.settings.overridden({ANSI.key: "true"})
    if written.contains(Subquery):
        raise invalid("SUBQUERY_EXPRESSION", "cannot have a subquery")
    try:
        value = environment.analyzer.resolve_expression(written)
    except AnalysisError as error:
        sub = "NOT_CONSTANT" if written.contains(ColumnName) else "UNRESOLVED_EXPRESSION"
        raise invalid(sub, f"cannot be resolved: {error.message.rstrip('.')}") from None
    if not value.foldable:
        raise invalid("NOT_CONSTANT", "must be a constant")
    try:
        value = cast(value, column.type, settings) if value.type == STRING else value
        return Literal(store_cast(value, column.type, settings).constant_value(), plain(column.type))
    except (AnalysisError, DataError):
        raise invalid("DATA_TYPE", f"is not a value of type {column.type.sql}") from None


def is_default_keyword(expression: Expression) -> bool:
    return isinstance(expression, ColumnName) and [part.lower() for part in expression.parts] == ["default"]
