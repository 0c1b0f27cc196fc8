"""Creating and dropping tables."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from catalyst.catalog.access import OWN
from catalyst.catalog.definitions import CLUSTERING, Name, Table, TableKind, View, quoted
from catalyst.catalog.errors import TableAlreadyExists
from catalyst.catalog.paths import CheckedFiles
from catalyst.catalog.store import Transaction
from catalyst.catalog.writing import Change
from catalyst.commands import errors, targets
from catalyst.commands.cache import staying_cached
from catalyst.commands.columns import declared_schema, defaults_of, schema_of
from catalyst.commands.environment import Environment, handles
from catalyst.commands.storage import as_open_csv_reads, storage_of
from catalyst.errors import TableNotFound, Unsupported
from catalyst.logical import commands
from catalyst.logical.operators import Project
from catalyst.logical.plan import LogicalPlan
from catalyst.settings import Setting, boolean
from catalyst.sources import FileSource, storage
from catalyst.sources.errors import CannotInferSchema, OnlyPartitionColumns, PathNotFound
from columnar import types as t

OVERWRITE_LOCATION = Setting(
    "spark.sql.legacy.allowNonEmptyLocationInCTAS",
    "false",
    boolean,
    "Let CREATE TABLE AS replace a folder's files.",
)


@handles(commands.CreateTable)
def create_table(command: commands.CreateTable, environment: Environment) -> None:
    clauses = command.clauses
    database, name = targets.place_for(command.name, environment)
    old = environment.catalog.shared.relation(database, name)
    if not may_create(old, command, environment):
        return
    stored = storage_of(clauses.provider, clauses.hive, clauses.options, environment.settings)
    if command.external and not (clauses.location or stored.path):
        raise errors.ExternalWithoutLocation
    query = None if command.query is None else environment.analyzer.analyze(command.query)
    table = Table(
        database=database,
        name=name,
        schema=schema_of(command.columns) if query is None else declared_schema(query),
        provider=stored.provider,
        format=stored.format,
        options=stored.options,
        defaults=defaults_of(command.columns, environment),
        comment=clauses.comment,
        owner=environment.catalog.user,
        zone=environment.settings.zone,
    )
    if isinstance(old, Table):  # under the old key, queries that have already looked it up go on
        table = replace(table, key=old.key)
    location = stored.path if clauses.location is None else clauses.location
    table = located(with_properties(table, clauses.properties), location, environment)
    if query is None:
        table = _with_inferred_columns(table, clauses, environment)
    names = table.schema.names
    if not table.partition_count:
        table = _partitioned(table, clauses, environment)
    table = clustered(table, clauses.cluster_by, environment)
    if query is None and (table.provider, table.format) == ("hive", "csv"):
        table = replace(table, schema=as_open_csv_reads(table))
    if query is not None:
        query = Project(tuple(query.output[names.index(name)] for name in table.schema.names), query)
    _store(table, query, command, environment)


@handles(commands.CreateTableLike)
def create_table_like(command: commands.CreateTableLike, environment: Environment) -> None:
    clauses, model = command.clauses, targets.relation(command.like, environment)
    model.check_served()
    database, name = targets.place_for(command.name, environment)
    table = Table(database=database, name=name, schema=model.schema, owner=environment.catalog.user)
    if isinstance(model, Table) and model.kind is not TableKind.SERVED:
        copied = ("provider", "format", "options", "partition_count", "defaults", "buckets", "zone")
        table = replace(table, **{field: getattr(model, field) for field in copied})
    if clauses.provider or clauses.hive:
        stored = storage_of(clauses.provider, clauses.hive, clauses.options, environment.settings)
        table = replace(table, provider=stored.provider, format=stored.format, options=stored.options)
    table = located(with_properties(table, clauses.properties), clauses.location, environment)
    _store(
        table, None, commands.CreateTable(command.name, (), clauses, None, command.if_not_exists), environment
    )


def with_properties(relation: targets.R, properties: commands.Properties) -> targets.R:
    given = dict(properties)
    check_not_reserved(given)
    comment = given.pop("comment", relation.comment)
    return replace(relation, comment=comment, properties={**relation.properties, **given})


def check_not_reserved(keys: Iterable[str]) -> None:
    for key in keys:
        if key in ("owner", "provider", "location", "external"):
            raise Unsupported(sub="SET_TABLE_PROPERTY", feature=f"Changing the reserved property `{key}`")


def clustered(table: Table, names: Sequence[str], environment: Environment) -> Table:
    """As in Spark's own tables, CLUSTER BY is noted and does not change the files."""
    if not names:
        return table
    paths = [[column.name] for column in _columns(table, names, environment)]
    return with_properties(table, ((CLUSTERING, json.dumps(paths, separators=(",", ":"))),))


def _columns(table: Table, names: Sequence[str], environment: Environment) -> list[t.StructField]:
    targets.check_distinct(names, environment.settings)
    places = [targets.position(name, table.schema.names, environment.settings) for name in names]
    if None in places:
        raise errors.ColumnNotDefined(name=quoted(names[places.index(None)]))
    return [table.schema.fields[place or 0] for place in places]


def may_create(old: Table | View | None, command: commands.CreateTable, environment: Environment) -> bool:
    if old is None:
        if command.must_exist:
            raise TableNotFound(name=quoted(*command.name))
        return True
    if command.if_not_exists:
        return False
    if not command.or_replace:
        raise TableAlreadyExists(name=old.full_name)
    targets.require(OWN, old, environment)
    targets.check_not_served(old, "REPLACE TABLE")
    if isinstance(old, View):
        raise errors.ExpectedTable(sub="NO_ALTERNATIVE", operation="REPLACE TABLE", name=old.full_name)
    return True


