"""The embedded catalog: every definition in memory for lookups, and in SQLite for the next start."""

from __future__ import annotations

import itertools
import json
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from catalyst.catalog import records
from catalyst.catalog.definitions import DEFAULT, Database, Definition, Member, SqlFunction, Table, View
from catalyst.catalog.errors import WarehouseError
from catalyst.catalog.folder import StoredFile, WarehouseFolder
from catalyst.sources.base import Wanted

_next_version = itertools.count(1).__next__


@dataclass(frozen=True, eq=False)
class Commit:
    """A table as one transaction left it."""

    table: Table
    files: tuple[StoredFile, ...]
    """Those of a managed table."""
    version: int
    """Changes with the files and partitions. It is only compared within one process."""


class Permission(NamedTuple):
    """A privilege on a database or on the `name` in it, or a fact about a role, which has no database."""

    database: str | None
    name: str | None
    privilege: str
    is_role: bool
    principal: str


class Store:
    """Readers take no lock: a commit replaces whole values, once SQLite has made them durable."""

    iceberg_catalog = ""
    """What it is called in the addresses of Iceberg tables, if their commits go through it."""
    is_shared = False
    """Whether other programs change the tables too, so that only asking for one tells how it stands."""

    def __init__(self, path: Path | None) -> None:
        self.folder = WarehouseFolder(path)
        self.on_changed_elsewhere: Callable[[Member], None] = lambda _: None
        """Given a table or view as it was, once it is found to have been dropped or altered."""
        self.permissions: frozenset[Permission] = frozenset()
        self.generation = 0
        """Grows with each transaction."""
        self._connection = self.folder.connect()
        self._lock = threading.RLock()
        self._databases: dict[str, Database] = {}
        self._relations: dict[str, dict[str, Table | View]] = {}
        self._functions: dict[str, dict[str, SqlFunction]] = {}
        self._commits: dict[str, Commit] = {}
        try:
            self._load()
        except (sqlite3.Error, OSError, ValueError, KeyError, TypeError) as error:
            self.close()
            raise WarehouseError(folder=self.folder.path, problem=f"it is damaged ({error})") from None

    def database(self, name: str) -> Database | None:
        return self._databases.get(name)

    def database_as_last_seen(self, name: str) -> Database | None:
        return self.database(name)

    def databases(self) -> list[Database]:
        return list(self._databases.values())

    def relation(self, database: str, name: str) -> Table | View | None:
        return self._relations.get(database, {}).get(name)

    def relations(self, database: str) -> list[Table | View]:
        return list(self._relations.get(database, {}).values())

    def function(self, database: str, name: str) -> SqlFunction | None:
        return self._functions.get(database, {}).get(name)

    def functions(self, database: str) -> list[SqlFunction]:
        return list(self._functions.get(database, {}).values())

    def commit(self, key: str) -> Commit | None:
        return self._commits.get(key)

    def commits(self) -> list[Commit]:
        return list(self._commits.values())

    def latest(self, table: Table, wanted: Wanted | None = None) -> Commit | None:
        """Like `commit`, but never from memory if others can change it. It may lack partitions not `wanted`."""
        return self.commit(table.key)

    def with_partitions(self, table: Table) -> Table:
        """A shared store's lookups leave them out."""
        return table

    def placed(self, table: Table) -> Table:
        """A new table with its key and, unless its files are the warehouse's own, its folder."""
        return table

    def swaps(self) -> list[tuple[str, Any]]:
        """The journal of writes to external tables that have not been cleaned up."""
        with self._lock:
            return [(id, json.loads(plan)) for id, plan in self._connection.execute("SELECT * FROM swaps")]

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """One at a time, so what is read inside stays true. Its changes show when it ends."""
        with self._lock:
            transaction = self._begin()
            try:
                self._connection.execute("BEGIN")
                try:
                    yield transaction
                    self._connection.execute("COMMIT")
                finally:
                    transaction.is_open = False
                    if self._connection.in_transaction:
                        self._connection.execute("ROLLBACK")
            except sqlite3.Error as error:
                raise WarehouseError(folder=self.folder.path, problem=error) from None
            for effect in transaction.effects:
                effect()
            self.generation += 1

    @contextmanager
    def copied_to(self, file: Path) -> Iterator[list[Commit]]:
        """Write a consistent copy of the catalog, and keep the data files that it lists from being deleted."""
        with self._lock:
            self._connection.execute("VACUUM INTO ?", (str(file),))
            commits = self.commits()
        yield commits

    def close(self) -> None:
        with self._lock:
            self._connection.close()
            self.folder.close()

    def _begin(self) -> Transaction:
        return Transaction(self)

    def _load(self) -> None:
        execute = self._connection.execute
        partitions: dict[str, dict[Any, str | None]] = defaultdict(dict)
        for key, partition, location in execute("SELECT * FROM partitions"):
            partitions[key][tuple(json.loads(partition))] = location
        files: dict[str, list[StoredFile]] = defaultdict(list)
        for _, key, name, partition, size in execute("SELECT * FROM files ORDER BY position"):
            files[key].append(StoredFile(name, tuple(json.loads(partition)), size))
        for kind, text in execute("SELECT kind, definition FROM definitions ORDER BY kind != 'database'"):
            definition = records.from_json(kind, text)
            if isinstance(definition, Table):
                definition.partitions.update(partitions[definition.key])  # type: ignore[attr-defined]
                self._commits[definition.key] = Commit(
                    definition, tuple(files[definition.key]), _next_version()
                )
            self._show(definition)
        self.permissions = frozenset(
            Permission(*json.loads(row[0])) for row in execute("SELECT * FROM permissions")
        )
        if DEFAULT not in self._databases:
            with self.transaction() as transaction:
                transaction.keep(Database(name=DEFAULT, comment="default database", owner=""))
                transaction.change_permissions(add=[Permission(DEFAULT, None, "CREATE", True, "public")])
        if self.folder.durable:
            self.folder.sweep({key: {file.name for file in kept} for key, kept in files.items()})

    def _show(self, definition: Definition) -> None:
        self._shelf(definition)[definition.name] = definition

    def _shelf(self, definition: Definition) -> dict[str, Any]:
        if not isinstance(definition, Member):
            return self._databases
        assert definition.database is not None
        shelves: dict[str, Any] = self._functions if isinstance(definition, SqlFunction) else self._relations
        return shelves.setdefault(definition.database, {})


