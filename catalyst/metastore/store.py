"""The store whose databases, tables and views are a metastore's. Grants and SQL functions stay in the warehouse.

Every lookup asks the metastore, so other clients' changes show at once. A definition stays the same object for as
long as its record does, which is what lets plans and cached rows be reused.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from catalyst.catalog.definitions import (
    Database,
    Definition,
    Member,
    SqlFunction,
    Table,
    TableKind,
    View,
    new_key,
    quoted,
)
from catalyst.catalog.errors import SchemaAlreadyExists, SchemaNotFound, TableAlreadyExists
from catalyst.catalog.folder import StoredFile
from catalyst.catalog.store import Commit, Store, Transaction
from catalyst.errors import SqlError, TableNotFound
from catalyst.metastore import reading, writing
from catalyst.metastore.client import Client, Record, hive, pages
from catalyst.metastore.errors import AlreadyInMetastore, NotInMetastore
from catalyst.metastore.partitions import PartitionChanges, Partitions
from catalyst.settings import Settings
from catalyst.sources import storage
from catalyst.sources.base import Wanted
from catalyst.sources.lake import addresses

log = logging.getLogger(__name__)


class _Seen(NamedTuple):
    record: Record
    relation: Table | View


class MetastoreStore(Store):
    is_shared = True

    def __init__(self, address: str, warehouse: Path | None, settings: Settings) -> None:
        """Nothing is asked yet, so the server starts even while the metastore is away."""
        self.client = Client(address)
        self._settings = settings
        self._seen: dict[str, _Seen] = {}
        self._seen_databases: dict[str, Database] = {}
        self._this_thread = threading.local()
        super().__init__(warehouse)
        self.iceberg_catalog = addresses.add_metastore(address, self._metadata_file)

    def database(self, name: str) -> Database | None:
        record = self.database_record(name)
        if record is None:
            self._seen_databases.pop(name, None)
            return None
        found = self._seen_databases[name] = reading.database_of(record)
        return found

    def database_as_last_seen(self, name: str) -> Database | None:
        return self._seen_databases.get(name) or self.database(name)

    def database_record(self, name: str) -> Record | None:
        with suppress(NotInMetastore):
            return self.client.call("get_database", name) if _is_name(name) else None
        return None

    def databases(self) -> list[Database]:
        return list(filter(None, map(self.database, self.client.call("get_all_databases"))))

    def relation(self, database: str, name: str) -> Table | View | None:
        seen = self._look(database, name)
        return seen.relation if seen else None

    def relations(self, database: str) -> list[Table | View]:
        names, found = self.client.call("get_all_tables", database), []
        with suppress(NotInMetastore):
            for page in pages(names):
                tables = self.client.call(
                    "get_table_objects_by_name_req", hive.GetTablesRequest(database, page)
                ).tables
                found += [self._note(record).relation for record in tables]
        return found

    def commit(self, key: str) -> Commit | None:
        seen = self._seen.get(key)
        return Commit(seen.relation, (), 0) if seen and isinstance(seen.relation, Table) else None

    def commits(self) -> list[Commit]:
        """The warehouse holds none of these tables."""
        return []

    def latest(self, table: Table, wanted: Wanted | None = None) -> Commit | None:
        seen = self._look(table.database or "", table.name)
        if not (seen and isinstance(seen.relation, Table)):
            return None
        return Commit(self._with_partitions(seen.relation, seen.record, wanted), (), 0)

    def with_partitions(self, table: Table) -> Table:
        seen = self._seen.get(table.key)
        return self._with_partitions(table, seen.record, None) if seen else table

    def placed(self, table: Table) -> Table:
        table = replace(table, key=reading.key_of(table.database or "", table.name), zone=self._settings.zone)
        if table.location is not None:
            return table
        if (
            table.format == "iceberg"
        ):  # its metadata holds absolute paths, so a rename must not move its folder
            return replace(
                table, kind=TableKind.EXTERNAL, location=f"{self.usual_folder(table)}-{new_key()[:8]}"
            )
        return replace(table, kind=TableKind.OWNED, location=self.usual_folder(table))

    def usual_folder(self, table: Table) -> str:
        if (database := self.database(table.database or "")) is None:
            raise SchemaNotFound(name=quoted(table.database))
        return storage.locate(f"{database.location}/{table.name}")

    def close(self) -> None:
        self.client.close()
        super().close()

    def _metadata_file(self, database: str, name: str) -> str | None:
        found = self.relation(database, name)
        return found.metadata_file if isinstance(found, Table) else None

    def _begin(self) -> Transaction:
        transaction = self._this_thread.transaction = _Transaction(self)
        return transaction

    def _with_partitions(self, table: Table, record: Record, wanted: Wanted | None) -> Table:
        if table.partition_count and record.partitionKeys and not table.discovers:
            table = replace(table, partitions=Partitions(self.client, table, record, wanted))
        self._was_read(_Seen(record, table))
        return table

    def _look(self, database: str, name: str) -> _Seen | None:
        with suppress(NotInMetastore):
            if _is_name(database) and _is_name(name):
                seen = self._note(
                    self.client.call("get_table_req", hive.GetTableRequest(database, name)).table
                )
                self._was_read(seen)
                return seen
        if gone := self._seen.pop(reading.key_of(database, name), None):
            self.on_changed_elsewhere(gone.relation)
        return None

    def _note(self, record: Record) -> _Seen:
        key = reading.key_of(record.dbName, record.tableName)
        old = self._seen.get(key)
        if old and old.record == record:
            return old
        new = self._seen[key] = _Seen(record, reading.relation_of(record, self._settings))
        if old and _has_same_log(old.relation, new.relation):  # each Iceberg commit changes the record
            return new
        if old and (isinstance(old.relation, Table) or old.relation.key != new.relation.key):
            self.on_changed_elsewhere(old.relation)
        return new

    def _was_read(self, seen: _Seen) -> None:
        transaction = getattr(self._this_thread, "transaction", None)
        if transaction and transaction.is_open:
            transaction.read[seen.record.dbName, seen.record.tableName] = seen


class _Transaction(Transaction):
    """A metastore has no transactions: each change is sent at once.

    Only the difference from what this transaction read is sent, so partitions that others add meanwhile stay.
    Partitions are dropped last, once the files of a write are sure to stay.
    """

    def __init__(self, store: MetastoreStore) -> None:
        super().__init__(store)
        self._metastore, self._call = store, store.client.call
        self.read: dict[tuple[str | None, str], _Seen] = {}

    def put(self, definition: Definition, files: Sequence[StoredFile] | None = None) -> None:
        if isinstance(definition, Database):
            self._put_database(definition)
        elif isinstance(definition, Table | View):
            self._alter(self._as_read(definition), definition, was_written=files is not None)
        else:
            super().put(definition, files)

    def create(self, member: Member, files: Sequence[StoredFile] | None = None) -> None:
        assert isinstance(member, Table | View)
        record, old = writing.new_record(member), self.read.get((member.database, member.name))
        if old is None:
            self._create(record, member)
            self.change_permissions(remove=self._granted_on(member))
        elif isinstance(member, View) or _can_become(old.record, record):
            self._call("alter_table", member.database, member.name, record)
        else:
            self._replace(old, record, member)
        self._refresh(member)

    def rename(self, old: Member, new: Member) -> None:
        assert isinstance(new, Table | View)
        was = self._as_read(old)
        record = writing.altered_record(was.record, was.relation, new)
        self._call("alter_table", old.database, old.name, record)
        # It moves a managed table's folder, but knows nothing of the path that Spark goes by.
        moved = self._call("get_table_req", hive.GetTableRequest(new.database, new.name)).table
        options = moved.sd.serdeInfo.parameters or {}
        if options.get("path") == record.sd.location != moved.sd.location:
            options["path"] = moved.sd.location
            self._call("alter_table", new.database, new.name, moved)
        self._move_grants(old, new)
        self._refresh(old)

    def remove(self, definition: Definition) -> None:
        if isinstance(definition, SqlFunction):
            super().remove(definition)
            return
        if isinstance(definition, Member):
            is_ours = isinstance(definition, Table) and definition.kind is TableKind.OWNED
            self._call("drop_table", definition.database, definition.name, is_ours)
            self._refresh(definition)
        else:  # its folder stays, since external tables may lie in it
            self._call("drop_database", definition.name, False, False)
        self.change_permissions(remove=self._granted_on(definition))

    def _as_read(self, member: Member) -> _Seen:
        if (seen := self.read.get((member.database, member.name))) is None:
            raise TableNotFound(name=member.full_name)
        seen.relation.check_served()
        return seen

    def _refresh(self, member: Member) -> None:
        """Note our own change now. It has been made, so failing to is no reason to fail the statement."""
        with suppress(SqlError):
            self._metastore.relation(member.database or "", member.name)

    def _put_database(self, database: Database) -> None:
        was = self._metastore.database_record(database.name)
        record = writing.database_record(database, was)
        try:
            if was:
                self._call("alter_database", database.name, record)
            else:
                self._call("create_database", record)
        except AlreadyInMetastore:
            raise SchemaAlreadyExists(name=quoted(database.name)) from None

    def _create(self, record: Record, relation: Table | View) -> None:
        try:
            self._call("create_table", record)
        except AlreadyInMetastore:
            raise TableAlreadyExists(name=relation.full_name) from None
        if isinstance(relation, Table) and record.partitionKeys:
            try:
                PartitionChanges(self._metastore.client, record, None, relation).add()
            except SqlError:
                with suppress(SqlError):
                    self._call("drop_table", relation.database, relation.name, False)
                raise

    def _replace(self, old: _Seen, record: Record, table: Table) -> None:
        """A metastore will not alter a table's partition columns, or most columns' types."""
        assert isinstance(old.relation, Table)
        before = self._metastore.with_partitions(old.relation)
        before = replace(before, partitions=dict(before.partitions))
        is_elsewhere = not f"{table.location}/".startswith(f"{before.location}/")
        deletes = before.kind is TableKind.OWNED and is_elsewhere
        self._call("drop_table", table.database, table.name, deletes)
        try:
            self._create(record, table)
        except SqlError:
            if not deletes:
                self._create(old.record, before)
            raise

    def _alter(self, old: _Seen, new: Table | View, was_written: bool) -> None:
        record = writing.altered_record(old.record, old.relation, new)
        if was_written:
            writing.forget_statistics(record)
        if record != old.record:
            self._call("alter_table", new.database, new.name, record)
        before = old.relation
        if (
            isinstance(new, Table)
            and isinstance(before, Table)
            and record.partitionKeys
            and new.partitions is not before.partitions
            and not new.discovers
        ):
            changes = PartitionChanges(self._metastore.client, record, before, new)
            changes.add()
            self._drop_partitions(changes, were_emptied=was_written)
        self._refresh(new)

    def _drop_partitions(self, changes: PartitionChanges, were_emptied: bool) -> None:
        def drop_if_possible() -> None:
            try:
                changes.drop()
            except SqlError as error:
                log.warning("Partitions that a write emptied stay listed: %s", error)

        if were_emptied:
            self.effects.append(drop_if_possible)
        else:
            changes.drop()


def _has_same_log(old: Table | View, new: Table | View) -> bool:
    if not (isinstance(old, Table) and isinstance(new, Table) and old.is_lake):
        return False
    return (old.format, old.location) == (new.format, new.location)


def _can_become(old: Record, new: Record) -> bool:
    def shape(record: Record) -> object:
        return record.tableType, record.sd.location, [column.type for column in record.sd.cols]

    return not (old.partitionKeys or new.partitionKeys) and shape(old) == shape(new)


def _is_name(text: str) -> bool:
    """Whether a metastore could hold it. A path cannot be, and `@` or `#` would address another catalog."""
    return text.replace("_", "").replace("-", "").isalnum() or set(text) == {"_"}
