"""Which handler a statement about a Delta or Iceberg table gets."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from catalyst.catalog.access import OWN
from catalyst.catalog.definitions import Table
from catalyst.commands import targets
from catalyst.commands.environment import Environment, Handler
from catalyst.errors import Unsupported
from catalyst.logical import commands
from catalyst.logical.plan import Command, LogicalPlan

LakeHandler = Callable[[Table, Any, Environment], LogicalPlan | None]
H = TypeVar("H", bound=LakeHandler)

_HANDLERS: dict[type, LakeHandler] = {}


def handles_on_lake(command: type) -> Callable[[H], H]:
    def register(handler: H) -> H:
        _HANDLERS[command] = handler
        return handler

    return register


def lake_handler(command: Command, environment: Environment) -> Handler | None:
    if type(command) not in _HANDLERS:
        return None
    name, catalog = command.name, environment.catalog  # type: ignore[attr-defined]
    found = catalog.find(name, environment.settings) or catalog.lake_path(name, environment.settings)
    return partial(_HANDLERS[type(command)], found) if isinstance(found, Table) and found.is_lake else None


def _refuse(operation: str, table: Table, _: Command, environment: Environment) -> None:
    targets.require(OWN, table, environment)
    feature = f"{operation} on the {table.format.title()} table {table.full_name}"
    raise Unsupported(sub="TABLE_OPERATION", feature=feature)


for _command, _operation in {
    commands.AddPartitions: "ADD PARTITION",
    commands.DropPartitions: "DROP PARTITION (use DELETE)",
    commands.RenamePartition: "RENAME PARTITION",
    commands.RepairTable: "REPAIR TABLE",
    commands.SetTableSerde: "SET SERDE",
    commands.SetTableLocation: "SET LOCATION",
    commands.LoadData: "LOAD DATA",
}.items():
    handles_on_lake(_command)(partial(_refuse, _operation))
