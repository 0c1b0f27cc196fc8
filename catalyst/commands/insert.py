"""INSERT into tables and folders, LOAD DATA and TRUNCATE."""

from __future__ import annotations

from collections.abc import Sequence

from catalyst.analyzer.errors import UnresolvedColumn
from catalyst.catalog import partitions
from catalyst.catalog.definitions import Table, TableKind, quoted
from catalyst.catalog.partitions import Selection
from catalyst.catalog.writing import Change, Write
from catalyst.commands import errors, targets
from catalyst.commands.columns import default_for, is_default_keyword
from catalyst.commands.environment import Environment, handles
from catalyst.commands.row_changes import stage_delete
from catalyst.commands.storage import storage_of
from catalyst.errors import Unsupported
from catalyst.expressions.base import Alias, Attribute, Expression, Literal
from catalyst.expressions.casts import store_cast
from catalyst.expressions.casts.errors import IncompatibleData
from catalyst.expressions.conditionals import CaseWhen
from catalyst.expressions.function import bind
from catalyst.expressions.lambdas import Lambda, PendingLambda
from catalyst.expressions.predicates import is_not_null
from catalyst.expressions.semistructured.options import Options
from catalyst.functions.nested.extract import bind_extract
from catalyst.logical import commands
from catalyst.logical import unresolved as u
from catalyst.logical.operators import Project, Relation
from catalyst.logical.plan import LogicalPlan
from catalyst.settings import Setting, one_of
from catalyst.sources import file_format
from catalyst.sources.errors import PathNotFound
from columnar.types import STRING, ArrayType, DataType, StructField, StructType

OVERWRITE_MODE = Setting(
    "spark.sql.sources.partitionOverwriteMode",
    "STATIC",
    one_of("STATIC", "DYNAMIC"),
    "Whether INSERT OVERWRITE replaces all partitions that it names, or only those that get rows.",
)


@handles(commands.MultiInsert)
def insert_all(command: commands.MultiInsert, environment: Environment) -> None:
    """All its writes commit together."""
    into_tables = [insert for insert in command.inserts if isinstance(insert, commands.Insert)]
    replacing = [insert.overwrite or insert.replace_where is not None for insert in into_tables]
    tables = [
        targets.table(insert.name, environment, "INSERT", "INSERT", *["DELETE"] * replaces)
        for insert, replaces in zip(into_tables, replacing)
    ]
    with targets.begin_write(environment) as write:
        if any(replacing):
            write.lock(tables)
            tables = [targets.current(table, environment) for table in tables]
        queries = [rows_for(insert, table, environment) for insert, table in zip(into_tables, tables)]
        for insert, table, query in zip(into_tables, tables, queries):
            _stage(write, insert, table, query, environment)
        for other in command.inserts:
            if isinstance(other, commands.InsertDirectory):
                _stage_directory(write, other, environment)
        write.commit()


@handles(commands.Insert)
@handles(commands.InsertDirectory)
def insert(command: commands.Insert | commands.InsertDirectory, environment: Environment) -> None:
    insert_all(commands.MultiInsert((command,)), environment)


def _stage(
    write: Write, insert: commands.Insert, table: Table, query: LogicalPlan, environment: Environment
) -> None:
    if insert.replace_where is not None:
        stage_delete(write, table, None, insert.replace_where, environment)
    static = targets.selection(insert.partition, table, environment)
    change, options = Change(table), dict(insert.options)
    if static and len(static) == table.partition_count:
        change.partition = tuple(static[place] for place in sorted(static))
        if insert.if_partition_not_exists and _selected(table, static, environment):
            return
    if insert.overwrite and insert.replace_where is None:
        mode = Options({**table.options, **options}).get(
            "partitionOverwriteMode", environment.settings[OVERWRITE_MODE], OVERWRITE_MODE.parse
        )
        if len(static) < len(table.partitioned_by or table.partition_columns) and (
            mode == "DYNAMIC" or table.provider == "hive"
        ):
            change.replaces_written = True
        else:
            change.replaces = [static]
    write.stage(change, environment.run(query), options)


