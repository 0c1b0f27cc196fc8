"""DELETE, UPDATE and MERGE on managed and lake tables.

Files are immutable, so each statement first finds the files that hold a row it may change, and then writes what
those files' rows become. The other files stay, and so does what is cached of them.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from catalyst.catalog.definitions import Name, Table, TableKind, quoted
from catalyst.catalog.folder import StoredFile
from catalyst.catalog.numbering import NumberedRows, file_numbers
from catalyst.catalog.tables import TableSnapshot
from catalyst.catalog.writing import Change, Write
from catalyst.commands import errors, targets
from catalyst.commands.columns import default_for, is_default_keyword
from catalyst.commands.environment import Environment, handles
from catalyst.errors import DataTypeMismatch, Unsupported
from catalyst.expressions.base import TRUE, Alias, Attribute, Expression, Literal
from catalyst.expressions.casts import cast, store_cast
from catalyst.expressions.conditionals import CaseWhen
from catalyst.expressions.function import bind
from catalyst.expressions.predicates import any_of
from catalyst.logical import commands
from catalyst.logical.operators import (
    Aggregate,
    Filter,
    Join,
    JoinKind,
    Limit,
    LocalRelation,
    Project,
    Relation,
    Window,
)
from catalyst.logical.plan import LogicalPlan
from catalyst.logical.unresolved import ColumnName
from catalyst.sources.lake.log import LakeFile
from catalyst.sources.lake.scan import LakeSnapshot
from columnar import Batch
from columnar.types import BOOLEAN, INT, VOID

File = StoredFile | LakeFile

Visible = Sequence[tuple[Name, Sequence[Attribute]]]
"""The columns that an expression may read, with their qualifiers."""


class _Clause(NamedTuple):
    condition: Expression
    row: Sequence[Expression] | None
    """What a row that meets it becomes. None deletes it."""


def _changeable_files(
    write: Write, table: Table, environment: Environment
) -> tuple[TableSnapshot | LakeSnapshot, Sequence[File]]:
    if table.is_lake:
        pinned = write.lake.snapshot(table)
        return pinned, pinned.files
    snapshot = environment.catalog.shared.sources.of(table, environment.settings).snapshot()
    if table.kind is not TableKind.MANAGED or any(snapshot.commit.table.partitions.values()):
        feature = f"Changing single rows of {table.full_name}, which has files outside the warehouse,"
        raise Unsupported(sub="TABLE_OPERATION", feature=feature)
    return snapshot, snapshot.commit.files


class _Target:
    """A table's rows at one commit, under columns that all of the statement's plans share."""

    def __init__(
        self, write: Write, table: Table, alias: str | None, environment: Environment, statement: str
    ) -> None:
        self.table, self._write, self._environment = table, write, environment
        self._statement = statement
        self._snapshot, self.files = _changeable_files(write, table, environment)
        self.all_rows = Relation.of(NumberedRows(table, self._snapshot, self.files))
        *self.columns, self.row_number = self.all_rows.output
        self.visible: Visible = [((alias,) if alias else table.qualifier, self.columns)]

    def rows_of(self, files: Sequence[File]) -> Relation:
        return self.all_rows.replace(source=NumberedRows(self.table, self._snapshot, files))

    def files_with(self, rows: LogicalPlan) -> list[File]:
        """Those that hold any of `rows`, which are some of `all_rows`."""
        if not rows.deterministic:  # a second pass would pick other rows
            return list(self.files)
        found: set[int] = set()
        for batch in self._environment.run(Project((self.row_number,), rows)):
            found.update(np.unique(file_numbers(batch[0].values)).tolist())
        return [self.files[number] for number in sorted(found)]

    def condition(self, written: Expression | None, visible: Visible) -> Expression:
        resolved = TRUE if written is None else self._environment.analyzer.resolve_over(written, visible)
        if resolved.type not in (BOOLEAN, VOID):
            problem = f"it is {resolved.type.sql}, not BOOLEAN"
            raise DataTypeMismatch(sub="FILTER_NOT_BOOLEAN", subject="the condition", problem=problem)
        return cast(resolved, BOOLEAN, self._environment.settings)

    def row(self, assignments: commands.Assignments, visible: Visible, is_new: bool) -> list[Expression]:
        environment, fields = self._environment, self.table.schema.fields
        assigned: dict[int, Expression] = {}
        for name, written in assignments:
            place = self._place(name)
            if place in assigned:
                raise errors.ConflictingAssignments(name=quoted(*name))
            if is_default_keyword(written):
                assigned[place] = default_for(fields[place], self.table, environment)
            else:
                value, field = environment.analyzer.resolve_over(written, visible), fields[place]
                assigned[place] = store_cast(
                    value, field.type, environment.settings, field.name, self.table.full_name
                )
        return [
            assigned.get(place)
            or (default_for(field, self.table, environment) if is_new else self.columns[place])
            for place, field in enumerate(fields)
        ]

    def _place(self, name: Name) -> int:
        column = self._environment.analyzer.resolve_over(ColumnName(name), self.visible)
        if not isinstance(column, Attribute) or column not in self.columns:
            raise Unsupported(sub="TABLE_OPERATION", feature=f"Assigning to the nested field {quoted(*name)}")
        return self.columns.index(column)

    def after(
        self, rows: LogicalPlan, clauses: Sequence[_Clause], keeps_others: bool = True
    ) -> Iterator[Batch]:
        """What each row becomes by the first clause that it meets."""
        outcomes = [*(clause.row for clause in clauses), self.columns if keeps_others else None]
        kept = [(Literal(i, INT), row) for i, row in enumerate(outcomes) if row is not None]
        if not kept:
            return
        settings, last = self._environment.settings, Literal(len(clauses), INT)
        branches = tuple((clause.condition, Literal(i, INT)) for i, clause in enumerate(clauses))
        chosen = Alias.fresh(CaseWhen(branches, last) if branches else last, "clause")
        tests = [bind("=", [chosen.attribute, number], settings) for number, _ in kept]
        rows = Filter(any_of(tests), Project((*rows.output, chosen), rows))
        columns = []
        for name, values in zip(self.table.schema.names, zip(*(row for _, row in kept))):
            differing = tuple((test, value) for test, value in zip(tests, values) if value != values[-1])
            columns.append(Alias.fresh(CaseWhen(differing, values[-1]) if differing else values[-1], name))
        yield from self._environment.run(Project(tuple(columns), rows))

    def replace(self, files: Sequence[File], batches: Iterator[Batch]) -> None:
        self._write.stage(Change(self.table, replaces_files=set(files), statement=self._statement), batches)

    def change_where(self, written: Expression | None, row: Sequence[Expression] | None) -> None:
        condition = self.condition(written, self.visible)
        files = self.files if condition == TRUE else self.files_with(Filter(condition, self.all_rows))
        is_emptied = condition == TRUE and row is None
        self.replace(
            files, iter(()) if is_emptied else self.after(self.rows_of(files), [_Clause(condition, row)])
        )


def _locked(write: Write, name: Name, environment: Environment, operation: str, *privileges: str) -> Table:
    """Conditions and errors would give away rows, so these statements need SELECT too."""
    table = targets.table(name, environment, operation, "SELECT", *privileges)
    write.lock([table])
    return targets.current(table, environment)


def stage_delete(
    write: Write, table: Table, alias: str | None, condition: Expression | None, environment: Environment
) -> None:
    targets.require("SELECT", table, environment)
    _Target(write, table, alias, environment, "DELETE").change_where(condition, None)


@handles(commands.Delete)
def delete(command: commands.Delete, environment: Environment) -> None:
    with targets.begin_write(environment) as write:
        table = _locked(write, command.name, environment, "DELETE", "DELETE")
        stage_delete(write, table, command.alias, command.condition, environment)
        write.commit()


@handles(commands.Update)
def update(command: commands.Update, environment: Environment) -> None:
    with targets.begin_write(environment) as write:
        table = _locked(write, command.name, environment, "UPDATE", "UPDATE")
        target = _Target(write, table, command.alias, environment, "UPDATE")
        target.change_where(command.condition, target.row(command.assignments, target.visible, is_new=False))
        write.commit()


@handles(commands.Merge)
def merge(command: commands.Merge, environment: Environment) -> None:
    actions = (*command.matched, *command.not_matched, *command.not_matched_by_source)
    with targets.begin_write(environment) as write:
        table = _locked(
            write, command.name, environment, "MERGE", *{action.kind.upper() for action in actions}
        )
        _merge(command, _Target(write, table, command.alias, environment, "MERGE"), environment)
        write.commit()


def _merge(command: commands.Merge, target: _Target, environment: Environment) -> None:
    resolved = environment.analyzer.resolve_relation(command.source)
    source = _repeatable(resolved.finished(), environment)
    from_source: Visible = [(column.qualifier, [column.attribute]) for column in resolved.scope.columns]
    both = [*target.visible, *from_source]

    def clauses(actions: Sequence[commands.MergeAction], visible: Visible) -> list[_Clause]:
        return [_Clause(target.condition(a.condition, visible), row(a, visible)) for a in actions]

    def row(action: commands.MergeAction, visible: Visible) -> list[Expression] | None:
        if action.kind == "delete":
            return None
        if action.assignments is None:
            by_name = tuple(((name,), ColumnName((name,))) for name in target.table.schema.names)
            return target.row(by_name, from_source, is_new=True)
        return target.row(action.assignments, visible, is_new=action.kind == "insert")

    on = target.condition(command.condition, both)
    if not on.deterministic:
        raise Unsupported(sub="TABLE_OPERATION", feature="A MERGE condition that is not deterministic")
    matched, unmatched = (
        clauses(command.matched, both),
        clauses(command.not_matched_by_source, target.visible),
    )
    new = clauses(command.not_matched, from_source)
    if matched and matched != [_Clause(TRUE, None)]:
        _check_cardinality(target, Join(target.all_rows, source, JoinKind.INNER, on), environment)

    changing: set[File] = set()
    for kind, its_clauses in ((JoinKind.SEMI, matched), (JoinKind.ANTI, unmatched)):
        changing.update(target.files_with(Join(target.all_rows, source, kind, on)) if its_clauses else ())
    files = [file for file in target.files if file in changing]
    old = target.rows_of(files)
    batches = itertools.chain(
        target.after(Join(old, source, JoinKind.ANTI, on), unmatched),
        target.after(Join(old, source, JoinKind.INNER if matched else JoinKind.SEMI, on), matched),
        target.after(Join(source, target.all_rows, JoinKind.ANTI, on), new, keeps_others=False),
    )
    target.replace(files, batches)


def _repeatable(source: LogicalPlan, environment: Environment) -> LogicalPlan:
    """Several plans read the source, and all must get the same rows: it is run once if they might not."""
    if source.deterministic and not source.contains((Limit, Window)):
        return source
    batches = [batch.loaded() for batch in environment.run(source)]
    return (
        LocalRelation(source.output, Batch.concat(batches))
        if batches
        else LocalRelation.of_rows(source.output, [])
    )


def _check_cardinality(target: _Target, pairs: LogicalPlan, environment: Environment) -> None:
    settings, one = environment.settings, Literal(1, INT)
    count = Alias.fresh(bind("count", [one], settings), "matches")
    repeated = Filter(
        bind(">", [count.attribute, one], settings), Aggregate((target.row_number,), (count,), pairs)
    )
    if any(list(environment.run(Limit(1, 0, repeated)))):
        raise errors.MergeCardinality(name=target.table.full_name)
