"""The cached plans that all sessions share, and their substitution into queries."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Mapping

from catalyst.cache.automatic import AutomaticCache
from catalyst.cache.canonical import canonical, fingerprint, underlying_relation
from catalyst.cache.entry import CacheEntry
from catalyst.cache.relation import InMemoryRelation
from catalyst.logical.plan import LogicalPlan
from catalyst.logical.rewriting import map_plans
from catalyst.settings import CACHE_BATCH_SIZE, CACHE_COMPRESSED, Settings
from columnar.cache.batch import CacheOptions
from columnar.cache.store import BlockStore, StorageLevel
from columnar.memory import MemoryBudget

Registry = Mapping[int, tuple[CacheEntry, ...]]


class CacheManager:
    def __init__(self, budget: MemoryBudget) -> None:
        self._store = BlockStore(budget)
        self.automatic = AutomaticCache(self._store)
        self._by_fingerprint: Registry = {}  # replaced whole under the lock, so that queries read it without
        self._lock = threading.RLock()

    @property
    def entries(self) -> list[CacheEntry]:
        return [entry for entries in self._by_fingerprint.values() for entry in entries]

    @property
    def registry(self) -> Registry:
        """The same object for as long as the same plans are cached."""
        return self._by_fingerprint

    def lookup(self, plan: LogicalPlan) -> CacheEntry | None:
        return _match(plan, self._by_fingerprint, {})

    def cache(
        self, plan: LogicalPlan, owner: Hashable, name: str, level: StorageLevel, settings: Settings
    ) -> tuple[CacheEntry, bool]:
        """The plan's entry, and whether it is new. It lives until it is uncached or its owners are dropped."""
        with self._lock:
            entry = found = self.lookup(plan)
            if entry is None:
                options = CacheOptions(level, settings[CACHE_COMPRESSED], settings[CACHE_BATCH_SIZE])
                entry = CacheEntry(plan, canonical(plan), self._store, options)
                key = fingerprint(plan, {})
                self._by_fingerprint = {
                    **self._by_fingerprint,
                    key: (*self._by_fingerprint.get(key, ()), entry),
                }
            entry.owners[owner] = (name, settings.user)
        if relation := underlying_relation(plan):
            self.automatic.forget(relation.source)
        return entry, found is None

    def uncache(self, plan: LogicalPlan) -> None:
        found = self.lookup(plan)
        self._remove(lambda entry: entry is found)

    def clear(self) -> None:
        self._remove(lambda entry: True)
        self.automatic.clear()

    def dropped(self, gone: Hashable) -> None:
        """Free what a table's source, or a view's key, kept alive or was needed for."""

        def is_orphaned(entry: CacheEntry) -> bool:
            entry.owners.pop(gone, None)
            return not entry.owners or gone in entry.sources

        self._remove(is_orphaned)
        self.automatic.forget(gone)

    def refresh(self, plan: LogicalPlan) -> None:
        """Have the plan's entry, and those computed from the plan, built again when they are next read."""
        form, wanted = canonical(plan), fingerprint(plan, {})
        for entry in self.entries:
            prints: dict[int, int] = {}
            if any(
                fingerprint(part, prints) == wanted and canonical(part) == form
                for part in entry.plan.walk_all()
            ):
                entry.invalidate()

    def substitute(self, plan: LogicalPlan, whole: bool = True) -> LogicalPlan:
        """Swap the largest cached fragments for their entries; but not, without `whole`, the plan's own."""
        registry = self._by_fingerprint
        if not registry:
            return plan
        prints: dict[int, int] = {}
        own = None if whole else _match(plan, registry, prints)
        done: dict[int, LogicalPlan] = {}  # by identity, so that the uses of a CTE still share its body

        def visit(node: LogicalPlan) -> LogicalPlan:
            if id(node) not in done:
                entry = _match(node, registry, prints)
                if entry is None or entry is own:
                    done[id(node)] = map_plans(node, visit)
                else:
                    done[id(node)] = InMemoryRelation(
                        entry, node.output, tuple(range(len(node.output))), node
                    )
            return done[id(node)]

        return visit(plan)

    def _remove(self, is_unwanted: Callable[[CacheEntry], bool]) -> None:
        with self._lock:
            if not (gone := set(filter(is_unwanted, self.entries))):
                return
            kept = {
                key: tuple(e for e in entries if e not in gone)
                for key, entries in self._by_fingerprint.items()
            }
            self._by_fingerprint = {key: entries for key, entries in kept.items() if entries}
        for entry in gone:
            entry.close()


def _match(plan: LogicalPlan, registry: Registry, prints: dict[int, int]) -> CacheEntry | None:
    candidates = registry.get(fingerprint(plan, prints))
    if not candidates or plan.outer_references:
        return None
    relation = underlying_relation(plan)
    if relation is not None:  # the usual case, which needs no canonical form
        scans = ((entry, underlying_relation(entry.plan)) for entry in candidates)
        return next(
            (e for e, r in scans if r and (r.source, r.positions) == (relation.source, relation.positions)),
            None,
        )
    form = canonical(plan)
    return next((entry for entry in candidates if entry.canonical == form), None)