def _selected(table: Table, selection: Selection, environment: Environment) -> bool:
    if table.is_lake:
        raise Unsupported(
            sub="TABLE_OPERATION", feature=f"IF NOT EXISTS for a partition of {table.full_name}"
        )
    now = environment.catalog.shared.sources.latest(table).table
    return bool(partitions.matching(now, partitions.all_of(now), [selection]))


def _stage_directory(write: Write, insert: commands.InsertDirectory, environment: Environment) -> None:
    hive = insert.hive or (None if insert.provider else commands.HiveFormat())
    stored = storage_of(insert.provider, hive, insert.options, environment.settings)
    query = environment.analyzer.analyze(insert.query)
    targets.check_distinct(query.schema.names, environment.settings)
    format = file_format(stored.format, stored.options, environment.settings)
    write.stage_folder(
        insert.path or stored.path or "", format, query.schema, environment.run(query), overwrite=True
    )


def rows_for(insert: commands.Insert, table: Table, environment: Environment) -> LogicalPlan:
    """The query, with the table's columns in order, cast and checked."""
    settings, fields = environment.settings, table.schema.fields
    static = targets.static_values(insert.partition, table, environment)
    values: dict[int, Expression] = {
        fields.index(table.partition_columns[place]): value for place, value in static.items()
    }
    targets.check_distinct(insert.columns, settings)
    places = [targets.column_position(name, table, settings) for name in insert.columns]
    if clashes := [place for place in places if place in values]:
        raise errors.StaticPartitionInColumns(name=quoted(fields[clashes[0]].name))
    places = places or [place for place in range(len(fields)) if place not in values]

    query = _analyzed(insert.query, table, [fields[place] for place in places], environment)
    if insert.by_name and len(query.output) <= len(places):
        places = _places_by_name(query.schema.names, places, table, environment)
    elif len(query.output) != len(places):
        sub = "TOO_MANY_DATA_COLUMNS" if len(query.output) > len(places) else "NOT_ENOUGH_DATA_COLUMNS"
        raise errors.InsertArity(sub=sub, name=table.full_name, given=len(query.output), wanted=len(places))
    for place, column in zip(places, query.output):
        value = _fields_by_name(column, fields[place].type, environment) if insert.by_name else column
        values[place] = store_cast(value, fields[place].type, settings, fields[place].name, table.full_name)
    columns = [values.get(i) or default_for(field, table, environment) for i, field in enumerate(fields)]
    return Project(tuple(map(Alias.fresh, columns, table.schema.names)), query)


def _analyzed(
    query: LogicalPlan, table: Table, fields: Sequence[StructField], environment: Environment
) -> LogicalPlan:
    def filled(row: tuple[Expression, ...]) -> tuple[Expression, ...]:
        if not any(map(is_default_keyword, row)):
            return row
        given = zip(row, fields)
        known = [
            default_for(field, table, environment) if is_default_keyword(cell) else cell
            for cell, field in given
        ]
        return (*known, *row[len(fields) :])

    def with_defaults(plan: LogicalPlan) -> LogicalPlan:
        match plan:
            case u.InlineTable():
                return plan.replace(rows=tuple(map(filled, plan.rows)))
            case u.Select() if not any(isinstance(item, u.Star) for item in plan.items):
                return plan.replace(items=filled(plan.items))
            case u.With() | u.Organized() | u.Aliased():
                return plan.replace(child=with_defaults(plan.child))
        return plan

    # A column that is really named `default` comes first.
    try:
        return environment.analyzer.analyze(query)
    except UnresolvedColumn as error:
        if error.facts["name"].lower() != "`default`":
            raise
    try:
        return environment.analyzer.analyze(with_defaults(query))
    except UnresolvedColumn as error:
        raise errors.MisplacedDefault() if error.facts["name"].lower() == "`default`" else error from None


