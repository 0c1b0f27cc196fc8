"""ALTER TABLE on Delta and Iceberg tables.

Each statement works out the new definition. If the log cannot take that alone, the rows are written anew, and
the definition is committed together with them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from catalyst.catalog.access import OWN
from catalyst.catalog.definitions import Name, Table, quoted
from catalyst.catalog.lake import is_path
from catalyst.commands import errors, targets
from catalyst.commands.columns import constant_default
from catalyst.commands.environment import Environment
from catalyst.commands.lake.create import define
from catalyst.commands.lake.dispatch import handles_on_lake
from catalyst.commands.tables import check_not_reserved
from catalyst.errors import Unsupported
from catalyst.expressions.base import Alias, Literal
from catalyst.expressions.casts import cast
from catalyst.expressions.casts.rules import plain
from catalyst.logical import commands
from catalyst.logical.operators import Project, Relation
from catalyst.sources import schemas
from catalyst.sources.lake.log import Definition
from catalyst.sources.lake.scan import latest
from columnar.types import StructField, StructType


@dataclass
class _Edit:
    """A table's definition while a statement changes it."""

    table: Table
    environment: Environment
    fields: list[StructField]
    origins: dict[str, str]
    """The earlier name of each column that is not new."""
    required: set[str]
    comment: str | None
    properties: dict[str, str]
    defaults: dict[str, str]

    def refused(self, what: str) -> Unsupported:
        return Unsupported(sub="TABLE_OPERATION", feature=f"{what} of {self.table.full_name}")

    def find(self, column: Name) -> int | None:
        if len(column) > 1:
            raise self.refused(f"Changing the nested field {quoted(*column)}")
        return targets.position(column[0], [field.name for field in self.fields], self.environment.settings)

    def place(self, column: Name) -> int:
        if (place := self.find(column)) is None:
            raise errors.ColumnNotFound(name=quoted(*column), table=self.table.full_name)
        return place

    def insert(self, field: StructField, position: commands.Position | None) -> None:
        after = position and position.after
        self.fields.insert(self.place((after,)) + 1 if after else 0 if position else len(self.fields), field)

    def add(self, column: commands.NewColumn) -> None:
        new = column.definition
        if column.parent or new.default or not new.nullable:
            raise self.refused("Adding a nested field, or a column with NOT NULL or a DEFAULT, to the rows")
        self.insert(StructField(new.name, new.type, new.comment), column.position)

    def rename(self, place: int, name: str) -> None:
        old = self.fields[place].name
        self.fields[place] = replace(self.fields[place], name=name)
        self.required = {name if other == old else other for other in self.required}
        for names in (self.origins, self.defaults):
            if old in names:
                names[name] = names.pop(old)

    def drop(self, place: int) -> None:
        name = self.fields.pop(place).name
        if name in self.table.partition_names:
            raise self.refused(f"Dropping the partition column {quoted(name)}")
        self.required.discard(name)
        del self.origins[name]
        self.defaults.pop(name, None)

    def change(self, change: commands.ColumnChange) -> None:
        place = self.place(change.column)
        if change.new_name is not None:
            self.rename(place, change.new_name)
        old = self.fields[place]
        new = StructField(
            old.name, change.type or old.type, old.comment if change.comment is None else change.comment
        )
        if not schemas.loses_nothing(old.type, new.type):
            raise errors.CannotChangeColumn(name=quoted(old.name))
        self.fields[place] = new
        if change.position:
            self.insert(self.fields.pop(place), change.position)
        if change.nullable is not None:
            (self.required.discard if change.nullable else self.required.add)(new.name)
        if change.drop_default:
            self.defaults.pop(new.name, None)
        if change.default:
            constant_default(change.default.text, new, self.environment)
            self.defaults[new.name] = change.default.text


