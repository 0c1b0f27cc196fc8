"""`firesteel admin users`: edits the users file, whether or not a server is running."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from thriftserver.auth.users import Account, UsersFile, UsersFileError, hash_password
from thriftserver.terminal import print_table

_USER_NAME = re.compile(r"\w[\w.@-]{0,127}")

_file_option = click.option(
    "--users",
    "path",
    required=True,
    envvar="FIRESTEEL_USERS",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The users file, as given to `firesteel serve --users`.",
)
_name_argument = click.argument("name", type=str.lower, metavar="NAME")


@click.group()
def users() -> None:
    """Manage accounts, passwords and tokens. A running server sees changes at the next login."""


@users.command()
@_name_argument
@_file_option
@click.option("--admin", is_flag=True, help="Make it an administrator.")
@click.option("--proxy", is_flag=True, help="Let it open sessions as other users.")
@click.option("--no-password", is_flag=True, help="It logs in only by token or through LDAP.")
def add(name: str, path: Path, admin: bool, proxy: bool, no_password: bool) -> None:
    """Add an account. The password is asked for, or read from standard input."""
    if not _USER_NAME.fullmatch(name):
        raise click.ClickException("A user name is up to 128 letters, digits and the characters _ . @ -")
    password = None if no_password else hash_password(_read_password())
    with _editing(path) as accounts:
        if name in accounts:
            raise click.ClickException(f"{name} already exists in {path}.")
        accounts[name] = Account(password, admin=admin, proxy=proxy)
    click.echo(f"Added {name}.")


@users.command()
@_name_argument
@_file_option
def password(name: str, path: Path) -> None:
    """Change an account's password."""
    hashed = hash_password(_read_password())
    with _editing(path) as accounts:
        _existing(accounts, name).password = hashed
    click.echo(f"Changed the password of {name}.")


@users.command("set")
@_name_argument
@_file_option
@click.option("--admin/--no-admin", default=None, help="Whether it is an administrator.")
@click.option("--proxy/--no-proxy", default=None, help="Whether it may open sessions as other users.")
def set_rights(name: str, path: Path, admin: bool | None, proxy: bool | None) -> None:
    """Change what an account may do."""
    with _editing(path) as accounts:
        account = _existing(accounts, name)
        account.admin = account.admin if admin is None else admin
        account.proxy = account.proxy if proxy is None else proxy
    click.echo(f"Changed {name}.")


@users.command()
@_name_argument
@_file_option
@click.option("--revoke", is_flag=True, help="Withdraw all of its tokens instead.")
def token(name: str, path: Path, revoke: bool) -> None:
    """Print a new token for an account. It cannot be shown again."""
    with _editing(path) as accounts:
        account = _existing(accounts, name)
        if revoke:
            account.tokens.clear()
        output = f"Withdrew the tokens of {name}." if revoke else account.issue_token()
    click.echo(output)


@users.command()
@_name_argument
@_file_option
def remove(name: str, path: Path) -> None:
    """Remove an account, with its tokens."""
    with _editing(path) as accounts:
        _existing(accounts, name)
        del accounts[name]
    click.echo(f"Removed {name}.")


@users.command("list")
@_file_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_accounts(path: Path, as_json: bool) -> None:
    """List the accounts."""
    try:
        accounts = UsersFile(path).accounts()
    except UsersFileError as error:
        raise click.ClickException(str(error)) from None
    rows = [
        {
            "name": name,
            "password": bool(a.password),
            "tokens": len(a.tokens),
            "admin": a.admin,
            "proxy": a.proxy,
        }
        for name, a in accounts.items()
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    print_table(("name", "password", "tokens", "admin", "proxy"), [list(row.values()) for row in rows])


@contextmanager
def _editing(path: Path) -> Iterator[dict[str, Account]]:
    try:
        with UsersFile(path).editing() as accounts:
            yield accounts
    except UsersFileError as error:
        raise click.ClickException(str(error)) from None


def _existing(accounts: dict[str, Account], name: str) -> Account:
    if name not in accounts:
        raise click.ClickException(f"There is no account named {name}.")
    return accounts[name]


def _read_password() -> str:
    """Never from the command line, where other users and the shell's history would see it."""
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True)
    if text := sys.stdin.readline().rstrip("\r\n"):
        return text
    raise click.ClickException("Standard input gave no password.")
