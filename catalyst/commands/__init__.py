"""What each statement other than a query does. Importing this registers every module's handlers."""

import importlib
import pkgutil

from catalyst.commands.environment import HANDLERS, Environment
from catalyst.commands.lake.create import creation_handler
from catalyst.commands.lake.dispatch import lake_handler
from catalyst.errors import Unsupported
from catalyst.logical.plan import Command, LogicalPlan

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)


def run_command(command: Command, environment: Environment) -> LogicalPlan | None:
    """Carry it out, and return a resolved plan of the rows to show, if there are any."""
    if type(command) not in HANDLERS:
        raise Unsupported(feature=f"The statement {type(command).__name__}")
    for_lake = creation_handler(command, environment) or lake_handler(command, environment)
    return (for_lake or HANDLERS[type(command)])(command, environment)