def _alter(table: Table, environment: Environment, statement: str, change: Callable[[_Edit], object]) -> None:
    targets.require(OWN, table, environment)
    lake = environment.catalog.shared.lake
    with targets.begin_write(environment) as write:
        write.lock([table])
        log, base = lake.log_of(table), write.lake.pin(table)
        lake.check_writable(table, base, environment.settings)
        old, now = base.definition, lake.described(table, base)
        origins = {name: name for name in old.schema.names}
        edit = _Edit(
            now,
            environment,
            [*old.schema.fields],
            origins,
            {*old.required},
            old.comment,
            {**now.properties},
            {**now.defaults},
        )
        change(edit)
        targets.check_distinct((field.name for field in edit.fields), environment.settings)
        later = {earlier: name for name, earlier in edit.origins.items()}
        # Without a catalog entry there is nowhere else to keep a property.
        in_log = {
            k: v
            for k, v in edit.properties.items()
            if log.keeps_property(k) or k in old.properties or is_path(table)
        }
        partitioned_by = tuple(later.get(name, name) for name in old.partitioned_by)
        new = Definition(
            StructType(tuple(edit.fields)), partitioned_by, frozenset(edit.required), edit.comment, in_log
        )
        if not log.redefine(base, new, edit.origins, environment.catalog.user):
            rows = Relation.of(replace(lake.source_of(now), layout=base.layout, pinned=base))
            define(
                write,
                table,
                new,
                base,
                statement,
                environment.run(_reshaped(rows, new, edit.origins, environment)),
                environment,
            )
        if not (is_path(table) or table.metadata_file):
            version = latest(log)
            targets.alter(
                table,
                environment,
                lambda stored: lake.described(
                    replace(stored, properties=edit.properties, defaults=edit.defaults), version
                ),
            )


def _reshaped(
    rows: Relation, new: Definition, origins: Mapping[str, str], environment: Environment
) -> Project:
    known = {column.name: column for column in rows.output}
    values = (
        cast(known[origins[f.name]], plain(f.type), environment.settings)
        if f.name in origins
        else Literal(None, plain(f.type))
        for f in new.schema.fields
    )
    return Project(tuple(map(Alias.fresh, values, new.schema.names)), rows)


@handles_on_lake(commands.AddColumns)
def add_columns(table: Table, command: commands.AddColumns, environment: Environment) -> None:
    _alter(table, environment, "ADD COLUMNS", lambda edit: [*map(edit.add, command.columns)])


@handles_on_lake(commands.AlterColumns)
def alter_columns(table: Table, command: commands.AlterColumns, environment: Environment) -> None:
    _alter(table, environment, "CHANGE COLUMN", lambda edit: [*map(edit.change, command.changes)])


@handles_on_lake(commands.RenameColumn)
def rename_column(table: Table, command: commands.RenameColumn, environment: Environment) -> None:
    _alter(
        table,
        environment,
        "RENAME COLUMN",
        lambda edit: edit.rename(edit.place(command.column), command.new_name),
    )


@handles_on_lake(commands.DropColumns)
def drop_columns(table: Table, command: commands.DropColumns, environment: Environment) -> None:
    def drop(edit: _Edit) -> None:
        for column in command.columns:
            if not command.if_exists or edit.find(column) is not None:
                edit.drop(edit.place(column))
        if not edit.fields:
            raise edit.refused("Dropping all columns")

    _alter(table, environment, "DROP COLUMNS", drop)


@handles_on_lake(commands.SetTableProperties)
def set_properties(table: Table, command: commands.SetTableProperties, environment: Environment) -> None:
    def change(edit: _Edit) -> None:
        edit.properties.update(command.properties)
        edit.comment = edit.properties.pop("comment", edit.comment)

    check_not_reserved(dict(command.properties))
    _alter(table, environment, "SET TBLPROPERTIES", change)


@handles_on_lake(commands.UnsetTableProperties)
def unset_properties(table: Table, command: commands.UnsetTableProperties, environment: Environment) -> None:
    def change(edit: _Edit) -> None:
        edit.properties = {key: value for key, value in edit.properties.items() if key not in command.keys}
        edit.comment = None if "comment" in command.keys else edit.comment

    _alter(table, environment, "UNSET TBLPROPERTIES", change)


@handles_on_lake(commands.CommentOnTable)
def comment_on_table(table: Table, command: commands.CommentOnTable, environment: Environment) -> None:
    _alter(table, environment, "SET TBLPROPERTIES", lambda edit: setattr(edit, "comment", command.comment))
