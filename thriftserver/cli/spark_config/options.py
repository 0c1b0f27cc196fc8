"""The keys of Spark and Hive that stand for options of `firesteel serve`. Nothing here imports the engine."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from thriftserver.cli.spark_config.files import Given
from thriftserver.options import ImportedKey, Verdict


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 1 << 16):
        raise ValueError("it is not a port")
    return int(text)


def _local_folder(text: str) -> Path:
    if text.startswith("file:"):
        return Path(unquote(re.sub(r"file:(//[^/]*)?", "", text, count=1)))
    if re.match(r"\w+:/", text) or "${" in text:
        raise ValueError("the warehouse must be a plain local folder: give --warehouse")
    return Path(text)


# Where two keys give one option, the first counts.
_OPTIONS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "hive.server2.thrift.bind.host": ("host", lambda text: text or "0.0.0.0"),
    "hive.server2.thrift.port": ("port", _port),
    "hive.server2.thrift.http.port": ("http_port", _port),
    "spark.sql.warehouse.dir": ("warehouse", _local_folder),
    "hive.metastore.warehouse.dir": ("warehouse", _local_folder),
    "hive.metastore.uris": ("metastore", lambda text: text or None),
    "hive.server2.authentication.ldap.url": ("ldap_url", lambda text: text.split(" ")[0]),
    "hive.server2.authentication.ldap.userDNPattern": (
        "ldap_user_dn",
        lambda text: text.replace("%s", "{user}"),
    ),
    "hive.server2.authentication.ldap.baseDN": ("ldap_user_dn", lambda text: f"uid={{user}},{text}"),
}


def take_options(
    keys: Mapping[str, Given], is_given: Callable[[str], bool]
) -> tuple[dict[str, Any], list[ImportedKey]]:
    """The options that the keys supply, and a verdict on each key that stands for one."""
    options: dict[str, Any] = {}
    verdicts = []
    uses_ldap = keys.get("hive.server2.authentication", Given("", "")).value.upper() == "LDAP"
    for key, (option, convert) in _OPTIONS.items():
        if key not in keys or (option.startswith("ldap") and not uses_ldap):
            continue
        flag = f"--{option.replace('_', '-')}"
        if is_given(option) or option in options:
            verdict, reason = Verdict.HARMLESS, f"{flag} is given otherwise"
        else:
            try:
                options[option] = convert(keys[key].value)
                verdict, reason = Verdict.HONOURED, f"as {flag}"
            except ValueError as problem:
                verdict, reason = Verdict.REFUSED, str(problem)
        verdicts.append(ImportedKey(key, keys[key].source, verdict, reason))
    return options, verdicts
