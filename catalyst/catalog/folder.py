"""The warehouse's folder: its lock, its SQLite file and the managed tables' data files."""

from __future__ import annotations

import fcntl
import os
import shutil
import sqlite3
import tempfile
import threading
import weakref
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from catalyst.catalog.definitions import Partition
from catalyst.catalog.errors import WarehouseError

FORMAT_VERSION = 1
CATALOG_FILE = "catalog.sqlite"
DATA_FOLDER = "table-data"
LAKE_FOLDER = "lake-tables"
"""Has a folder for each managed Delta or Iceberg table, whose log lists its files."""

_LAYOUT = f"""
BEGIN;
CREATE TABLE definitions (
    kind TEXT, database TEXT, name TEXT, definition TEXT NOT NULL, PRIMARY KEY (kind, database, name));
CREATE TABLE partitions (table_key TEXT, partition TEXT, location TEXT, PRIMARY KEY (table_key, partition));
CREATE TABLE files (
    position INTEGER PRIMARY KEY, table_key TEXT, name TEXT, partition TEXT, size INTEGER, UNIQUE (table_key, name));
CREATE TABLE swaps (id TEXT PRIMARY KEY, plan TEXT NOT NULL);
CREATE TABLE permissions (entry TEXT PRIMARY KEY);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True, eq=False)
class StoredFile:
    """An immutable Parquet file of a managed table. Whoever holds this object may read it."""

    name: str
    """Its path within the table's folder."""
    partition: Partition
    size: int
    original: StoredFile | None = None
    """The object that stood for the file first, and whose end deletes it."""

    def moved_to(self, partition: Partition) -> StoredFile:
        return StoredFile(self.name, partition, self.size, self.original or self)


class WarehouseFolder:
    """With no `path`, the catalog lives in memory, and a temporary folder is made for the first file."""

    def __init__(self, path: Path | None) -> None:
        self.path = path.resolve() if path else None
        self.durable = path is not None
        self._lock = threading.Lock()
        self._cleanups: list[weakref.finalize] = []

    def connect(self) -> sqlite3.Connection:
        try:
            return self._connect()
        except (OSError, sqlite3.Error, WarehouseError) as error:
            self.close()
            if isinstance(error, WarehouseError):
                raise
            raise WarehouseError(folder=self.path, problem=getattr(error, "strerror", error)) from None

    def _connect(self) -> sqlite3.Connection:
        if self.path:
            self._claim(self.path)
        file = self.path / CATALOG_FILE if self.path else ":memory:"
        connection = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            connection.close()
            problem = (
                f"its format is {version} and this release reads up to {FORMAT_VERSION}; upgrade Firesteel"
            )
            raise WarehouseError(folder=self.path, problem=problem)
        if version == 0 and self.path and any((self.path / DATA_FOLDER).glob("*")):
            connection.close()  # going on would sweep those files away as litter
            raise WarehouseError(folder=self.path, problem=f"it has table data, but {CATALOG_FILE} is lost")
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        if version == 0:
            connection.executescript(_LAYOUT)
        return connection

    def _claim(self, path: Path) -> None:
        (path / DATA_FOLDER).mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY)
        self._cleanups.append(weakref.finalize(self, os.close, descriptor))
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the kernel frees it if we are killed
        except BlockingIOError:
            raise WarehouseError(folder=path, problem="another server has it open") from None
        os.fsync(descriptor)

    @property
    def root(self) -> Path:
        with self._lock:
            if self.path is None:
                self.path = Path(tempfile.mkdtemp(prefix="firesteel-warehouse-")).resolve()
                self._cleanups.append(weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True))
            return self.path

    def of_table(self, key: str) -> Path:
        """Named by the table's key, so that no name that a user chose is ever part of a path."""
        return self.root / DATA_FOLDER / key

    def delete_when_unused(self, key: str, file: StoredFile, table_is_gone: bool) -> None:
        """Snapshots that were taken before the file left its table still read it."""
        weakref.finalize(file.original or file, _delete, self.of_table(key), file.name, table_is_gone)

    def sweep(self, kept: Mapping[str, Collection[str]]) -> None:
        """Delete all data but the `kept` files of each table: what killed writes and old snapshots left."""
        for folder in (self.root / DATA_FOLDER).iterdir():
            names = kept.get(folder.name, ())
            for parent, _, files in os.walk(folder, topdown=False):
                prefix = f"{parent}/"[len(str(folder)) + 1 :]
                for name in files:
                    if prefix + name not in names:
                        os.unlink(f"{parent}/{name}")
                with suppress(OSError):
                    os.rmdir(parent)

    def close(self) -> None:
        for cleanup in self._cleanups:
            cleanup()


def _delete(folder: Path, name: str, table_is_gone: bool) -> None:
    """Delete a file, and the folders that this leaves empty."""
    with suppress(OSError):  # the next start sweeps up whatever stays
        (folder / name).unlink()
        for parent in Path(name).parents[: None if table_is_gone else -1]:
            (folder / parent).rmdir()
