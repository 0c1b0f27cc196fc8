"""One statement's changes to tables and folders: staged out of sight, then committed together."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from types import TracebackType
from typing import Any

from catalyst.catalog import partitions
from catalyst.catalog.definitions import Partition, Table, new_key
from catalyst.catalog.errors import TableChanged
from catalyst.catalog.folder import StoredFile
from catalyst.catalog.lake_writing import ConditionCompiler, LakeWrite
from catalyst.catalog.partitions import Selection
from catalyst.catalog.shared import Catalog
from catalyst.catalog.store import Transaction
from catalyst.catalog.swaps import Swap
from catalyst.catalog.tables import format_of, list_folder, managed_format
from catalyst.control import QueryControl
from catalyst.errors import Unsupported
from catalyst.settings import Settings
from catalyst.sources import FileFormat, WrittenFile, storage, write_files
from catalyst.sources.errors import WriteFailed
from catalyst.sources.stores.urls import is_url
from columnar import Batch
from columnar.types import StructType


@dataclass
class Change:
    """What becomes of one table's rows."""

    table: Table
    replaces: Sequence[Selection] = ()
    """The partitions whose rows go. `[{}]` is the whole table."""
    replaces_written: bool = False
    """Whether the rows go of each partition that gets new ones."""
    replaces_files: Collection[Any] = ()
    """Of a managed table's commit, or of a lake table's snapshot."""
    keeps_partitions: bool = False
    """Whether a partition that is left without rows stays listed."""
    partition: Partition | None = None
    """One that must exist afterwards, even without rows."""
    define: Callable[[Transaction], bool] | None = None
    """For a table that the write itself creates or replaces: checks, at the commit, that it still may."""
    statement: str = "WRITE"
    """For the history of a lake table."""


@dataclass
class _Staged:
    change: Change
    folder: str
    written: list[WrittenFile]
    spellings: Mapping[Partition, Partition] = field(default_factory=dict)
    """The partitions that the table already has under another writer's spelling."""

    def partition_of(self, file: WrittenFile) -> Partition:
        partition = partitions.of_path(file.path, self.change.table)
        return self.spellings.get(partition, partition)

    @property
    def touched(self) -> set[Partition]:
        named = [] if self.change.partition is None else [self.change.partition]
        return {*map(self.partition_of, self.written), *(self.spellings.get(p, p) for p in named)}

    def replaced(self, table: Table, among: Iterable[Partition]) -> set[Partition]:
        written = [dict(enumerate(p)) for p in self.touched] if self.change.replaces_written else []
        selections = [*self.change.replaces, *written]
        return partitions.matching(table, among, selections) if selections else set()

    def applied_to(self, table: Table) -> Table:
        """With its new list of partitions."""
        if not table.partition_count:
            return replace(table, statistics={})
        gone, touched = self.replaced(table, table.partitions), self.touched
        if table.location:
            gone = set() if self.change.keeps_partitions else gone - touched  # they keep their folders
        elif self.change.keeps_partitions:
            touched |= gone  # but not their folders, whose files are not ours to delete
        if not gone and touched <= table.partitions.keys():
            return replace(table, statistics={})
        kept = {partition: folder for partition, folder in table.partitions.items() if partition not in gone}
        return replace(table, partitions=dict.fromkeys(touched) | kept, statistics={})


