"""`DataFrame.write` to a folder."""

from __future__ import annotations

from catalyst.catalog.definitions import quoted
from catalyst.commands import errors, targets
from catalyst.commands.environment import Environment, handles
from catalyst.errors import AnalysisError
from catalyst.logical.commands import Properties
from catalyst.logical.plan import Command, LogicalPlan
from catalyst.sources import file_format, storage


class PathAlreadyExists(AnalysisError):
    condition, sqlstate = "PATH_ALREADY_EXISTS", "42K04"
    template = "{path} exists already. The modes `overwrite` and `append` write to it all the same."


class SaveFiles(Command):
    path: str
    query: LogicalPlan
    format: str
    options: Properties
    partitioned_by: tuple[str, ...]
    mode: str
    """error, ignore, append or overwrite."""


@handles(SaveFiles)
def save_files(command: SaveFiles, environment: Environment) -> None:
    settings = environment.settings
    query = environment.analyzer.analyze(command.query)
    names = query.schema.names
    targets.check_distinct(names, settings)
    targets.check_distinct(command.partitioned_by, settings)
    keys = []
    for name in command.partitioned_by:
        if (place := targets.position(name, names, settings)) is None:
            raise errors.ColumnNotDefined(name=quoted(name))
        keys.append(names[place])
    format = file_format(command.format, dict(command.options), settings)
    if command.mode in ("error", "ignore") and storage.look_up(storage.locate(command.path, settings)):
        if command.mode == "ignore":
            return
        raise PathAlreadyExists(path=command.path)
    with targets.begin_write(environment) as write:
        rows = environment.run(query)
        write.stage_folder(command.path, format, query.schema, rows, command.mode == "overwrite", keys)
        write.commit()
