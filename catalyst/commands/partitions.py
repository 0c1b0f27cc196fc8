"""Adding, dropping, renaming, recovering and listing partitions."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace

from catalyst.catalog import partitions
from catalyst.catalog.access import OWN
from catalyst.catalog.definitions import Name, Partition, Table
from catalyst.catalog.partitions import Selection
from catalyst.commands import errors, targets
from catalyst.commands.environment import Environment, handles
from catalyst.commands.results import json_result, result
from catalyst.logical import commands
from catalyst.logical.plan import LogicalPlan
from catalyst.sources import storage
from catalyst.sources.partitions import folder_name


def _partitioned(name: Name, environment: Environment, operation: str, *privileges: str) -> Table:
    table = targets.table(name, environment, operation, *privileges)
    if not table.partition_count:
        raise errors.NotPartitioned(name=table.full_name)
    return table


def _text(table: Table, selection: Selection) -> str:
    return "/".join(
        folder_name(table.partition_names[place], text) for place, text in sorted(selection.items())
    )


def _has(table: Table, among: Mapping[Partition, object], partition: Partition) -> bool:
    return bool(partitions.matching(table, among, [dict(enumerate(partition))]))


def _located(table: Table, location: str, environment: Environment) -> str:
    """A relative path starts at the table's folder."""
    path = location if ":/" in location else os.path.join(table.location or "", location)
    return environment.catalog.shared.paths.for_table(
        environment.catalog.user, path, environment.settings, table
    )


@handles(commands.AddPartitions)
def add_partitions(command: commands.AddPartitions, environment: Environment) -> None:
    def added(table: Table) -> Table:
        listed = dict(table.partitions)
        for spec, location in command.partitions:
            partition = targets.whole_partition(spec, table, environment)
            if not _has(table, listed, partition):
                listed[partition] = None if location is None else _located(table, location, environment)
            elif not command.if_not_exists:
                raise errors.PartitionsAlreadyExist(
                    name=table.full_name, partition=partitions.usual_path(table, partition)
                )
        return replace(table, partitions=listed)

    targets.alter_between_writes(
        _partitioned(command.name, environment, "ADD PARTITION", OWN), environment, added
    )


@handles(commands.DropPartitions)
def drop_partitions(command: commands.DropPartitions, environment: Environment) -> None:
    """Files outside the warehouse stay."""
    table = _partitioned(command.name, environment, "DROP PARTITION", OWN)
    shared = environment.catalog.shared
    with targets.begin_write(environment) as write:
        write.lock([table])
        with shared.store.transaction() as transaction:
            commit = shared.sources.latest(table)
            listed = partitions.all_of(commit.table)
            gone: set[Partition] = set()
            for spec in command.partitions:
                selection = targets.selection(spec, table, environment)
                found = partitions.matching(table, listed, [selection])
                if not found and not command.if_exists:
                    raise errors.PartitionsNotFound(name=table.full_name, partition=_text(table, selection))
                gone |= found
            kept = {partition: folder for partition, folder in listed.items() if partition not in gone}
            files = [file for file in commit.files if file.partition not in gone]
            transaction.put(
                replace(commit.table, partitions=kept, discovers=False, statistics={}),
                files if commit.files else None,
            )


@handles(commands.RenamePartition)
def rename_partition(command: commands.RenamePartition, environment: Environment) -> None:
    """No file moves: the catalog gives the old ones the new values."""
    table = _partitioned(command.name, environment, "RENAME PARTITION", OWN)
    shared = environment.catalog.shared
    with targets.begin_write(environment) as write:
        write.lock([table])
        with shared.store.transaction() as transaction:
            commit = shared.sources.latest(table)
            listed = dict(partitions.all_of(commit.table))
            old = targets.existing_partition(command.old, commit.table, environment)
            new = targets.whole_partition(command.new, table, environment)
            if _has(table, listed, new):
                raise errors.PartitionsAlreadyExist(
                    name=table.full_name, partition=partitions.usual_path(table, new)
                )
            listed[new] = partitions.folders_of(commit.table).get(old)
            del listed[old]
            files = [file.moved_to(new) if file.partition == old else file for file in commit.files]
            transaction.put(
                replace(commit.table, partitions=listed, discovers=False), files if commit.files else None
            )


@handles(commands.RepairTable)
def repair_table(command: commands.RepairTable, environment: Environment) -> None:
    def repaired(table: Table) -> Table:
        listed, folders = dict(table.partitions), partitions.folders_of(table)
        if command.drop and table.location:
            listed = {
                partition: folder
                for partition, folder in listed.items()
                if storage.look_up(folders[partition])
            }
        if command.add:
            taken = {folders[partition] for partition in listed if partition in folders}
            found = partitions.discover(table)
            where = partitions.folders_of(replace(table, partitions=found, discovers=False))
            partitions.values_of(table, list(found))  # a folder with an impossible value is refused now
            listed = {
                partition: folder for partition, folder in found.items() if where[partition] not in taken
            } | listed
        return replace(table, partitions=listed)

    targets.alter_between_writes(
        _partitioned(command.name, environment, "MSCK REPAIR", OWN), environment, repaired
    )


@handles(commands.ShowPartitions)
def show_partitions(command: commands.ShowPartitions, environment: Environment) -> LogicalPlan:
    table = targets.table(command.name, environment, "SHOW PARTITIONS")
    targets.require("SELECT", table, environment)  # partition values are data
    if not table.partition_count:
        raise errors.NoPartitionsToShow(sub="PARTITION_SCHEMA_IS_EMPTY", name=table.full_name)
    selection = targets.selection(command.partition, table, environment)
    found = partitions.matching(table, partitions.all_of(table), [selection])
    paths = sorted(partitions.usual_path(table, partition) for partition in found)
    if command.as_json:
        return json_result(
            {"partitions": [dict(part.split("=") for part in path.split("/")) for path in paths]}
        )
    return result(("partition",), [(path,) for path in paths])
