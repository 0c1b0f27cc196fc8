"""The catalog's tables as sources: the committed files, and whatever their plain folders hold just now."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from catalyst.catalog import partitions
from catalyst.catalog.definitions import Partition, Table, TableKind
from catalyst.catalog.errors import TableChanged
from catalyst.catalog.folder import StoredFile
from catalyst.catalog.paths import PathPolicy
from catalyst.catalog.splits import FolderSplit, Follower, cut
from catalyst.catalog.store import Commit, Store
from catalyst.catalog.swaps import Location, Swaps
from catalyst.errors import TableNotFound
from catalyst.expressions.semistructured.options import Options
from catalyst.settings import CASE_SENSITIVE, TIME_ZONE, Settings
from catalyst.sources import DataFile, FileFormat, file_format, storage
from catalyst.sources.base import Source, Split, Wanted
from catalyst.sources.errors import FileChanged
from catalyst.sources.listing import Listing
from catalyst.sources.outline import OutlinedSnapshot, WholeFile
from columnar.lazy import lazy
from columnar.types import StructType

_FOLDERS_LISTED_ONE_BY_ONE = 32


def managed_format() -> FileFormat:
    return file_format("parquet", {}, Settings({TIME_ZONE.key: "UTC", CASE_SENSITIVE.key: "true"}))


def format_of(table: Table, settings: Settings, options: Mapping[str, str] | None = None) -> FileFormat:
    """That of the files in the table's plain folders."""
    if table.format in ("parquet", "orc"):  # they hold instants, so sessions in any zone can share them
        settings = settings.overridden({TIME_ZONE.key: table.zone})
    return file_format(
        table.format, {**table.options, **_serde_properties(table), **(options or {})}, settings
    )


def _serde_properties(table: Table) -> dict[str, str]:
    """Hive hands a serde its table's properties too."""
    given = table.properties.items() if table.format == "hivetext" else ()
    return {
        key: value
        for key, value in given
        if key.startswith(("serialization.", "skip.")) or key.endswith(".delim")
    }


def list_folder(table: Table, folder: str) -> list[DataFile]:
    listing = Listing.of([folder], Options(table.options), Settings({}))
    return [listed.file for listed in listing.files()]


class TableSources:
    def __init__(self, store: Store, swaps: Swaps, paths: PathPolicy) -> None:
        self.store, self.swaps, self.paths = store, swaps, paths
        self._known: dict[str, dict[TableSource, TableSource]] = {}
        self._write_locks: dict[str, threading.Lock] = {}

    def of(self, table: Table, settings: Settings) -> TableSource:
        """The same object each time, since it remembers its files' splits."""
        source = TableSource(
            self, table, None if table.kind is TableKind.MANAGED else format_of(table, settings)
        )
        return self._known.setdefault(table.key, {}).setdefault(source, source)

    def forget(self, table: Table) -> list[TableSource]:
        """Its sources that no longer stand for it, because it is gone or has been redefined."""
        commit, known = self.store.commit(table.key), self._known.get(table.key, {})
        if commit is None:
            self._write_locks.pop(table.key, None)
            return list(self._known.pop(table.key, ()))
        outdated = [source for source in list(known) if source.shape != _shape_of(commit.table)]
        return list(filter(None, (known.pop(source, None) for source in outdated)))

    def write_lock(self, table: Table) -> threading.Lock:
        return self._write_locks.setdefault(table.key, threading.Lock())

    def latest(self, table: Table, wanted: Wanted | None = None) -> Commit:
        """The table's last commit, if what was planned against `table` still fits it."""
        commit = self.store.latest(table, wanted)
        if commit is None:
            raise TableNotFound(name=table.full_name)
        now = commit.table
        now.check_served()
        if now is not table and not (
            set(table.schema.fields) <= set(now.schema.fields)
            and (table.partition_columns, table.kind, table.format)
            == (now.partition_columns, now.kind, now.format)
        ):
            raise TableChanged(name=table.full_name, sub="COLUMNS_MISMATCH")
        return commit


