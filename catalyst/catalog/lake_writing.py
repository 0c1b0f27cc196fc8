"""One statement's changes to Delta and Iceberg tables: new files first, then one commit to each table's log."""

from __future__ import annotations

import contextlib
import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from catalyst.catalog import partitions
from catalyst.catalog.definitions import Table
from catalyst.catalog.errors import TableChanged
from catalyst.catalog.lake import LakeTables
from catalyst.catalog.partitions import Selection
from catalyst.control import QueryControl
from catalyst.errors import SqlError, Unsupported
from catalyst.expressions.semistructured.options import Options
from catalyst.settings import Settings
from catalyst.sources import storage
from catalyst.sources.lake.errors import ConcurrentCommit, ConstraintViolated
from catalyst.sources.lake.log import Commit, LakeFile, NewFile, Version
from catalyst.sources.lake.scan import LakeSnapshot, latest
from catalyst.sources.lake.writing import publish, write_data
from catalyst.sources.stores.objects import forget_listings
from columnar import Batch, Vector
from columnar.types import StructType

if TYPE_CHECKING:
    from catalyst.catalog.writing import Change

ConditionCompiler = Callable[[str, StructType], Callable[[Batch], Vector]]
"""From SQL text and the columns that it reads, to what evaluates it over batches keyed by position."""

_APPEND_ATTEMPTS = 20


@dataclass
class _Pending:
    table: Table
    base: Version
    statement: str = "WRITE"
    added: list[NewFile] = field(default_factory=list)
    removed: set[LakeFile] = field(default_factory=set)
    removes_all: bool = False
    only_adds: bool = True
    """Whether it would have done the same on any other version."""
    is_staged: bool = False
    litter: list[str] = field(default_factory=list)
    """Files in the table's folder that no commit names."""


class LakeWrite:
    def __init__(
        self,
        tables: LakeTables,
        user: str,
        settings: Settings,
        control: QueryControl,
        compile_condition: ConditionCompiler,
    ) -> None:
        self._tables, self._user, self._settings, self._control = tables, user, settings, control
        self._compile = compile_condition
        self._pending: dict[str, _Pending] = {}

    @property
    def tables(self) -> list[Table]:
        return [pending.table for pending in self._pending.values()]

    def pin(self, table: Table, base: Version | None = None) -> Version:
        """The version on which the statement commits: the latest when it first asks, unless it brings a draft."""
        if base or table.key not in self._pending:
            forget_listings()
            self._pending[table.key] = _Pending(table, base or latest(self._tables.log_of(table)))
        return self._pending[table.key].base

    def snapshot(self, table: Table) -> LakeSnapshot:
        return self._tables.source_of(table).snapshot_of(self.pin(table))

    def stage(
        self, change: Change, batches: Iterable[Batch], options: Mapping[str, str] | None = None
    ) -> None:
        table, base = change.table, self.pin(change.table)
        Options(options or {}).refuse(
            replaceWhere=None, overwriteSchema="false", mergeSchema="false", txnAppId=None
        )
        if base.layout.declared != table.schema:
            raise TableChanged(name=table.full_name, sub="COLUMNS_MISMATCH")
        pending = self._pending[table.key]
        only_adds = not (change.replaces or change.replaces_written or change.statement != "WRITE")
        base.check_writable(not only_adds, changes_rows=bool(change.replaces_files))
        self._tables.check_writable(table, base, self._settings)
        with storage.staging_folder(base.data_folder) as folder:
            added = write_data(base, self._checked(batches, base), folder)
            pending.litter += [f"{base.data_folder}/{file.path}" for file in added]
            publish(added, folder, base)
        pending.added += added
        pending.statement, pending.only_adds, pending.is_staged = (
            change.statement,
            pending.only_adds and only_adds,
            True,
        )
        pending.removes_all |= {} in change.replaces
        pending.removed.update(change.replaces_files)
        if not pending.removes_all and (change.replaces or change.replaces_written):
            pending.removed.update(self._replaced(change, base, added))

    def commit(self) -> None:
        for pending in self._pending.values():
            is_draft = pending.base.id is None
            if pending.is_staged and (pending.added or pending.removed or pending.removes_all or is_draft):
                self._commit(pending)

    def abandon(self) -> None:
        with contextlib.suppress(OSError, SqlError):  # the statement's own error matters more
            if litter := [path for pending in self._pending.values() for path in pending.litter]:
                storage.remove(litter)

    def _commit(self, pending: _Pending) -> None:
        log, base = self._tables.log_of(pending.table), pending.base
        commit = Commit(pending.statement, self._user, pending.added, pending.removed, pending.removes_all)
        for attempt in range(1, _APPEND_ATTEMPTS + 1):
            self._control.check()
            # After any failure but a lost race the commit may have happened, and then its files must stay.
            litter, pending.litter = pending.litter, []
            forget_listings()
            try:
                log.commit(base, commit)
                return
            except (ConcurrentCommit, Unsupported) as error:
                pending.litter = litter
                if isinstance(error, Unsupported) or not pending.only_adds or attempt == _APPEND_ATTEMPTS:
                    raise
                time.sleep(random.uniform(0, 0.01 * (attempt - 1)))
                base = latest(log)
                if (base.layout, base.definition) != (pending.base.layout, pending.base.definition):
                    raise
                base.check_writable(removes=False, changes_rows=False)

    def _checked(self, batches: Iterable[Batch], base: Version) -> Iterator[Batch]:
        tests = {name: self._compile(text, base.layout.schema) for name, text in base.constraints.items()}
        for batch in batches:
            for name, test in tests.items():
                held = test(batch).flat()
                if held.null_count or not held.values.all():
                    raise ConstraintViolated(name=name, condition_text=base.constraints[name])
            yield batch

    def _replaced(self, change: Change, base: Version, added: list[NewFile]) -> Iterator[LakeFile]:
        # Values are compared as text, in which NaN equals NaN.
        written = {repr(file.partition) for file in added} if change.replaces_written else set()
        for file in self.snapshot(change.table).files:
            if written and repr(base.partition_of(file)) in written:
                yield file
        for selection in change.replaces:
            wanted = _values_by_key(selection, change.table, base)
            for file in self.snapshot(change.table).files:
                if not wanted.keys() <= file.partition.keys():
                    feature = f"Overwriting a partition of {change.table.full_name}, whose partitioning has changed,"
                    raise Unsupported(sub="TABLE_OPERATION", feature=feature)
                if all(repr(file.partition[key]) == repr(value) for key, value in wanted.items()):
                    yield file


def _values_by_key(selection: Selection, table: Table, base: Version) -> dict[object, object]:
    (values,) = partitions.values_of(table, [tuple(map(selection.get, range(table.partition_count)))])
    return {base.layout.column(table.partition_names[place]).key: values[place] for place in selection}
