"""GRANT, REVOKE and roles."""

from __future__ import annotations

from catalyst.logical import commands
from catalyst.logical.commands import Principal, Securable
from catalyst.logical.plan import Command
from catalyst.logical.unresolved import Name
from catalyst.parser.errors import SqlSyntaxError
from catalyst.parser.notation import plain_rule, rule

Words = tuple[str, ...]
Principals = tuple[Principal, ...]

# Privileges and roles are both read as plain words, since only a later ON tells them apart.
plain_rule("grantable : <name>+")
plain_rule("grantees : principal,+")

rule("statement : SHOW {GRANTS|GRANT} [ON securable] [{FOR|TO} principal]")(commands.ShowGrants)
rule("statement : SHOW ROLES | SHOW ROLE GRANT principal")(commands.ShowRoles)


@rule("securable : [DATABASE|SCHEMA|NAMESPACE|TABLE|VIEW] object_name")
def securable(word: str | None, name: Name) -> Securable:
    return Securable("database" if word in ("SCHEMA", "NAMESPACE") else word and word.lower(), name)


@rule("principal : [USER|ROLE|GROUP] (name|string)")
def principal(word: str | None, name: str) -> Principal:
    return Principal("role" if word == "GROUP" else word and word.lower(), name)


@rule(
    "statement : (GRANT) grantable,+ ON securable TO grantees | (REVOKE) grantable,+ ON securable FROM grantees"
)
def privileges(word: str, granted: tuple[Words, ...], on: Securable, principals: Principals) -> Command:
    names = tuple(" ".join(words).upper().removesuffix(" PRIVILEGES") for words in granted)
    return (commands.Grant if word == "GRANT" else commands.Revoke)(names, on, principals)


@rule("statement : (GRANT) {ROLE|} grantable,+ TO grantees | (REVOKE) {ROLE|} grantable,+ FROM grantees")
def roles(word: str, granted: tuple[Words, ...], principals: Principals) -> Command:
    if any(len(words) > 1 for words in granted):
        raise SqlSyntaxError(problem="a role's name is one word, and a privilege needs ON")
    names = tuple(words[0] for words in granted)
    return (commands.GrantRoles if word == "GRANT" else commands.RevokeRoles)(names, principals)


@rule("statement : CREATE ROLE [IF NOT EXISTS] name")
def create_role(if_not_exists: str | None, role: str) -> Command:
    return commands.CreateRole(role, bool(if_not_exists))


@rule("statement : DROP ROLE [IF EXISTS] name")
def drop_role(if_exists: str | None, role: str) -> Command:
    return commands.DropRole(role, bool(if_exists))


@rule("statement : SHOW {GRANTS|GRANT} principal [ON securable]")
def show_grants_of(principal: Principal, on: Securable | None) -> Command:
    return commands.ShowGrants(on, principal)


@rule("statement : SHOW CURRENT ROLES")
def show_current_roles() -> Command:
    return commands.ShowRoles(current=True)
