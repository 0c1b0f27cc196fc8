"""Which metadata file is an Iceberg table's current one. A commit writes a new file and moves this pointer."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import NamedTuple

from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.exceptions import CommitFailedException, NoSuchNamespaceError, NoSuchTableError
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.update import TableRequirement, TableUpdate, update_table_metadata

from catalyst.errors import SqlError, Unsupported
from catalyst.sources import storage
from catalyst.sources.errors import ReadFailed
from catalyst.sources.lake import addresses
from catalyst.sources.lake.iceberg.io import StorageIO, staged, uri_of, write_file
from catalyst.sources.storage import DataFile

_OWN_NAME = re.compile(r"v(\d+)(\.gz)?\.metadata\.json(\.gz)?")
_CATALOGS_NAME = re.compile(r"(\d+)-.*\.metadata\.json(\.gz)?")


class Current(NamedTuple):
    id: Hashable
    uri: str
    metadata: TableMetadata
    read_only: str | None = None
    """Why the pointer cannot be moved, if so."""


class Pointer:
    def find(self, known: Current | None) -> Current | None:
        """It may give `known` again if nothing has changed."""
        raise NotImplementedError

    def commit(
        self, table: Table, requirements: Sequence[TableRequirement], updates: Sequence[TableUpdate]
    ) -> None:
        """Raises CommitFailedException if another writer was first."""
        raise NotImplementedError


def pointer_at(location: str) -> Pointer:
    if addresses.is_address(location):
        catalog, identifier = addresses.parse(location)
        return (InMetastore if catalog in addresses.metastores else InCatalog)(catalog, identifier)
    return Fixed(location) if ".metadata.json" in location[-17:] else InFolder(location)


def _read(file: DataFile, known: Current | None, read_only: str | None) -> Current:
    if known and known.id == file:
        return known
    return Current(
        file, uri_of(file.path), FromInputFile.table_metadata(StorageIO().new_input(file.path)), read_only
    )


class Fixed(Pointer):
    def __init__(self, path: str) -> None:
        self._path = path

    def find(self, known: Current | None) -> Current | None:
        file = storage.look_up(self._path)
        return (
            _read(file, known, "which was named by one metadata file") if isinstance(file, DataFile) else None
        )


class InFolder(Pointer):
    """The file with the highest number, as in Iceberg's Hadoop catalog."""

    def __init__(self, root: str) -> None:
        self._folder = f"{root}/metadata"

    def find(self, known: Current | None) -> Current | None:
        files = [(name, file) for name, file in storage.entries(self._folder) if file]
        for pattern, read_only in ((_CATALOGS_NAME, "other than through its catalog"), (_OWN_NAME, None)):
            numbered = [(int(match[1]), file) for name, file in files if (match := pattern.fullmatch(name))]
            highest = max((number for number, _ in numbered), default=None)
            newest = [file for number, file in numbered if number == highest]
            if len(newest) > 1:
                problem = (
                    f"only its catalog knows which of its metadata files numbered {highest} was committed"
                )
                raise ReadFailed(sub="NO_HINT", path=self._folder, problem=problem)
            if newest:
                return _read(newest[0], known, read_only)
        return None

    def commit(
        self, table: Table, requirements: Sequence[TableRequirement], updates: Sequence[TableUpdate]
    ) -> None:
        before = _OWN_NAME.fullmatch(os.path.basename(table.metadata_location))
        number = int(before[1]) + 1 if before else 1
        metadata = update_table_metadata(
            table.metadata, tuple(updates), metadata_location=table.metadata_location or None
        )
        with storage.staging_folder(self._folder) as folder:
            contents = metadata.model_dump_json(exclude_none=True).encode()
            if not storage.put_new(staged(contents, folder), f"{self._folder}/v{number}.metadata.json"):
                raise CommitFailedException
        with suppress(OSError, SqlError):  # the commit stands, and readers look beyond the hint
            write_file(f"{self._folder}/version-hint.text", str(number).encode())


class InCatalog(Pointer):
    def __init__(self, catalog: str, identifier: tuple[str, ...]) -> None:
        self._name, self.identifier = catalog, identifier

    def connected(self) -> AbstractContextManager[Catalog]:
        return _connected(self._name)

    def find(self, known: Current | None) -> Current | None:
        with self.connected() as catalog:
            try:
                table = catalog.load_table(self.identifier)
            except (NoSuchTableError, NoSuchNamespaceError):
                return None
        return Current(
            (table.metadata_location, table.metadata.last_updated_ms), table.metadata_location, table.metadata
        )

    def commit(
        self, table: Table, requirements: Sequence[TableRequirement], updates: Sequence[TableUpdate]
    ) -> None:
        with self.connected() as catalog:
            named = Table(self.identifier, table.metadata, table.metadata_location, table.io, catalog)
            catalog.commit_table(named, tuple(requirements), tuple(updates))


class InMetastore(InCatalog):
    """Our own client reads the pointer. The library moves it, under the metastore's lock."""

    def find(self, known: Current | None) -> Current | None:
        uri = addresses.metastores[self._name](*self.identifier)
        return _read(DataFile(storage.locate(uri), 0), known, None)._replace(uri=uri) if uri else None


_idle: dict[Hashable, list[Catalog]] = {}
"""The library's catalogs each have one connection and no lock, so a thread borrows one for itself."""


@contextmanager
def _connected(name: str) -> Iterator[Catalog]:
    options = addresses.catalog_options(name)
    if options["type"] not in ("rest", "hive", "sql"):
        raise Unsupported(feature=f"The type of the Iceberg catalog {name}, {options['type']},")
    idle = _idle.setdefault((name, *options.items()), [])
    try:
        catalog = idle.pop()
    except IndexError:
        catalog = load_catalog(name, **options)
    yield catalog
    idle.append(catalog)
