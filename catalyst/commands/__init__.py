"""What each statement other than a query does. Importing this registers every module's handlers."""

import importlib
import pkgutil
from typing import Any

from catalyst.commands.environment import HANDLERS, Environment
from catalyst.commands.lake.create import creation_handler
from catalyst.commands.lake.dispatch import lake_handler
from catalyst.errors import Unsupported
from catalyst.logical.commands import ComputedName, MultiInsert, Securable
from catalyst.logical.plan import Command, LogicalPlan

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)


def run_command(command: Command, environment: Environment) -> LogicalPlan | None:
    """Carry it out, and return a resolved plan of the rows to show, if there are any."""
    command = _with_names(command, environment)
    if type(command) not in HANDLERS:
        raise Unsupported(feature=f"The statement {type(command).__name__}")
    for_lake = creation_handler(command, environment) or lake_handler(command, environment)
    return (for_lake or HANDLERS[type(command)])(command, environment)


def _with_names(part: Any, environment: Environment) -> Any:
    """With each `ComputedName` worked out."""
    if isinstance(part, ComputedName):
        return environment.analyzer.resolve_name(part.text)
    if isinstance(part, MultiInsert):
        return part.replace(inserts=tuple(_with_names(insert, environment) for insert in part.inserts))
    if isinstance(part, Securable):
        return Securable(part.kind, _with_names(part.name, environment))
    if not isinstance(part, Command):
        return part
    named = {key: new for key, old in vars(part).items() if (new := _with_names(old, environment)) is not old}
    return part.replace(**named) if named else part
