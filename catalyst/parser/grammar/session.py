"""EXPLAIN, USE, SET TIME ZONE and the cache's statements. Plain SET is in `settings_statements`."""

from __future__ import annotations

from catalyst.errors import ParseError
from catalyst.expressions.base import Literal
from catalyst.logical import commands
from catalyst.logical.commands import Properties
from catalyst.logical.plan import Command, LogicalPlan
from catalyst.logical.unresolved import Name
from catalyst.parser.errors import InvalidClause
from catalyst.parser.notation import Written, rule
from catalyst.settings import TIME_ZONE
from columnar.types import DayTimeIntervalType


class InvalidZoneOffset(ParseError):
    condition, sqlstate = "INVALID_INTERVAL_FORMAT", "22006"
    template = "A time zone's offset is whole seconds, and at most 18 hours either way."


class QualifiedTemporaryName(ParseError):
    condition, sqlstate = "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", "428EK"
    template = "A temporary view belongs to no database, so it cannot be named {name}."


rule("statement : USE {NAMESPACE|DATABASE|SCHEMA|} object_name")(commands.Use)
rule("statement : {SET|USE} CATALOG (name|string)")(commands.SetCatalog)
rule("statement : CLEAR CACHE")(commands.ClearCache)
rule("statement : SHOW CACHE")(commands.ShowCache)
rule("statement : REFRESH TABLE object_name")(commands.RefreshTable)
rule("statement : REFRESH string")(commands.RefreshPath)


@rule("statement : EXPLAIN [EXTENDED|FORMATTED|COST|CODEGEN|ANALYZE|LOGICAL] statement")
def explain(mode: str | None, statement: LogicalPlan) -> Command:
    if mode == "LOGICAL":
        raise InvalidClause(problem="There is no EXPLAIN LOGICAL: EXPLAIN EXTENDED shows the logical plans.")
    return commands.Explain(statement, (mode or "simple").lower())


@rule("statement : SET TIME ZONE string | SET TIME ZONE LOCAL")
def set_zone(zone: str = TIME_ZONE.default) -> Command:
    return commands.Set(TIME_ZONE.key, zone)


@rule("statement : SET TIME ZONE interval")
def set_zone_offset(offset: Literal) -> Command:
    if (
        not isinstance(offset.type, DayTimeIntervalType)
        or offset.value % 10**6
        or abs(offset.value) > 648 * 10**8
    ):
        raise InvalidZoneOffset(sub="TIMEZONE_INTERVAL_OUT_OF_RANGE")
    minutes, seconds = divmod(abs(offset.value) // 10**6, 60)
    zone = f"{'-' if offset.value < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return set_zone((f"{zone}:{seconds:02}" if seconds else zone) if offset.value else "Z")


@rule("statement : CACHE [LAZY] TABLE object_name [OPTIONS properties] [{AS|} query$]")
def cache_table(lazy: str | None, name: Name, options: Properties | None, query: Written | None) -> Command:
    if query and len(name) > 1:
        raise QualifiedTemporaryName(name=".".join(name))
    plan, text = query or (None, None)
    return commands.CacheTable(name, plan, text, bool(lazy), options or ())


@rule("statement : UNCACHE TABLE [IF EXISTS] object_name")
def uncache_table(if_exists: str | None, name: Name) -> Command:
    return commands.UncacheTable(name, bool(if_exists))
