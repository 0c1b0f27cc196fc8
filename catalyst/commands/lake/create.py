"""Creating, replacing and dropping Delta and Iceberg tables, and giving a name to one that exists."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from catalyst.catalog.definitions import Table, TableKind, View, quoted
from catalyst.catalog.errors import TableAlreadyExists
from catalyst.catalog.lake import is_path
from catalyst.catalog.writing import Change, Write
from catalyst.commands import errors, targets
from catalyst.commands.columns import declared_schema, defaults_of, schema_of
from catalyst.commands.environment import HANDLERS, Environment, Handler
from catalyst.commands.insert import insert
from catalyst.commands.lake.dispatch import handles_on_lake
from catalyst.commands.save import SaveFiles
from catalyst.commands.storage import DEFAULT_SOURCE
from catalyst.commands.tables import located, may_create, with_properties
from catalyst.errors import AnalysisError, TableNotFound, Unsupported
from catalyst.expressions.semistructured.options import Options
from catalyst.logical import commands
from catalyst.logical.plan import Command
from catalyst.sources import storage
from catalyst.sources.errors import CannotInferSchema
from catalyst.sources.lake import TABLE_FORMATS, addresses
from catalyst.sources.lake.log import Definition, Version
from catalyst.sources.lake.scan import latest
from columnar import Batch
from columnar.types import ArrayType, MapType, StructType


class DiffersFromExisting(AnalysisError):
    condition, sqlstate = "CREATE_TABLE_DIFFERS_FROM_EXISTING", "42KD7"
    template = "The table at {path} has other {what} than this statement gives: {existing}. Leave them out."


class FolderInUse(AnalysisError):
    condition, sqlstate = "LOCATION_ALREADY_EXISTS", "42710"
    template = "Cannot create a table in {path}: {problem}."


def creation_handler(command: Command, environment: Environment) -> Handler | None:
    """If the statement makes a lake table."""
    handler: Callable[[str, Any, Environment], None]
    match command:
        case commands.CreateTable(clauses=clauses) if not clauses.hive:
            path = environment.catalog.lake_path(command.name, environment.settings)
            format, handler = (
                clauses.provider or (path and path.format) or environment.settings[DEFAULT_SOURCE],
                _create,
            )
        case commands.CreateTableLike(clauses=clauses) if not clauses.hive:
            model = environment.catalog.find(command.like, environment.settings)
            format, handler = clauses.provider or getattr(model, "format", ""), _create_like
        case SaveFiles():
            format, handler = command.format, _save
        case _:
            return None
    return partial(handler, format.lower()) if format.lower() in TABLE_FORMATS else None


def _create_like(format: str, command: commands.CreateTableLike, environment: Environment) -> None:
    model = targets.relation(command.like, environment)
    columns = tuple(commands.ColumnDefinition(f.name, f.type, comment=f.comment) for f in model.schema.fields)
    keys = tuple(model.partitioned_by or model.partition_names) if isinstance(model, Table) else ()
    clauses = replace(command.clauses, partitioned_by=keys)
    _create(
        format, commands.CreateTable(command.name, columns, clauses, None, command.if_not_exists), environment
    )


def _save(format: str, command: SaveFiles, environment: Environment) -> None:
    name, options = (format, storage.locate(command.path)), Options(dict(command.options))
    table = environment.catalog.lake_path(name, environment.settings)
    overwrites = command.mode == "overwrite"
    keeps_columns = command.mode == "append" or (overwrites and not options.flag("overwriteSchema"))
    if table and keeps_columns and _holder(table, environment):
        keys = targets.table(name, environment, "INSERT").partitioned_by
        if command.partitioned_by and [*map(str.lower, command.partitioned_by)] != [*map(str.lower, keys)]:
            raise Unsupported(feature="Writing with another partitioning than the table's")
        insert(
            commands.Insert(name, command.query, overwrites, by_name=True, options=command.options),
            environment,
        )
    else:
        clauses = commands.TableClauses(format, command.options, command.partitioned_by)
        _create(
            format,
            commands.CreateTable(name, (), clauses, command.query, command.mode == "ignore", overwrites),
            environment,
        )


def _create(format: str, command: commands.CreateTable, environment: Environment) -> None:
    lake, clauses = environment.catalog.shared.lake, command.clauses
    table = _placed(command, format, environment)
    if not may_create(_holder(table, environment), command, environment):
        return
    if clauses.buckets:
        raise Unsupported(sub="TABLE_OPERATION", feature=f"CLUSTERED BY for a {format.title()} table")
    query = None if command.query is None else environment.analyzer.analyze(command.query)
    schema = schema_of(command.columns) if query is None else declared_schema(query)
    targets.check_distinct(schema.names, environment.settings)
    as_properties = tuple(option for option in clauses.options if option[0].startswith(f"{format}."))
    table = with_properties(replace(table, comment=clauses.comment), as_properties + clauses.properties)
    with targets.begin_write(environment) as write:
        write.lock([table], pins=False)
        if not may_create(old := _holder(table, environment), command, environment):
            return
        log = lake.log_of(table)
        existing = log.find()
        definition = Definition(
            schema,
            _spelled_as_in(schema, clauses.partitioned_by, environment)
            if schema.fields
            else clauses.partitioned_by,
            frozenset(column.name for column in command.columns if not column.nullable),
            table.comment,
            {key: value for key, value in table.properties.items() if log.keeps_property(key)},
        )
        try:
            if existing and query is None and not (command.or_replace and schema.fields):
                _check_agrees(definition, existing, log.location)
            else:
                _check_is_free(log.location, schema, existing, command)
                rows = () if query is None else environment.run(query)
                statement = "CREATE OR REPLACE TABLE" if command.or_replace else "CREATE TABLE"
                define(
                    write,
                    table,
                    definition,
                    existing,
                    statement + " AS SELECT" * bool(query),
                    rows,
                    environment,
                )
            if is_path(table) or table.metadata_file:  # the commit was all
                return
            if existing is None and environment.catalog.shared.store.iceberg_catalog:
                table = replace(lake.current(table), metadata_file=latest(log).metadata_file)
                _enter(table, old, command, environment)
            else:
                _enter(lake.current(table), old, command, environment)
        except BaseException:
            lake.dropped(table)  # which clears the folder of a managed table that did not come to be
            raise


def define(
    write: Write,
    table: Table,
    definition: Definition,
    replaced: Version | None,
    statement: str,
    rows: Iterable[Batch],
    environment: Environment,
) -> None:
    """Commit a new definition with new rows. The table's history stays."""
    lake = environment.catalog.shared.lake
    if table.location and not addresses.is_address(table.location):  # drafting may already commit
        lake.paths.for_writing(table.owner, table.location, environment.settings, table)
    draft = write.lake.pin(table, lake.log_of(table).draft(definition, replaced))
    write.stage(Change(lake.described(table, draft), replaces=[{}], statement=statement), rows)
    write.commit()


