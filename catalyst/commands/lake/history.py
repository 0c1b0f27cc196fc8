"""The statements about a table's log itself: DESCRIBE HISTORY, VACUUM and SHOW PARTITIONS."""

from __future__ import annotations

import json

from catalyst.catalog.access import OWN
from catalyst.catalog.definitions import Table
from catalyst.commands import targets
from catalyst.commands.environment import Environment, handles
from catalyst.commands.lake.dispatch import handles_on_lake
from catalyst.commands.results import result
from catalyst.errors import Unsupported
from catalyst.expressions.base import Attribute
from catalyst.expressions.casts.rules import plain
from catalyst.logical import commands
from catalyst.logical.operators import LocalRelation
from catalyst.logical.plan import LogicalPlan
from catalyst.sources import storage
from catalyst.sources.lake.scan import latest
from catalyst.sources.partitions import folder_name, spell_values
from columnar import Vector
from columnar import types as t

_TEXTS = t.MapType(t.STRING, t.STRING)
_JOB = t.StructType.of(
    **dict.fromkeys(("jobId", "jobName", "jobRunId", "runId", "jobOwnerId", "triggerType"), t.STRING)
)
_HISTORY = t.StructType.of(
    version=t.BIGINT,
    timestamp=t.TIMESTAMP,
    userId=t.STRING,
    userName=t.STRING,
    operation=t.STRING,
    operationParameters=_TEXTS,
    job=_JOB,
    notebook=t.StructType.of(notebookId=t.STRING),
    clusterId=t.STRING,
    readVersion=t.BIGINT,
    isolationLevel=t.STRING,
    isBlindAppend=t.BOOLEAN,
    operationMetrics=_TEXTS,
    userMetadata=t.STRING,
    engineInfo=t.STRING,
)
"""Delta's columns, in its order."""


@handles(commands.DescribeHistory)
@handles(commands.Vacuum)
def refuse_without_log(command: commands.DescribeHistory | commands.Vacuum, environment: Environment) -> None:
    found, action = (
        targets.relation(command.name, environment),
        "VACUUM" if isinstance(command, commands.Vacuum) else "DESCRIBE HISTORY",
    )
    raise Unsupported(sub="TABLE_OPERATION", feature=f"{action} on {found.full_name}, which has no log,")


@handles_on_lake(commands.Vacuum)
def vacuum(table: Table, command: commands.Vacuum, environment: Environment) -> LogicalPlan:
    targets.require(OWN, table, environment)
    lake = environment.catalog.shared.lake
    log = lake.log_of(table)
    lake.check_writable(table, latest(log), environment.settings)
    paths = log.vacuum(command.hours, command.dry_run)
    return result(
        ("path",), [(storage.as_uri(path),) for path in (paths if command.dry_run else [log.location])]
    )


@handles_on_lake(commands.DescribeHistory)
def describe_history(
    table: Table, command: commands.DescribeHistory, environment: Environment
) -> LogicalPlan:
    targets.require("SELECT", table, environment)
    rows = [
        [_shown(entry.get(column.name), column.type) for column in _HISTORY.fields]
        for entry in environment.catalog.shared.lake.log_of(table).history(command.limit)
    ]
    return LocalRelation.of_rows(
        [Attribute.fresh(column.name, column.type) for column in _HISTORY.fields], rows
    )


def _shown(value: object, type: t.DataType) -> object:
    """Writers may put any JSON in a commit's description, so what does not fit its column is NULL."""
    match value, type:
        case dict(), t.MapType():
            return [(key, _text(part)) for key, part in value.items()]
        case dict(), t.StructType():
            return tuple(_text(value.get(name)) for name in type.names)
        case _, t.StringType():
            return _text(value)
        case (bool(), t.BooleanType()) | (int(), t.LongType() | t.TimestampType()):
            return value
    return None


def _text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, separators=(",", ":"))


@handles_on_lake(commands.ShowPartitions)
def show_partitions(table: Table, command: commands.ShowPartitions, environment: Environment) -> LogicalPlan:
    targets.require("SELECT", table, environment)
    table, source = environment.catalog.shared.lake.read(table, {}, environment.settings)
    if not table.partition_count:
        raise Unsupported(
            sub="TABLE_OPERATION", feature=f"SHOW PARTITIONS without partition columns in {table.full_name}"
        )
    wanted, files = targets.selection(command.partition, table, environment), source.snapshot().files
    columns = [source.layout.column(name) for name in table.partition_names]
    files = [file for file in files if all(column.key in file.partition for column in columns)]
    texts = [
        spell_values(Vector.from_list(plain(c.type), [file.partition[c.key] for file in files]), table.zone)
        for c in columns
    ]
    found = {row for row in zip(*texts) if all(row[place] == text for place, text in wanted.items())}
    return result(
        ("partition",), sorted(("/".join(map(folder_name, table.partition_names, row)),) for row in found)
    )
