"""Checks a password by binding to an LDAP directory as the user."""

from __future__ import annotations

import logging
import re
import ssl

from thriftserver.options import LdapOptions, StartupError
from thriftserver.wire.connection import LoginRefused

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
# A directory folds spaces and Unicode forms when it compares names, which would give one account several
# spellings, each with its own grants. These characters also need no escaping in a DN.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@-]*")


class Directory:
    def __init__(self, options: LdapOptions) -> None:
        try:
            import ldap3
        except ImportError:
            raise StartupError('LDAP needs the `ldap` extra: pip install ".[ldap]".') from None
        if not options.url.startswith(("ldap://", "ldaps://")):
            raise StartupError("--ldap-url must start with ldap:// or ldaps://.")
        if "{user}" not in options.user_dn:
            raise StartupError(
                "--ldap-user-dn must hold {user}, as in uid={user},ou=people,dc=example,dc=org."
            )
        self._ldap3 = ldap3
        self._options = options

    def accepts(self, user: str, password: str) -> bool:
        if not password or not _PLAIN_NAME.fullmatch(user):  # an empty password would bind anonymously
            return False
        ldap3, options = self._ldap3, self._options
        try:
            tls = ldap3.Tls(
                validate=ssl.CERT_REQUIRED, ca_certs_file=options.ca_file and str(options.ca_file)
            )
            connection = ldap3.Connection(
                ldap3.Server(options.url, tls=tls, get_info=ldap3.NONE, connect_timeout=_TIMEOUT_SECONDS),
                user=options.user_dn.replace("{user}", user),
                password=password.encode(),
                auto_referrals=False,
                receive_timeout=_TIMEOUT_SECONDS,
            )
            try:
                return bool(connection.bind())
            finally:
                connection.unbind()
        except ldap3.core.exceptions.LDAPException as error:
            log.error("Cannot ask the LDAP server %s: %s", options.url, error)
            raise LoginRefused("The LDAP server cannot be reached; try again later.") from None