class TableSource(Source):
    def __init__(self, sources: TableSources, table: Table, format: FileFormat | None) -> None:
        self.table = table
        """As it was when first looked up. Only what `_identity` covers is sure to be current."""
        self.schema = table.plain_schema
        self.sources = sources
        self.format = format
        self.splits_by_file: dict[DataFile, Sequence[Split]] = {}
        self.shape = _shape_of(table)
        if sources.store.is_shared:
            self.narrows_by = range(len(table.data_columns), len(table.schema.fields))
        self._identity = (table.key, self.shape, format)
        self._hash = hash((table.key, format))
        self._values: dict[Partition, tuple[Any, ...]] = {}

    def narrowed(self, wanted: Wanted) -> Source:
        return _Narrowed(self, wanted)

    def snapshot(self, wanted: Wanted | None = None) -> TableSnapshot:
        commit = self.sources.store.commit(self.table.key)
        if commit is None or not commit.table.location:
            commit = self.sources.latest(self.table)
        if not commit.table.location and not any(commit.table.partitions.values()):
            return TableSnapshot(self, commit, (), None)
        location = self.sources.swaps.location(commit.table.location or commit.table.key)
        with location.lock, ExitStack() as listing:
            commit = self.sources.latest(self.table, wanted)
            self.sources.swaps.check_whole(commit.table.location or "")
            if (
                wanted is None
                or commit.table.discovers
                or len(commit.table.partitions) > _FOLDERS_LISTED_ONE_BY_ONE
            ):
                listing.enter_context(storage.listed_once(commit.table.location or "/"))
            folders = partitions.folders_of(commit.table)
            values = self.values_of(list(folders))
            listed = [
                file._replace(partition=values[partition])
                for partition, folder in sorted(folders.items(), key=lambda item: item[1])
                for file in list_folder(commit.table, folder)
            ]
            self.sources.paths.check_table_files(commit.table, listed)
            return TableSnapshot(self, commit, tuple(listed), location, is_whole=wanted is None)

    def values_of(self, wanted: Sequence[Partition]) -> Mapping[Partition, tuple[Any, ...]]:
        if new := list(set(wanted) - self._values.keys()):
            self._values.update(zip(new, partitions.values_of(self.table, new)))
        return self._values

    def describe(self) -> str:
        commit = self.sources.store.commit(self.table.key)
        table = commit.table if commit else self.table
        return f"{table.provider} {table.database}.{table.name}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TableSource) and self._identity == other._identity

    def __hash__(self) -> int:
        return self._hash


@dataclass(frozen=True)
class _Narrowed(Source):
    source: TableSource
    wanted: Wanted

    @property
    def schema(self) -> StructType:  # type: ignore[override]
        return self.source.schema

    @property
    def whole(self) -> Source:
        return self.source

    def snapshot(self) -> TableSnapshot:
        return self.source.snapshot(self.wanted)

    def describe(self) -> str:
        return f"{self.source.describe()} (some partitions)"


def _shape_of(table: Table) -> object:
    """All that decides how its files become rows."""
    stored = (table.kind, table.format, table.options, _serde_properties(table), table.backfill)
    return table.schema, table.partition_count, table.zone, stored


class TableSnapshot(OutlinedSnapshot):
    """It holds its commit and its era, and with them the files that later writes replace."""

    def __init__(
        self,
        source: TableSource,
        commit: Commit,
        listed: tuple[DataFile, ...],
        location: Location | None,
        is_whole: bool = True,
    ) -> None:
        self.commit, self.listed = commit, listed
        self.version = (commit.version, listed) if location else commit.version
        self._source, self._is_whole = source, is_whole
        self._place = (location, location.era) if location else None
        self.has_outline = bool(commit.table.partition_count)

    @lazy
    def whole_files(self) -> Sequence[WholeFile]:
        source = self._source
        files = [*self._committed.values(), *(self._whole(file, self._cut_listed) for file in self.listed)]
        present, seen = {whole.file for whole in files}, {file.partition for file in self.listed}
        source.splits_by_file = {
            file: splits
            for file, splits in source.splits_by_file.copy().items()
            if file in present or not (self._is_whole or file.partition in seen)
        }
        return files

    def splits_of(self, file: StoredFile) -> Sequence[Split]:
        return self._committed[file].parts

    @lazy
    def _committed(self) -> dict[StoredFile, WholeFile]:
        source, files = self._source, self.commit.files
        if not files:
            return {}
        folder = str(source.sources.store.folder.of_table(source.table.key))
        values = source.values_of([file.partition for file in files])
        opening = partial(_known, source, managed_format())
        return {
            f: self._whole(DataFile(f"{folder}/{f.name}", f.size, values[f.partition]), opening)
            for f in files
        }

    def _whole(self, file: DataFile, opening: Callable[[DataFile], Sequence[Split]]) -> WholeFile:
        return WholeFile(file, dict(enumerate(file.partition, len(self._source.table.data_columns))), opening)

    @lazy
    def _cut_listed(self) -> Callable[[DataFile], Sequence[Split]]:
        source, table, place = self._source, self.commit.table, self._place
        format = source.format or format_of(table, Settings({TIME_ZONE.key: table.zone}))

        def opening(file: DataFile) -> Sequence[Split]:  # no cycle, which would put off freeing the files
            assert place
            follower = Follower(source.table, format, file, *place)
            try:
                pieces = _known(source, format, file)
            except FileChanged as error:
                pieces = follower.retired_splits(error)
            return [FolderSplit(piece, number, follower) for number, piece in enumerate(pieces)]

        return opening


def _known(source: TableSource, format: FileFormat, file: DataFile) -> Sequence[Split]:
    if (splits := source.splits_by_file.get(file)) is None:
        splits = source.splits_by_file[file] = cut(source.table, format, file)
    return splits