def _placed(command: commands.CreateTable, format: str, environment: Environment) -> Table:
    """The table, without its columns."""
    catalog, clauses = environment.catalog, command.clauses
    if path := catalog.lake_path(command.name, environment.settings):
        if path.format != format or clauses.location:
            raise Unsupported(feature=f"Another format or LOCATION for {quoted(*command.name)}")
        return path
    database, name = targets.place_for(command.name, environment)
    location = clauses.location or Options(dict(clauses.options)).text("path")
    if command.external and not location:
        raise errors.ExternalWithoutLocation
    table = Table(
        database=database,
        name=name,
        schema=StructType(),
        provider=format,
        format=format,
        options={key: value for key, value in clauses.options if key.lower() != "path"},
        defaults=defaults_of([replace(column, nullable=True) for column in command.columns], environment),
        owner=catalog.user,
    )
    Options(table.options).refuse(versionAsOf=None, timestampAsOf=None, replaceWhere=None)
    old = catalog.shared.relation(database, name)
    if isinstance(old, Table) and old.kind is not TableKind.SERVED:
        table = replace(table, key=old.key)
        if old.format == format and (not location or storage.locate(location) == old.location):  # where it is
            return replace(table, kind=old.kind, location=old.location, metadata_file=old.metadata_file)
    return located(table, location, environment)


def _holder(table: Table, environment: Environment) -> Table | View | None:
    """What has the table's name now."""
    shared = environment.catalog.shared
    if is_path(table):
        return table if shared.lake.log_of(table).find() else None
    return shared.relation(table.database or "", table.name)


def _spelled_as_in(
    schema: StructType, partitioned_by: Sequence[str], environment: Environment
) -> tuple[str, ...]:
    def spelled(name: str) -> str:
        place = targets.position(name, schema.names, environment.settings)
        if place is None and not name.endswith(")"):
            raise errors.ColumnNotDefined(name=quoted(name))
        if place is not None and isinstance(schema.types[place], StructType | ArrayType | MapType):
            raise errors.InvalidPartitionType(type=schema.types[place].sql)
        return name if place is None else schema.names[place]

    targets.check_distinct(partitioned_by, environment.settings)
    return tuple(map(spelled, partitioned_by))


def _check_agrees(given: Definition, existing: Version, path: str) -> None:
    found = existing.definition
    if given.schema.fields and given.schema.sql.lower() != found.schema.sql.lower():
        raise DiffersFromExisting(path=path, what="columns", existing=found.schema.sql)
    if given.partitioned_by not in ((), found.partitioned_by):
        raise DiffersFromExisting(path=path, what="partition columns", existing=list(found.partitioned_by))
    if not given.properties.items() <= found.properties.items():
        raise DiffersFromExisting(path=path, what="properties", existing=sorted(found.properties))


def _check_is_free(
    path: str, schema: StructType, existing: Version | None, command: commands.CreateTable
) -> None:
    if not schema.fields:
        raise CannotInferSchema(path=path, problem="no such table is there, so they must be declared")
    if existing and not command.or_replace:
        raise FolderInUse(path=path, problem="one is there already. CREATE OR REPLACE TABLE replaces it")
    if not existing and not addresses.is_address(path) and any(file for _, file in storage.entries(path)):
        raise FolderInUse(path=path, problem="it holds other files")


def _enter(
    table: Table, old: Table | View | None, command: commands.CreateTable, environment: Environment
) -> None:
    shared = environment.catalog.shared
    with shared.store.transaction() as transaction:
        targets.place_for(command.name, environment)
        now = _holder(table, environment)
        if now and (old is None or now.key != old.key):
            raise TableAlreadyExists(name=now.full_name)
        transaction.create(table, files=())
    if old and not (isinstance(old, Table) and (old.format, old.location) == (table.format, table.location)):
        shared.dropped(old)


@handles_on_lake(commands.DropTable)
def drop_table(table: Table, command: commands.DropTable, environment: Environment) -> None:
    if not is_path(table):
        HANDLERS[commands.DropTable](command, environment)
        return
    lake = environment.catalog.shared.lake
    log = lake.log_of(table)
    if version := log.find():
        if command.purge or not addresses.is_address(log.location):
            raise Unsupported(sub="TABLE_OPERATION", feature=f"Deleting the files of {quoted(*command.name)}")
        lake.check_writable(table, version, environment.settings)
        log.drop()
        environment.catalog.shared.dropped(table)
    elif not command.if_exists:
        raise TableNotFound(name=quoted(*command.name))
