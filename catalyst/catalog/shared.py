"""The catalog that all sessions share."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable

from catalyst.catalog.access import PUBLIC, WAS_SERVED, Access
from catalyst.catalog.definitions import DEFAULT, Member, Table, TableKind, View
from catalyst.catalog.errors import TableAlreadyExists
from catalyst.catalog.lake import LakeTables
from catalyst.catalog.paths import PathPolicy
from catalyst.catalog.store import Permission, Store
from catalyst.catalog.swaps import Swaps
from catalyst.catalog.tables import TableSource, TableSources
from catalyst.expressions.function import Function
from catalyst.settings import Settings
from catalyst.sources.base import Source
from catalyst.sources.lake.scan import LakeSource


class Catalog:
    def __init__(self, store: Store) -> None:
        self.store = store
        store.on_changed_elsewhere = self.dropped
        self.access = Access(self.store)
        self.paths = PathPolicy(self.store, self.access)
        self.swaps = Swaps(self.store)
        self.sources = TableSources(self.store, self.swaps, self.paths)
        self.lake = LakeTables(self.store, self.paths)
        self.python_functions: dict[str, Function] = {}
        """Those that the server's operator registered for every session."""
        self.global_views: dict[str, View] = {}
        self.views_lock = threading.Lock()
        """Held while a temporary view is added or removed."""
        self._served: dict[str, Table] = {}
        self._served_sources: dict[str, Source] = {}
        self._listeners: list[Callable[[Hashable], None]] = []

    def serve(self, name: str, source: Source) -> None:
        """Show `source` to every session as a read-only table of the default database."""
        provider = source.describe().partition(" ")[0]
        table = Table(
            database=DEFAULT,
            name=name.lower(),
            schema=source.schema,
            kind=TableKind.SERVED,
            provider=provider,
            format=provider,
            owner="",
            location=source.log.location if isinstance(source, LakeSource) else None,
        )
        with self.store.transaction() as transaction:
            if self.served(table.name) or (not self.store.is_shared and self.relation(DEFAULT, table.name)):
                raise TableAlreadyExists(name=table.full_name)
            mark = Permission(DEFAULT, table.name, WAS_SERVED, True, PUBLIC)
            if mark not in self.store.permissions:
                transaction.change_permissions(add=[mark, mark._replace(privilege="SELECT")])
            self._served_sources[table.key] = source
            self._served[table.name] = table
            self.paths.add_served(table, source)

    def served(self, name: str) -> Table | None:
        return self._served.get(name)

    def relation(self, database: str, name: str) -> Table | View | None:
        return (self._served.get(name) if database == DEFAULT else None) or self.store.relation(
            database, name
        )

    def relations(self, database: str) -> list[Table | View]:
        served = self._served if database == DEFAULT else {}
        return [
            *(found for found in self.store.relations(database) if found.name not in served),
            *served.values(),
        ]

    def source_of(self, table: Table, settings: Settings) -> Source:
        if table.is_lake:
            return self.lake.source_of(table)
        return (
            self._served_sources[table.key]
            if table.kind is TableKind.SERVED
            else self.sources.of(table, settings)
        )

    def table_of(self, source: Source) -> Table | None:
        """As it is defined now."""
        source = source.whole
        if isinstance(source, TableSource | LakeSource):
            commit = self.store.commit(source.reader if isinstance(source, LakeSource) else source.table.key)
            return commit.table if commit else None
        return next((t for t in self._served.values() if self._served_sources[t.key] == source), None)

    def on_drop(self, listener: Callable[[Hashable], None]) -> None:
        """`listener` is given the source of each table, and the key of each view, that is gone for good."""
        self._listeners.append(listener)

    def dropped(self, gone: Member) -> None:
        lost: list[Hashable] = [*self.sources.forget(gone)] if isinstance(gone, Table) else [gone.key]
        if isinstance(gone, Table) and gone.is_lake:
            lost += self.lake.dropped(gone)
        for dropped in lost:
            for listener in self._listeners:
                listener(dropped)

    def close(self) -> None:
        self.swaps.close()
        self.store.close()
