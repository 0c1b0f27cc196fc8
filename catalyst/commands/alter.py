"""ALTER TABLE and ALTER VIEW, apart from partitions and a view's query."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from catalyst.catalog import partitions
from catalyst.catalog.access import OWN
from catalyst.catalog.definitions import CLUSTERING, Name, Table, TableKind, View, quoted
from catalyst.catalog.errors import TableAlreadyExists, TableChanged
from catalyst.catalog.serdes import SERDES
from catalyst.catalog.writing import Change
from catalyst.commands import errors, targets
from catalyst.commands.cache import claimant, staying_cached
from catalyst.commands.columns import constant_default, default_for, defaults_of, schema_of
from catalyst.commands.environment import Environment, handles
from catalyst.commands.storage import serde_options
from catalyst.commands.tables import check_not_reserved, clustered, with_properties
from catalyst.commands.views import temporary_last_part
from catalyst.errors import Unsupported
from catalyst.expressions.base import Alias
from catalyst.logical import commands
from catalyst.logical.operators import Project, Relation
from catalyst.sources import file_format
from columnar.types import DataType, StructType


def _refused(what: str, table: Table) -> Unsupported:
    return Unsupported(sub="TABLE_OPERATION", feature=f"{what} on {table.full_name}")


def _altered(name: Name, is_view: bool, environment: Environment) -> Table | View:
    found = targets.relation(name, environment)
    if is_view and isinstance(found, Table):
        raise errors.ExpectedView(sub="USE_ALTER_TABLE", operation="ALTER VIEW", name=found.full_name)
    if not is_view and isinstance(found, View):
        raise errors.ExpectedTable(sub="USE_ALTER_VIEW", operation="ALTER TABLE", name=found.full_name)
    targets.require(OWN, found, environment)
    targets.check_not_served(found, "ALTER TABLE")
    return found


def _permanent(name: Name, is_view: bool, environment: Environment) -> Table | View:
    found = _altered(name, is_view, environment)
    if found.temporary:
        raise errors.ExpectedPermanentView(operation="Changing properties", name=found.full_name)
    return found


@handles(commands.RenameTable)
def rename(command: commands.RenameTable, environment: Environment) -> None:
    catalog = environment.catalog
    if view := catalog.temporary_view(command.name, environment.settings):
        new_name = command.new_name[-1:] if view.database else command.new_name
        if len(new_name) > 1:
            raise errors.RenameIntoDatabase(name=view.full_name)
        moved = replace(view, name=temporary_last_part(new_name, environment))
        catalog.add_view(moved, replace=False)
        catalog.drop_view(view, renamed=True)
        environment.cache.renamed(*claimant(moved, environment))
        return
    found = _altered(command.name, command.is_view, environment)
    with (
        staying_cached(found, environment, command.new_name[-1].lower()),
        catalog.shared.store.transaction() as transaction,
    ):
        old = _altered(command.name, command.is_view, environment)
        full_name = command.new_name if len(command.new_name) > 1 else (old.database or "", *command.new_name)
        if catalog.qualify(full_name, environment.settings)[0] != old.database:
            raise errors.RenameAcrossDatabases(name=old.full_name)
        database, name = targets.place_for(full_name, environment)
        if taken := catalog.shared.relation(database, name):
            raise TableAlreadyExists(name=taken.full_name)
        transaction.rename(old, replace(old, name=name))


@handles(commands.SetTableProperties)
def set_properties(command: commands.SetTableProperties, environment: Environment) -> None:
    found = _permanent(command.name, command.is_view, environment)
    _redefine(found, environment, lambda old: with_properties(old, command.properties))


@handles(commands.UnsetTableProperties)
def unset_properties(command: commands.UnsetTableProperties, environment: Environment) -> None:
    def unset(old: Table | View) -> Table | View:
        kept = {key: value for key, value in old.properties.items() if key not in command.keys}
        return replace(old, properties=kept, comment=None if "comment" in command.keys else old.comment)

    check_not_reserved(command.keys)
    _redefine(_permanent(command.name, command.is_view, environment), environment, unset)


@handles(commands.ClusterTable)
def cluster_table(command: commands.ClusterTable, environment: Environment) -> None:
    def changed(old: Table) -> Table:
        others = {key: value for key, value in old.properties.items() if key != CLUSTERING}
        return clustered(replace(old, properties=others), command.columns, environment)

    targets.alter(targets.table(command.name, environment, "CLUSTER BY", OWN), environment, changed)


@handles(commands.CommentOnTable)
def comment_on_table(command: commands.CommentOnTable, environment: Environment) -> None:
    table = targets.table(command.name, environment, "COMMENT ON TABLE", OWN)
    targets.alter(table, environment, lambda old: replace(old, comment=command.comment))


@handles(commands.SetTableLocation)
def set_location(command: commands.SetTableLocation, environment: Environment) -> None:
    table = targets.table(command.name, environment, "SET LOCATION", OWN)
    shared = environment.catalog.shared
    path = shared.paths.for_table(environment.catalog.user, command.location, environment.settings, table)

    def moved(old: Table) -> Table:
        if not command.partition:
            if old.kind is TableKind.MANAGED:
                raise _refused("SET LOCATION, which would abandon a managed table's rows,", old)
            stay = partitions.folders_of(replace(old, discovers=False)) if old.partition_count else {}
            return replace(old, location=path, partitions=stay)
        partition = targets.existing_partition(command.partition, old, environment)
        if any(file.partition == partition for file in shared.sources.latest(old).files):
            raise _refused("SET LOCATION, which would abandon a managed partition's rows,", old)
        return replace(old, partitions={**old.partitions, partition: path})

    targets.alter_between_writes(table, environment, moved)


@handles(commands.SetTableSerde)
def set_serde(command: commands.SetTableSerde, environment: Environment) -> None:
    table = targets.table(command.name, environment, "SET SERDE", OWN)
    if command.partition:
        raise _refused("A serde for a single partition", table)
    if command.serde and (table.format not in SERDES or command.serde != SERDES[table.format].library):
        raise _refused("Changing the serde", table)
    options = serde_options(table.format, dict(command.properties))
    file_format(table.format, {**table.options, **options}, environment.settings)
    _redefine(table, environment, lambda old: replace(old, options={**old.options, **options}))


@handles(commands.AddColumns)
def add_columns(command: commands.AddColumns, environment: Environment) -> None:
    table = targets.table(command.name, environment, "ADD COLUMNS", OWN)
    added = [column.definition for column in command.columns]
    if any(column.parent or not column.definition.nullable for column in command.columns):
        raise _refused("Adding a nested or NOT NULL column", table)
    if any(column.position for column in command.columns):
        environment.control.warnings.append("As in Spark, new columns go last, whatever FIRST or AFTER says.")
    defaults, new = defaults_of(added, environment), schema_of(added)

    def widened(old: Table) -> Table:
        schema = StructType((*old.data_columns, *new.fields, *old.partition_columns))
        targets.check_distinct(schema.names, environment.settings)
        wider = replace(old, schema=schema, defaults={**old.defaults, **defaults})
        targets.check_storable(wider, environment)
        return wider

    if not defaults:
        _redefine(table, environment, widened)
        return
    with staying_cached(table, environment):
        _rewrite_with_defaults(table, widened, environment)
        environment.catalog.shared.dropped(table)


def _redefine(table: Table | View, environment: Environment, change: Callable[[Any], Any]) -> None:
    """For a change that may alter how a table's files become rows."""
    if isinstance(table, View) or table.is_lake:
        targets.alter(table, environment, change)
        return
    with staying_cached(table, environment):
        targets.alter_between_writes(table, environment, change)
        environment.catalog.shared.dropped(table)


