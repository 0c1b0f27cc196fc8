"""Creating, changing and dropping databases."""

from __future__ import annotations

from catalyst.logical import commands
from catalyst.logical.commands import Properties
from catalyst.logical.plan import Command
from catalyst.logical.unresolved import Name
from catalyst.parser.grammar.names import Clause, in_any_order
from catalyst.parser.notation import plain_rule, rule

plain_rule("database : {DATABASE|SCHEMA|NAMESPACE} object_name")
plain_rule("database_clause : (COMMENT|LOCATION) string")


@rule("database_clause : WITH {DBPROPERTIES|PROPERTIES} properties")
def database_properties(properties: Properties) -> Clause:
    return "WITH PROPERTIES", properties


@rule("statement : CREATE {DATABASE|SCHEMA|NAMESPACE} [IF NOT EXISTS] object_name database_clause*")
def create(if_not_exists: str | None, name: Name, clauses: tuple[Clause, ...]) -> Command:
    given = in_any_order(clauses)
    return commands.CreateDatabase(
        name,
        bool(if_not_exists),
        given.get("COMMENT"),
        given.get("LOCATION"),
        given.get("WITH PROPERTIES", ()),
    )


rule("statement : ALTER database SET {DBPROPERTIES|PROPERTIES} properties")(commands.AlterDatabase)


@rule("statement : ALTER database UNSET {DBPROPERTIES|PROPERTIES} '(' property_key,+ ')'")
def unset_properties(name: Name, keys: tuple[str, ...]) -> Command:
    return commands.AlterDatabase(name, unset=keys)


@rule("statement : ALTER database SET location")
def set_location(name: Name, location: str) -> Command:
    return commands.AlterDatabase(name, location=location)


@rule("statement : COMMENT ON database IS string | COMMENT ON database IS NULL")
def set_comment(name: Name, comment: str = "") -> Command:
    return commands.AlterDatabase(name, comment=comment)


@rule("statement : DROP {DATABASE|SCHEMA|NAMESPACE} [IF EXISTS] object_name [CASCADE|RESTRICT]")
def drop(if_exists: str | None, name: Name, behaviour: str | None) -> Command:
    return commands.DropDatabase(name, bool(if_exists), behaviour == "CASCADE")
