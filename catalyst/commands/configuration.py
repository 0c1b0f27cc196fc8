"""SET and RESET."""

from __future__ import annotations

from catalyst.commands import errors
from catalyst.commands.environment import Environment, handles
from catalyst.commands.results import redacted, result
from catalyst.logical import commands
from catalyst.logical.plan import LogicalPlan
from catalyst.settings import KNOWN

_REPORTED = {
    "spark.sql.hive.version": "2.3.10",
    "spark.sql.hive.metastore.version": "2.3.10",
    "spark.sql.catalogImplementation": "hive",
    "spark.sql.globalTempDatabase": "global_temp",
}
"""Facts that drivers read as settings."""
_STATIC = (*_REPORTED, "spark.sql.warehouse.dir", "spark.sql.extensions")


@handles(commands.Set)
def set_or_show(command: commands.Set, environment: Environment) -> LogicalPlan:
    conf, key = environment.conf, command.key
    if command.verbose:
        values = dict(redacted({**{name: conf.get(name) or "" for name in KNOWN}, **_REPORTED}))
        rows = [
            (k, v, KNOWN[k].meaning if k in KNOWN else "Reported to drivers.", "") for k, v in values.items()
        ]
        return result(("key", "value", "meaning", "Since version"), rows)
    if key is None:
        return result(("key", "value"), redacted({**_REPORTED, **dict(conf.items())}))
    name = key.removeprefix("hivevar:").removeprefix(
        "hiveconf:"
    )  # variables and settings share one namespace
    if command.value is None:
        value = conf.get(name, _REPORTED.get(name))
        return result(("key", "value"), [(key, "<undefined>")] if value is None else redacted({key: value}))
    if name in _STATIC:
        raise errors.StaticSetting(key=name)
    conf.set(name, command.value)
    return result(("key", "value"), redacted({key: command.value}))


@handles(commands.Reset)
def reset(command: commands.Reset, environment: Environment) -> None:
    if command.key is None:
        environment.conf.reset()
    elif command.key in _STATIC:
        raise errors.StaticSetting(key=command.key)
    else:
        environment.conf.unset(command.key)