def _rewrite_with_defaults(table: Table, widened: Callable[[Table], Table], environment: Environment) -> None:
    """The rows that are already there get the new columns' defaults too."""
    shared = environment.catalog.shared
    with targets.begin_write(environment) as write:
        write.lock([table])
        old = shared.sources.latest(table).table
        if partitions.folders_of(old) or old.location:
            raise _refused("Adding a column with a DEFAULT to files outside the warehouse", old)
        new, rows = widened(old), Relation.of(shared.source_of(old, environment.settings))
        known = {column.name: column for column in rows.output}
        columns = [
            known.get(f.name) or Alias.fresh(default_for(f, new, environment), f.name)
            for f in new.schema.fields
        ]
        change = Change(
            new, replaces=[{}], keeps_partitions=True, define=lambda _: _unchanged(old, environment)
        )
        write.stage(change, environment.run(Project(tuple(columns), rows)))
        write.commit()


def _unchanged(table: Table, environment: Environment) -> bool:
    if targets.latest(table, environment) is not table:
        raise TableChanged(name=table.full_name, sub="METADATA_COLUMNS_MISMATCH")
    return True


@handles(commands.AlterColumns)
def alter_columns(command: commands.AlterColumns, environment: Environment) -> None:
    def changed(table: Table) -> Table:
        for change in command.changes:
            table = _with_change(table, change, environment)
        return table

    table = targets.table(command.name, environment, "ALTER COLUMN", OWN)
    _redefine(table, environment, changed)


def _with_change(table: Table, change: commands.ColumnChange, environment: Environment) -> Table:
    place = targets.column_position(change.column[0], table, environment.settings)
    if len(change.column) > 1 or change.position or change.nullable is not None:
        raise _refused("Moving a column, altering a nested one, or changing NOT NULL", table)
    fields, defaults = list(table.schema.fields), dict(table.defaults)
    column = fields[place]
    if place >= len(table.data_columns):
        raise errors.CannotAlterPartitionColumn(name=quoted(column.name))
    if change.new_name is not None or (change.type and _stored(change.type) != _stored(column.type)):
        raise errors.CannotChangeColumn(name=quoted(column.name))
    comment = change.comment if change.comment is not None or change.drop_comment else column.comment
    fields[place] = replace(column, type=change.type or column.type, comment=comment)
    if change.drop_default:
        defaults.pop(column.name, None)
    if change.default is not None:
        constant_default(change.default.text, column, environment)
        defaults[column.name] = change.default.text
    return replace(table, schema=StructType(tuple(fields)), defaults=defaults)


def _stored(type: DataType) -> str:
    """The part of a type that the files depend on, which a collation is not."""
    return type.sql.replace(" COLLATE UTF8_LCASE", "")


@handles(commands.RenameColumn)
@handles(commands.DropColumns)
@handles(commands.ReplaceColumns)
def refuse_column_change(
    command: commands.RenameColumn | commands.DropColumns | commands.ReplaceColumns, environment: Environment
) -> None:
    table = targets.table(command.name, environment, "ALTER TABLE", OWN)
    raise _refused("Renaming, dropping or replacing columns (CREATE OR REPLACE TABLE can)", table)