class Transaction:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._execute = store._connection.execute
        self._execute_many = store._connection.executemany
        self.is_open = True
        self.effects: list[Callable[[], object]] = []

    def put(self, definition: Definition, files: Sequence[StoredFile] | None = None) -> None:
        """Add it, or replace the one of its kind and name. A table keeps its files unless `files` is given."""
        self.keep(definition, files)

    def keep(self, definition: Definition, files: Sequence[StoredFile] | None = None) -> None:
        """`put` it in the warehouse's own catalog."""
        row = (*_place(definition), records.to_json(definition))
        self._execute("INSERT OR REPLACE INTO definitions VALUES (?, ?, ?, ?)", row)
        if isinstance(definition, Table):
            self._put_contents(definition, files)
        self.effects.append(lambda: self._store._show(definition))

    def rename(self, old: Member, new: Member) -> None:
        self.put(new)
        self._unlist(old)
        self._move_grants(old, new)

    def _move_grants(self, old: Member, new: Member) -> None:
        moved = self._granted_on(old)
        self.change_permissions([p._replace(database=new.database, name=new.name) for p in moved], moved)

    def create(self, member: Member, files: Sequence[StoredFile] | None = None) -> None:
        """Like `put`. It takes over the grants of what it replaces, but not any that outlived a served table."""
        old = self._store._shelf(member).get(member.name)
        self.put(member, files)
        if old is None:
            self.change_permissions(remove=self._granted_on(member))
        elif isinstance(old, Table) and old.key != member.key:
            self._drop_contents(old.key)

    def remove(self, definition: Definition) -> None:
        self._unlist(definition)
        self.change_permissions(remove=self._granted_on(definition))
        if isinstance(definition, Table):
            self._drop_contents(definition.key)

    def change_permissions(self, add: Iterable[Permission] = (), remove: Iterable[Permission] = ()) -> None:
        added, removed = set(add), set(remove)
        self._execute_many("DELETE FROM permissions WHERE entry = ?", [(json.dumps(p),) for p in removed])
        self._execute_many("INSERT OR IGNORE INTO permissions VALUES (?)", [(json.dumps(p),) for p in added])

        def show() -> None:
            self._store.permissions = self._store.permissions - removed | added

        if added or removed:
            self.effects.append(show)

    def journal(self, id: str, plan: Any) -> None:
        """Note what a write to an external table is about to do, or with None that nothing is left to do."""
        self._execute("DELETE FROM swaps WHERE id = ?", (id,))
        if plan is not None:
            self._execute("INSERT INTO swaps VALUES (?, ?)", (id, json.dumps(plan)))

    def _granted_on(self, definition: Definition) -> list[Permission]:
        if isinstance(definition, SqlFunction):
            return []
        on = (
            (definition.database, definition.name)
            if isinstance(definition, Member)
            else (definition.name, None)
        )
        return [permission for permission in self._store.permissions if permission[:2] == on]

    def _drop_contents(self, key: str) -> None:
        self._execute("DELETE FROM partitions WHERE table_key = ?", (key,))
        self._drop_files(key, self._store._commits[key].files, table_is_gone=True)
        self.effects.append(lambda: self._store._commits.pop(key))

    def _unlist(self, definition: Definition) -> None:
        self._execute("DELETE FROM definitions WHERE (kind, database, name) = (?, ?, ?)", _place(definition))
        self.effects.append(lambda: self._store._shelf(definition).pop(definition.name))

    def _put_contents(self, table: Table, files: Sequence[StoredFile] | None) -> None:
        key, old = table.key, self._store.commit(table.key)
        old_files, old_partitions = (old.files, old.table.partitions) if old else ((), {})
        if table.partitions is not old_partitions:
            gone = [
                (key, json.dumps(partition)) for partition in old_partitions.keys() - table.partitions.keys()
            ]
            self._execute_many("DELETE FROM partitions WHERE table_key = ? AND partition = ?", gone)
            changed = table.partitions.items() - old_partitions.items()
            rows = [(key, json.dumps(partition), location) for partition, location in changed]
            self._execute_many("INSERT OR REPLACE INTO partitions VALUES (?, ?, ?)", rows)
        if files is not None:
            self._change_files(key, old_files, files)
        same = old and files is None and table.partitions is old_partitions
        version = old.version if old and same else _next_version()
        commit = Commit(table, old_files if files is None else tuple(files), version)
        self.effects.append(lambda: self._store._commits.update({key: commit}))

    def _change_files(self, key: str, old: Sequence[StoredFile], new: Sequence[StoredFile]) -> None:
        before, names = set(old), {file.name for file in new}
        self._drop_files(key, [file for file in old if file.name not in names])
        rows = [(key, file.name, json.dumps(file.partition), file.size) for file in new if file not in before]
        upsert = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET partition = excluded.partition"
        self._execute_many(upsert, rows)

    def _drop_files(self, key: str, files: Iterable[StoredFile], table_is_gone: bool = False) -> None:
        gone = list(files)
        self._execute_many(
            "DELETE FROM files WHERE table_key = ? AND name = ?", [(key, f.name) for f in gone]
        )
        delete = self._store.folder.delete_when_unused
        self.effects += [partial(delete, key, file, table_is_gone) for file in gone]


def _place(definition: Definition) -> tuple[str, str | None, str]:
    database = definition.database if isinstance(definition, Member) else ""
    return records.KIND_NAMES[type(definition)], database, definition.name
