"""The one gate for every transport and page."""

from __future__ import annotations

import hmac
import logging
import secrets
import time

from thriftserver.auth.ldap import Directory
from thriftserver.auth.throttle import Throttle
from thriftserver.auth.users import Account, UsersFile, UsersFileError, hash_token, password_matches
from thriftserver.options import ServerOptions, StartupError
from thriftserver.wire.connection import LoginRefused

log = logging.getLogger(__name__)

ANONYMOUS = "anonymous"
SERVER_USER = "FIRESTEEL"  # whom the server's own work runs as; no login gives a name in capitals
MAX_USER_NAME = 256
_REMEMBER_SECONDS = 60
_MAX_REMEMBERED = 10_000


class Authenticator:
    """Without a users file or LDAP it takes every client's word for its name."""

    def __init__(self, options: ServerOptions) -> None:
        self.required = options.authenticates
        self._users = UsersFile(options.users) if options.users else None
        self._directory = Directory(options.ldap) if options.ldap else None
        self._proxy_users = options.proxy_users
        self._throttle = Throttle()
        # HTTP clients send their password with every call, and checking it is slow by design.
        self._remembered: dict[bytes, float] = {}
        self._remembering_key = secrets.token_bytes(32)
        if self._users:
            try:
                self._users.accounts()
            except UsersFileError as error:
                raise StartupError(str(error)) from None

    def check_password(self, user: str, password: str, address: str) -> str:
        if len(user) > MAX_USER_NAME:
            raise LoginRefused(f"A user name has at most {MAX_USER_NAME} characters.")
        if not self.required:
            return user or ANONYMOUS
        user = self.canonical(user)
        self._throttle.wait_for_turn((address, user))
        account = self._accounts().get(user, Account())
        by_token = hash_token(password) in account.tokens  # binary clients have no other place for a token
        if not by_token and not self._password_is_right(user, password, account.password):
            # People type passwords into the name field, so only a name known to be one is logged.
            raise self._refusal(
                (address, user), user if user in self._accounts() else "an unlisted user", address
            )
        self._throttle.succeeded((address, user))
        return user

    def check_token(self, token: str, address: str) -> str:
        if not self.required:
            return ANONYMOUS
        digest = hash_token(token)
        for user, account in self._accounts().items():
            if digest in account.tokens:
                return user
        raise self._refusal((address, None), "a token", address)

    def canonical(self, user: str) -> str:
        """Accounts ignore case, as LDAP does."""
        return user.lower() if self.required else user

    def is_admin(self, user: str) -> bool:
        try:
            return user == SERVER_USER or self._accounts().get(user, Account()).admin
        except LoginRefused:  # the file is unreadable
            return False

    def may_proxy(self, user: str) -> bool:
        """Whether `user` may open a session as someone else. Without logins, anyone can be anyone."""
        return not self.required or user in self._proxy_users or self._accounts().get(user, Account()).proxy

    def _accounts(self) -> dict[str, Account]:
        try:
            return self._users.accounts() if self._users else {}
        except UsersFileError as error:
            log.error("%s", error)
            raise LoginRefused("The server cannot read its users file.") from None

    def _password_is_right(self, user: str, password: str, stored: str | None) -> bool:
        proof = hmac.digest(self._remembering_key, repr((user, password, stored)).encode(), "sha256")
        if self._remembered.get(proof, 0) > time.monotonic():
            return True
        if stored is None and self._directory:
            right = self._directory.accepts(user, password)
        else:
            right = password_matches(password, stored)
        if right:
            if len(self._remembered) >= _MAX_REMEMBERED:
                self._remembered.clear()
            self._remembered[proof] = time.monotonic() + _REMEMBER_SECONDS
        return right

    def _refusal(self, key: tuple[str, str | None], who: str, address: str) -> LoginRefused:
        log.warning("Failed login by %s from %s", who, address)
        self._throttle.failed(key)
        return LoginRefused("The user name, password or token is wrong.")
