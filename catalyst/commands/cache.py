"""CACHE, UNCACHE, CLEAR CACHE, REFRESH and SHOW CACHE."""

from __future__ import annotations

import logging
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from catalyst.cache.entry import CacheEntry
from catalyst.catalog.definitions import Name, View
from catalyst.commands.environment import HANDLERS, Environment, handles
from catalyst.errors import AnalysisError, TableNotFound
from catalyst.logical import commands
from catalyst.logical.operators import LocalRelation, columns_of
from catalyst.logical.plan import LogicalPlan
from catalyst.logical.unresolved import TableName
from catalyst.settings import CACHE_LEVEL
from columnar.cache.batch import CachedColumn
from columnar.cache.store import StorageLevel
from columnar.types import BIGINT, STRING, StructType

log = logging.getLogger(__name__)

_CACHE_COLUMNS = StructType.of(
    name=STRING,
    storage_level=STRING,
    place=STRING,
    rows=BIGINT,
    batches=BIGINT,
    raw_bytes=BIGINT,
    stored_bytes=BIGINT,
    hits=BIGINT,
    batches_read=BIGINT,
    batches_skipped=BIGINT,
)


class InvalidStorageLevel(AnalysisError):
    condition, sqlstate = "INVALID_STORAGE_LEVEL", "22023"
    template = "There is no storage level {name}. Choose MEMORY_AND_DISK, MEMORY_ONLY, DISK_ONLY or NONE."


def _warn(environment: Environment, warning: str) -> None:
    log.warning(warning)
    environment.control.warnings.append(warning)


def _storage_level(command: commands.CacheTable, environment: Environment) -> StorageLevel | None:
    name = environment.settings[CACHE_LEVEL]
    for key, value in command.options:
        if key.lower() == "storagelevel":
            name = value.upper()
        else:
            _warn(environment, f"CACHE TABLE has no option {key}.")
    if name != "NONE" and name not in StorageLevel.__members__:
        raise InvalidStorageLevel(name=name, at=command.origin)
    return StorageLevel.__members__.get(name)


def _plan_of(name: Name, environment: Environment) -> LogicalPlan:
    return environment.analyzer.analyze(TableName(name))


def _owner(name: Name, environment: Environment) -> Hashable:
    """What the catalog reports when the table or view goes."""
    found = environment.catalog.find(name, environment.settings)
    if found is None:
        return name  # files named by path: only UNCACHE ends their entry
    return found.key if isinstance(found, View) else environment.catalog.shared.source_of(found, environment.settings)


@handles(commands.CacheTable)
def cache_table(command: commands.CacheTable, environment: Environment) -> None:
    level = _storage_level(command, environment)
    if command.query is not None:
        view = commands.CreateView(command.name, command.query, command.text or "", temporary=True)
        HANDLERS[commands.CreateView](view, environment)
    plan, name = _plan_of(command.name, environment), ".".join(command.name)
    if level is None:
        return
    entry, is_new = environment.cache.cache(
        plan, _owner(command.name, environment), name, level, environment.settings
    )
    if not is_new:
        _warn(environment, f"The rows of {name} are cached already.")
    if command.lazy:
        return
    try:
        with environment.execution(plan).running() as run:
            entry.pin((), run)
    except BaseException:
        if is_new:
            environment.cache.uncache(plan)
        raise


@handles(commands.UncacheTable)
def uncache_table(command: commands.UncacheTable, environment: Environment) -> None:
    try:
        environment.cache.uncache(_plan_of(command.name, environment))
    except TableNotFound:
        if not command.if_exists:
            raise


@handles(commands.ClearCache)
def clear_cache(command: commands.ClearCache, environment: Environment) -> None:
    environment.cache.clear()


@handles(commands.RefreshTable)
def refresh_table(command: commands.RefreshTable, environment: Environment) -> None:
    """The cache follows its sources by itself, so this matters only to a view with `rand()` or `now()`."""
    environment.cache.refresh(_plan_of(command.name, environment))


@handles(commands.RefreshPath)
def refresh_path(command: commands.RefreshPath, environment: Environment) -> None:
    """Every query lists its files anew, so there is nothing to forget."""


@handles(commands.ShowCache)
def show_cache(command: commands.ShowCache, environment: Environment) -> LogicalPlan:
    rows = [*map(_entry_row, environment.cache.entries), *_automatic_rows(environment)]
    return LocalRelation.of_rows(columns_of(_CACHE_COLUMNS), sorted(rows, key=lambda row: row[0]))


def _entry_row(entry: CacheEntry) -> tuple[Any, ...]:
    generation = entry.generation
    counts = (entry.hits, entry.batches_read, entry.batches_skipped)
    if generation is None:
        return (entry.name, entry.options.level.name, "not built", None, None, None, None, *counts)
    place, raw, stored = _totals(generation.columns())
    return (
        entry.name,
        entry.options.level.name,
        place,
        generation.rows,
        len(generation.batches),
        raw,
        stored,
        *counts,
    )


def _automatic_rows(environment: Environment) -> Iterator[tuple[Any, ...]]:
    for source, state in environment.cache.automatic.sources():
        cached = state.cached.copy()
        by_split = {split: columns for (split, _), columns in cached.items()}
        lengths = [column.format.length for columns in by_split.values() for column in columns]
        place, raw, stored = _totals(column for columns in cached.values() for column in columns)
        yield (
            source.describe(),
            "AUTOMATIC",
            place,
            sum(lengths),
            len(lengths),
            raw,
            stored,
            state.hits,
            None,
            None,
        )


def _totals(columns: Iterable[CachedColumn]) -> tuple[str, int, int]:
    """Where the columns are, and their raw and stored bytes."""
    places, raw, stored = set(), 0, 0
    for column in columns:
        place = column.block.place
        places.add(place)
        raw += column.raw_size
        stored += 0 if place == "evicted" else column.size
    return (
        ", ".join(place for place in ("memory", "disk", "evicted") if place in places) or "memory",
        raw,
        stored,
    )
