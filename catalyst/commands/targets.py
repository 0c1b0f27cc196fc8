"""Finding what a command acts on, and checking that its user may."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from catalyst.analyzer.errors import UnresolvedColumn
from catalyst.catalog import partitions
from catalyst.catalog.access import OWN
from catalyst.catalog.definitions import (
    INFORMATION_SCHEMA,
    Database,
    Name,
    Partition,
    Table,
    TableKind,
    View,
    quoted,
)
from catalyst.catalog.errors import InvalidName
from catalyst.catalog.partitions import Selection
from catalyst.catalog.tables import format_of, managed_format
from catalyst.catalog.writing import Write
from catalyst.commands import errors
from catalyst.commands.environment import Environment
from catalyst.errors import TableNotFound, Unsupported
from catalyst.expressions.base import ONE_ROW, Attribute, Expression, Literal
from catalyst.expressions.casts import cast, store_cast
from catalyst.logical.commands import PartitionSpec
from catalyst.parser import parse_expression
from catalyst.settings import ANSI, Settings
from catalyst.sources.errors import DuplicateColumn
from catalyst.sources.partitions import NULL_MARKER, spell_values
from columnar import Batch, Vector
from columnar.types import STRING, StructField, StructType

R = TypeVar("R", Table, View, Table | View)


def relation(name: Name, environment: Environment) -> Table | View:
    catalog = environment.catalog
    found = catalog.find(name, environment.settings) or catalog.lake_path(name, environment.settings)
    if found is None:
        raise TableNotFound(name=quoted(*name))
    if isinstance(found, View):
        return found
    return (
        catalog.shared.lake.current(found) if found.is_lake else catalog.shared.store.with_partitions(found)
    )


def table(name: Name, environment: Environment, operation: str, *privileges: str) -> Table:
    """With any `privileges`, it is about to be changed."""
    found = relation(name, environment)
    if isinstance(found, View):
        raise errors.ExpectedTable(sub="NO_ALTERNATIVE", operation=operation, name=found.full_name)
    for privilege in privileges:
        require(privilege, found, environment)
    if privileges:
        check_not_served(found, operation)
        found.check_served()
    return found


def check_not_served(found: Table | View, operation: str) -> None:
    if isinstance(found, Table) and found.kind is TableKind.SERVED:
        raise Unsupported(
            sub="TABLE_OPERATION", feature=f"{operation} on the read-only table {found.full_name}"
        )


def require(privilege: str, on: Database | Table | View, environment: Environment) -> None:
    environment.catalog.shared.access.require(environment.catalog.user, privilege, on)


def ordinary_database(name: str, environment: Environment, privilege: str) -> Database:
    if name == INFORMATION_SCHEMA:
        raise errors.ReservedDatabase(name=quoted(name))
    database = environment.catalog.database(name)
    require(privilege, database, environment)
    return database


def place_for(name: Name, environment: Environment) -> tuple[str, str]:
    """The database and name of something new."""
    database, last = environment.catalog.qualify(name, environment.settings)
    ordinary_database(database, environment, "CREATE")
    check_name(last)
    return database, last


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w{1,128}", name, re.ASCII):
        raise InvalidName(name=quoted(name))


def alter(found: R, environment: Environment, change: Callable[[R], R]) -> None:
    """Store `change` of the latest definition, which may be newer than `found`."""
    require(OWN, found, environment)
    with environment.catalog.shared.store.transaction() as transaction:
        transaction.put(change(latest(found, environment)))


def alter_between_writes(found: Table, environment: Environment, change: Callable[[Table], Table]) -> None:
    """For a change that a write in progress has to see whole or not at all."""
    with begin_write(environment) as write:
        write.lock([found])
        alter(found, environment, change)


def begin_write(environment: Environment) -> Write:
    catalog = environment.catalog

    def compile_condition(text: str, schema: StructType) -> Callable[[Batch], Vector]:
        columns = [Attribute.fresh(field.name, field.type) for field in schema.fields]
        condition = environment.analyzer.resolve_over(parse_expression(text), [((), columns)])
        return lambda batch: condition.evaluate(batch.rekeyed(range(len(columns)), [c.id for c in columns]))

    return Write(catalog.shared, catalog.user, environment.settings, environment.control, compile_condition)


def current(found: Table, environment: Environment) -> Table:
    """As it is now that the write lock is held. A column may have been added during the wait."""
    if found.is_lake:
        return environment.catalog.shared.lake.current(found)
    return environment.catalog.shared.sources.latest(found).table


def latest(found: R, environment: Environment) -> R:
    """Call it within a transaction."""
    store = environment.catalog.shared.store
    now = store.relation(found.database or "", found.name)
    if type(now) is not type(found) or (isinstance(now, Table) and now.key != found.key):
        raise TableNotFound(name=found.full_name)
    return store.with_partitions(now) if isinstance(now, Table) else now  # type: ignore[return-value]


# Columns


def position(name: str, names: Sequence[str], settings: Settings) -> int | None:
    if settings.case_sensitive:
        return names.index(name) if name in names else None
    return next((i for i, other in enumerate(names) if other.lower() == name.lower()), None)


def column_position(name: str, of: Table, settings: Settings) -> int:
    found = position(name, of.schema.names, settings)
    if found is None:
        hint = f" The columns are {', '.join(map(quoted, of.schema.names[:20]))}."
        raise UnresolvedColumn(sub="WITH_SUGGESTION", name=quoted(name), hint=hint)
    return found


def check_storable(found: Table, environment: Environment) -> None:
    """A managed table must fit its declared format as well, so that the statement would work in Spark."""
    for format in (format_of(found, environment.settings), *([] if found.location else [managed_format()])):
        format.check_schema(StructType(found.plain_schema.fields[: len(found.data_columns)]))


def check_distinct(
    names: Iterable[str], settings: Settings, error: type[Exception] = DuplicateColumn
) -> None:
    seen = set()
    for name in names:
        key = name if settings.case_sensitive else name.lower()
        if key in seen:
            raise error(name=name)  # type: ignore[call-arg]
        seen.add(key)


# Partitions


def static_values(spec: PartitionSpec, of: Table, environment: Environment) -> dict[int, Literal]:
    """The values that a PARTITION clause gives, by place among the partition columns."""
    check_distinct((name for name, _ in spec), environment.settings)
    values = {}
    for name, written in spec:
        place = position(name, of.partition_names, environment.settings)
        if place is None:
            raise errors.PartitionsNotFound(name=of.full_name, partition=f"column {quoted(name)}")
        if written is not None:
            values[place] = _partition_value(written, of.partition_columns[place], environment)
    return values


def _partition_value(written: Expression, column: StructField, environment: Environment) -> Literal:
    strict = environment.settings.overridden({ANSI.key: "true"})
    text = cast(environment.analyzer.resolve_expression(written), STRING, strict).constant_value()
    value = cast(Literal(None if text == NULL_MARKER else text, STRING), column.type, strict)
    return Literal(store_cast(value, column.type, strict, column.name).constant_value(), value.type)


def selection(spec: PartitionSpec, of: Table, environment: Environment) -> Selection:
    values = static_values(spec, of, environment)
    if any(value.value == "" for value in values.values()):
        raise errors.InvalidPartitionSpec(problem="A partition's value cannot be empty.")
    return {
        place: spell_values(value.evaluate(ONE_ROW), of.zone)[0] or None for place, value in values.items()
    }


def whole_partition(spec: PartitionSpec, of: Table, environment: Environment) -> Partition:
    chosen = selection(spec, of, environment)
    if len(chosen) < of.partition_count:
        raise errors.InvalidPartitionSpec(
            problem=f"Give a value for each of {', '.join(of.partition_names)}."
        )
    return tuple(chosen[place] for place in range(of.partition_count))


def existing_partition(spec: PartitionSpec, of: Table, environment: Environment) -> Partition:
    wanted = whole_partition(spec, of, environment)
    found = partitions.matching(of, partitions.all_of(of), [dict(enumerate(wanted))])
    if not found:
        raise errors.PartitionsNotFound(name=of.full_name, partition=partitions.usual_path(of, wanted))
    return min(found, key=str)