class Write:
    """A context that, unless `commit` is called in it, leaves nothing behind.

    A statement that replaces rows calls `lock` before it reads any, so that it loses no concurrent write. One that
    only adds rows needs no lock until it commits.
    """

    def __init__(
        self,
        catalog: Catalog,
        user: str,
        settings: Settings,
        control: QueryControl,
        compile_condition: ConditionCompiler,
    ) -> None:
        self._catalog, self._user, self._settings, self._control = catalog, user, settings, control
        self.lake = LakeWrite(catalog.lake, user, settings, control, compile_condition)
        self._swap = Swap(catalog.swaps)
        self._staged: list[_Staged] = []
        self._undo = ExitStack()
        self._locks = ExitStack()
        self._is_locked = False
        self._where = "the warehouse"

    def __enter__(self) -> Write:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, _: TracebackType | None) -> None:
        with self._locks:
            self._undo.close()
            self._swap.abandon()
            self.lake.abandon()
        if isinstance(error, OSError):
            raise WriteFailed(path=self._where, problem=storage.reason(error)) from error

    def lock(self, tables: Iterable[Table], pins: bool = True) -> None:
        """Call it once, with all tables: taking them in one order rules out deadlock.

        The lock does not hold back a lake table's other writers, so its version is noted: unless the table is yet
        to be defined, which `pins=False` says.
        """
        for _, table in sorted({table.key: table for table in tables}.items()):
            lock = self._catalog.sources.write_lock(table)
            while not lock.acquire(timeout=0.05):
                self._control.check()
            self._locks.callback(lock.release)
            if table.is_lake and pins:
                self.lake.pin(table)
        self._is_locked = True

    def stage(
        self, change: Change, batches: Iterable[Batch], options: Mapping[str, str] | None = None
    ) -> None:
        """`batches` have the table's columns, in order."""
        table = change.table
        if table.is_lake:
            self._where = self._catalog.lake.location_of(table)
            self.lake.stage(change, batches, options)
            return
        if table.location is None:
            folder, format = str(self._catalog.store.folder.of_table(table.key) / new_key()), managed_format()
            self._undo.callback(shutil.rmtree, folder, ignore_errors=True)
        else:
            if table.buckets:
                raise Unsupported(feature="Writing to a bucketed external table", sub="TABLE_OPERATION")
            folder = self._staging(table.owner, table.location, table)
            format = format_of(table, self._settings, options)
            batches = _made_here(batches, table.location)
        written = write_files(batches, table.plain_schema, format, folder, table.partition_names, table.zone)
        if table.location is None:
            self._settle(folder, written)
        self._staged.append(_Staged(change, folder, written))

    def stage_folder(
        self,
        path: str,
        format: FileFormat,
        schema: StructType,
        batches: Iterable[Batch],
        overwrite: bool,
        partition_columns: Sequence[str] = (),
    ) -> None:
        """Add files to a folder that is not a table, or replace all that it shows."""
        path = storage.locate(path, self._settings)
        folder = self._staging(self._user, path, None)
        zone, batches = self._settings.zone, _made_here(batches, path)
        for file in write_files(batches, schema, format, folder, partition_columns, zone, keep_schema=True):
            self._swap.add(f"{folder}/{file.path}", f"{path}/{file.path}")
        if overwrite:
            self._swap.retire(_visible_files(path), path)

    def commit(self) -> None:
        if not self._is_locked:
            self.lock([*(staged.change.table for staged in self._staged), *self.lake.tables])
        self.lake.commit()
        for staged in self._staged:
            if staged.change.table.location:
                self._plan_moves(staged)
        self._control.check()
        try:
            with self._swap.committing() as transaction:
                self._apply(transaction)
        except _NoLongerWanted:
            return
        self._undo.pop_all()

    def _staging(self, user: str, path: str, table: Table | None) -> str:
        self._where = self._catalog.paths.for_writing(user, path, self._settings, table)
        found = storage.look_up(path)
        if not isinstance(found, bool) or (not found and any(char in path for char in "*?{")):
            raise WriteFailed(path=path, problem="it is not a folder")
        self._swap.touch(path)
        return f"{self._swap.staging(path)}/{new_key()}"

    def _settle(self, folder: str, written: list[WrittenFile]) -> None:
        if not written:
            os.rmdir(folder)
        else:
            storage.sync(os.path.dirname(folder))
            storage.sync(os.path.dirname(os.path.dirname(folder)))

    def _current(self, staged: _Staged) -> tuple[Table, tuple[StoredFile, ...]]:
        """The table as it is now. It may lack the partitions that the write has nothing to do with."""
        change = staged.change
        if change.define:
            return change.table, ()
        concerned = [*change.replaces, *(dict(enumerate(partition)) for partition in staged.touched)]
        can_narrow = self._catalog.store.is_shared and len(self._staged) == 1
        commit = self._catalog.sources.latest(
            change.table, partitions.covering(change.table, concerned) if can_narrow else None
        )
        if commit.table.location != change.table.location:
            raise TableChanged(name=change.table.full_name, sub="METADATA_COLUMNS_MISMATCH")
        return commit.table, commit.files

    def _plan_moves(self, staged: _Staged) -> None:
        table = self._current(staged)[0]
        assert table.location
        folders = partitions.folders_of(table)
        staged.spellings = partitions.spellings(table, staged.touched - folders.keys(), list(folders))
        for file in staged.written:
            source, partition = f"{staged.folder}/{file.path}", staged.partition_of(file)
            target = folders.get(partition) or os.path.dirname(f"{table.location}/{file.path}")
            if (root := self._root_of(table, target)) != table.location:
                source = shutil.move(source, self._swap.staging(root))  # it may be on another file system
                storage.sync(source)
            self._swap.add(source, f"{target}/{os.path.basename(file.path)}")
        if staged.change.define:  # what it replaces may have had other partition columns
            self._swap.retire(_visible_files(table.location), table.location)
        elif staged.change.replaces or staged.change.replaces_written:
            # A folder that the catalog has not been told of would otherwise bring old rows back later.
            for known in (table, replace(table, partitions=partitions.discover(table))):
                folders = partitions.folders_of(known)
                for partition in staged.replaced(table, folders):
                    files = [file.path for file in list_folder(table, folders[partition])]
                    self._swap.retire(files, self._root_of(table, folders[partition]))

    def _root_of(self, table: Table, folder: str) -> str:
        """The table's location, or else the partition's own folder."""
        assert table.location
        self._catalog.paths.for_writing(table.owner, folder, self._settings, table)
        return table.location if f"{folder}/".startswith(f"{table.location}/") else folder

    def _apply(self, transaction: Transaction) -> None:
        results: dict[str, tuple[Table, Sequence[StoredFile]]] = {}
        for staged in self._staged:
            change = staged.change
            if change.define and not change.define(transaction):
                raise _NoLongerWanted
            table, files = results.get(change.table.key) or self._current(staged)
            if table.location is None:
                gone = staged.replaced(table, {file.partition for file in files})
                files = [f for f in files if f.partition not in gone and f not in change.replaces_files]
                prefix = os.path.basename(staged.folder)
                files += [
                    StoredFile(f"{prefix}/{f.path}", staged.partition_of(f), f.size) for f in staged.written
                ]
            results[table.key] = staged.applied_to(table), files
        created = {staged.change.table.key for staged in self._staged if staged.change.define}
        for table, files in results.values():
            (transaction.create if table.key in created else transaction.put)(table, files)


class _NoLongerWanted(Exception):
    """IF NOT EXISTS found that another session was first."""


def _made_here(batches: Iterable[Batch], destination: str) -> Iterable[Batch]:
    """Files for an object store are staged on this machine's disk, which a cluster's workers do not share."""
    return iter(batches) if is_url(destination) else batches


def _visible_files(folder: str) -> Iterator[str]:
    """A link counts as a file, so that what it points to is left alone."""
    for name, file in storage.entries(folder):
        path = os.path.join(folder, name)
        yield from [path] if file or os.path.islink(path) else _visible_files(path)