def _places_by_name(
    names: Sequence[str], open: Sequence[int], table: Table, environment: Environment
) -> list[int]:
    places: list[int] = []
    for name in names:
        place = targets.position(name, table.schema.names, environment.settings)
        if place is None or place not in open:
            raise IncompatibleData(
                sub="EXTRA_COLUMNS", table=table.full_name, problem=f"it takes no {quoted(name)}"
            )
        if place in places:
            problem = f"the query has {quoted(name)} twice"
            raise IncompatibleData(sub="AMBIGUOUS_COLUMN_NAME", table=table.full_name, problem=problem)
        places.append(place)
    return places


def _fields_by_name(value: Expression, wanted: DataType, environment: Environment) -> Expression:
    """Casts match a struct's fields by position, so BY NAME first puts them in the table's order."""
    settings = environment.settings
    if _field_names(value.type) in ([], _field_names(wanted)):
        return value
    if isinstance(value.type, ArrayType) and isinstance(wanted, ArrayType):
        reorder = PendingLambda(1, lambda types: _element_lambda(types[0], wanted.element, environment))
        return bind("transform", [value, reorder], settings)
    if not (isinstance(value.type, StructType) and isinstance(wanted, StructType)):
        raise IncompatibleData(
            sub="CANNOT_SAFELY_CAST", table="the table", problem=f"{value.type.sql} is not {wanted.sql}"
        )
    places = [targets.position(name, value.type.names, settings) for name in wanted.names]
    if None in places or len(places) != len(value.type.fields):
        sub = "CANNOT_FIND_DATA" if None in places else "EXTRA_STRUCT_FIELDS"
        raise IncompatibleData(sub=sub, table="the table", problem=f"{value.type.sql} is not {wanted.sql}")
    parts: list[Expression] = []
    for field in wanted.fields:
        part = bind_extract(value, Literal(field.name, STRING), settings, None)
        parts += [Literal(field.name, STRING), _fields_by_name(part, field.type, environment)]
    struct = bind("named_struct", parts, settings)
    return CaseWhen(((is_not_null(value), struct),), Literal(None, struct.type))


def _element_lambda(given: DataType, wanted: DataType, environment: Environment) -> Lambda:
    element = Attribute.fresh("element", given)
    return Lambda((element,), _fields_by_name(element, wanted, environment))


def _field_names(type: DataType) -> list[str]:
    return [name.lower() for part in type.walk() if isinstance(part, StructType) for name in part.names]


@handles(commands.LoadData)
def load_data(command: commands.LoadData, environment: Environment) -> None:
    """The files are read in the table's format and left where they are."""
    table = targets.table(command.name, environment, "LOAD DATA", "INSERT")
    if table.partition_count:
        targets.whole_partition(command.partition, table, environment)
    schema = StructType(table.plain_schema.fields[: len(table.data_columns)])
    try:
        files = environment.catalog.open_files(
            table.format, [command.path], table.options, environment.settings, schema
        )
    except PathNotFound:
        raise errors.NothingToLoad(path=command.path) from None
    insert(
        commands.Insert(command.name, Relation.of(files), command.overwrite, command.partition), environment
    )


@handles(commands.TruncateTable)
def truncate(command: commands.TruncateTable, environment: Environment) -> None:
    table = targets.table(command.name, environment, "TRUNCATE TABLE", "DELETE")
    if table.kind is TableKind.EXTERNAL and not table.is_lake:
        raise errors.CannotTruncateExternal(name=table.full_name)
    selection = targets.selection(command.partition, table, environment)
    if selection and len(selection) == table.partition_count and not table.is_lake:
        targets.existing_partition(command.partition, table, environment)
    with targets.begin_write(environment) as write:
        write.lock([table])
        write.stage(Change(table, replaces=[selection], keeps_partitions=True, statement="TRUNCATE"), [])
        write.commit()