def located(table: Table, location: str | None, environment: Environment) -> Table:
    shared = environment.catalog.shared
    if location is not None:
        path = shared.paths.for_table(table.owner, location, environment.settings, table)
        table = replace(table, kind=TableKind.EXTERNAL, location=path)
    return shared.store.placed(table)


def _with_inferred_columns(table: Table, clauses: commands.TableClauses, environment: Environment) -> Table:
    """The files give what the statement leaves out: the columns, and the partitioning."""
    declared = table.schema if table.schema.fields else None
    if table.kind is not TableKind.EXTERNAL or table.location is None:
        if declared is None:
            raise CannotInferSchema(path=table.full_name, problem="it has neither columns nor a LOCATION")
        return table
    if declared and (
        clauses.partitioned_by or table.provider == "hive" or storage.look_up(table.location) is not True
    ):
        return table
    try:
        files = environment.catalog.open_files(
            table.format,
            [table.location],
            table.options,
            environment.settings,
            declared and table.plain_schema,
        )
    except PathNotFound:
        raise CannotInferSchema(path=table.location, problem="nothing exists there") from None
    as_declared = {column.name: column for column in table.schema.fields}
    schema = t.StructType(tuple(as_declared.get(column.name, column) for column in files.schema.fields))
    assert isinstance(files, FileSource | CheckedFiles)
    count = len(files.partition_columns)
    return replace(table, schema=schema, partition_count=count, discovers=count > 0)


def _partitioned(table: Table, clauses: commands.TableClauses, environment: Environment) -> Table:
    """With the partition columns last, and the bucketing noted."""
    for part in table.schema.walk():
        if isinstance(part, t.StructType):
            targets.check_distinct(part.names, environment.settings)
    last = _columns(table, clauses.partitioned_by, environment)
    for column in last:
        if column.type.dtype is None and not isinstance(column.type, t.StringType | t.BinaryType):
            raise errors.InvalidPartitionType(type=column.type.sql)
    first = [column for column in table.schema.fields if column not in last]
    if not first:
        raise OnlyPartitionColumns
    if buckets := clauses.buckets:
        names = {
            part: [c.name for c in _columns(table, getattr(buckets, part), environment)]
            for part in ("columns", "sorted_by")
        }
        if both := [column.name for column in last if column.name in names["columns"] + names["sorted_by"]]:
            raise errors.InvalidBuckets(name=quoted(both[0]))
        table = replace(table, buckets={"count": buckets.count, **names})
    return replace(table, schema=t.StructType((*first, *last)), partition_count=len(last))


def _store(
    table: Table, query: LogicalPlan | None, command: commands.CreateTable, environment: Environment
) -> None:
    shared = environment.catalog.shared
    targets.check_storable(table, environment)
    replaced: list[Table | View] = []

    def define(transaction: Transaction) -> bool:
        database, name = targets.place_for(command.name, environment)
        old = shared.relation(database, name)
        if allowed := may_create(old, command, environment):
            if (holder := shared.store.commit(table.key)) and holder.table.qualifier != table.qualifier:
                raise TableAlreadyExists(name=holder.table.full_name)  # it was renamed meanwhile
            replaced.extend(filter(None, [old]))
        return allowed

    with staying_cached(table, environment), targets.begin_write(environment) as write:
        write.lock([table])
        if query is not None or table.kind is TableKind.OWNED:
            _check_location_is_free(table, environment)
        # Replacing a table that owns its folder has to empty that.
        if query is None and not (table.kind is TableKind.OWNED and command.or_replace):
            with shared.store.transaction() as transaction:
                if define(transaction):
                    transaction.create(table, files=())
        else:
            rows = () if query is None else environment.run(query)
            write.stage(Change(table, replaces=[{}], define=define), rows)
            write.commit()
        for old in replaced:
            shared.dropped(old)


def _check_location_is_free(table: Table, environment: Environment) -> None:
    old = environment.catalog.shared.store.commit(table.key)
    if table.location is None or (
        table.kind is TableKind.EXTERNAL and environment.settings[OVERWRITE_LOCATION]
    ):
        return
    is_its_own = (
        old and old.table.location == table.location and table.kind in (old.table.kind, TableKind.EXTERNAL)
    )
    if not is_its_own and any(storage.entries(table.location)):
        raise errors.LocationNotEmpty(path=table.location, setting=OVERWRITE_LOCATION.key)


@handles(commands.DropTable)
def drop_table(command: commands.DropTable, environment: Environment) -> None:
    _drop(command.name, command.if_exists, environment, views_only=False)


@handles(commands.DropView)
def drop_view(command: commands.DropView, environment: Environment) -> None:
    _drop(command.name, command.if_exists, environment, views_only=True)


def _drop(name: Name, if_exists: bool, environment: Environment, views_only: bool) -> None:
    catalog = environment.catalog
    if view := catalog.temporary_view(name, environment.settings):
        catalog.drop_view(view)
        return
    with catalog.shared.store.transaction() as transaction:
        found = catalog.find(name, environment.settings)
        if found is None:
            if if_exists:
                return
            raise TableNotFound(name=quoted(*name))
        if views_only and isinstance(found, Table):
            raise errors.WrongCommand(name=found.full_name)
        targets.require(OWN, found, environment)
        targets.check_not_served(found, "DROP TABLE")
        transaction.remove(found)
    catalog.shared.dropped(found)
