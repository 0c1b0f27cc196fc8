"""Judges a key of Spark's or Hive's: Firesteel acts on it, can safely leave it alone, or must not start."""

from __future__ import annotations

import re

import catalyst  # noqa: F401  (importing it declares every setting)
from catalyst.settings import KNOWN
from thriftserver.options import ServerOptions, Verdict

# Settings that change answers and that Firesteel does not have, with the values at which it behaves the same.
# Any other `spark.sql.legacy.` key is taken to be false by default, as nearly all are.
_FIXED_SQL = {
    "allowNamedFunctionArguments": "true",
    "ansi.doubleQuotedIdentifiers": "false",
    "ansi.enforceReservedKeywords": "false",
    "ansi.relationPrecedence": "false",
    "binaryOutputStyle": "",
    "catalog.spark_catalog.defaultDatabase": "default",
    "charAsVarchar": "false",
    "chunkBase64String.enabled": "true",
    "defaultCatalog": "spark_catalog",
    "files.ignoreCorruptFiles": "false",
    "files.ignoreInvalidPartitionPaths": "false",
    "files.ignoreMissingFiles": "false",
    "function.concatBinaryAsString": "false",
    "function.eltOutputAsString": "false",
    "globalTempDatabase": "global_temp",
    "hive.thriftServer.singleSession": "false",
    "icu.caseMappings.enabled": "true",
    "legacy.ctePrecedencePolicy": "corrected",
    "parquet.fieldId.read.enabled": "false",
    "parquet.inferTimestampNTZ.enabled": "true",
    "parquet.int96AsTimestamp": "true",
    "parquet.int96TimestampConversion": "false",
    "parser.escapedStringLiterals": "false",
    "parser.quotedRegexColumnNames": "false",
    "preserveCharVarcharTypeInfo": "false",
    "readSideCharPadding": "true",
    "retainGroupColumns": "true",
}
_FIXED = {
    **{f"spark.sql.{key}": value for key, value in _FIXED_SQL.items()},
    "hive.metastore.sasl.enabled": "false",
    "hive.security.authorization.enabled": "false",
    "hive.server2.thrift.http.path": "cliservice",
    "hive.server2.thrift.sasl.qop": "auth",
    "mapreduce.input.fileinputformat.input.dir.recursive": "false",
}
_REBASE_MODE = re.compile(r"spark\.sql\..*RebaseModeIn(Read|Write)")
_TABLE_FORMATS = re.compile(
    r"(\s*(io\.delta|org\.apache\.iceberg|org\.apache\.spark\.sql\.delta)\.[\w.]+,?)*"
)
_ICEBERG_CATALOGS = re.compile(r"(org\.apache\.iceberg\.\w+\.)?(rest|hive|jdbc|sql|hadoop)(catalog)?")
_LDAP_FILTER = re.compile(r"hive\.server2\.authentication\.ldap\.(groupFilter|userFilter|customLDAPQuery)")
_READ_BY_SOURCES = re.compile(
    r"(spark\.hadoop\.)?fs\.(s3a?|gs|azure)\..*"
    r"|spark\.sql\.(parquet|orc)\.(compression\.codec|mergeSchema|binaryAsString|\w+RebaseModeInRead)"
)


def judge(key: str, value: str, options: ServerOptions) -> tuple[Verdict, str]:
    """The reason never holds the value, which may be a secret."""
    plain = value.strip().lower()
    if key in KNOWN:
        try:
            KNOWN[key].parse(value)
        except ValueError as problem:
            return Verdict.REFUSED, str(problem)
        return Verdict.HONOURED, "as a setting"
    if _READ_BY_SOURCES.fullmatch(key):
        return Verdict.HONOURED, "when files are read or written"
    if key == "hive.server2.authentication" and plain not in ("", "none", "nosasl"):
        reason = "Kerberos is not supported" if plain == "kerberos" else "it asks for logins"
        return _needs(options.authenticates, f"{reason}: give --users or --ldap-url")
    if key == "hive.server2.use.SSL" and plain == "true":
        return _needs(
            options.tls_cert is not None, "Java key stores are not read: give --tls-cert and --tls-key"
        )
    if _LDAP_FILTER.fullmatch(key) and plain and options.ldap:
        return Verdict.REFUSED, "LDAP users are not filtered, so more of them could log in"
    if key == "javax.jdo.option.ConnectionURL":
        return Verdict.REFUSED, "a metastore's database is not read: run the metastore as a service"
    if key in ("spark.sql.extensions", "spark.sql.catalog.spark_catalog") and plain != "builtin":
        if _TABLE_FORMATS.fullmatch(value):
            return Verdict.HARMLESS, "Delta and Iceberg tables need no extension"
        return Verdict.REFUSED, "JVM extensions cannot run here"
    if _REBASE_MODE.fullmatch(key):
        return _only(plain != "legacy", "corrected")
    if key in _FIXED:
        return _only(plain == _FIXED[key], _FIXED[key] or "unset")
    if key.startswith("spark.sql.legacy."):
        return _only(plain == "false", "false")
    if key.startswith("spark.sql.catalog."):
        return _of_catalog(key.removeprefix("spark.sql.catalog.").partition(".")[2], plain)
    return Verdict.HARMLESS, "Firesteel has no use for it"


def _of_catalog(option: str, value: str) -> tuple[Verdict, str]:
    if option.startswith(("s3.", "client.", "gcs.", "adls.")):
        return Verdict.REFUSED, "an Iceberg catalog's files are reached by the fs.* settings"
    if (not option and not value.startswith("org.apache.iceberg.")) or (
        option in ("type", "catalog-impl") and not _ICEBERG_CATALOGS.fullmatch(value)
    ):
        return Verdict.REFUSED, "further catalogs have to be Iceberg's, of type rest, hive, jdbc or hadoop"
    return Verdict.HONOURED, "for an Iceberg catalog"


def _needs(is_met: bool, problem: str) -> tuple[Verdict, str]:
    return (Verdict.HONOURED, "by Firesteel's own options") if is_met else (Verdict.REFUSED, problem)


def _only(is_same: bool, behaviour: str) -> tuple[Verdict, str]:
    if is_same:
        return Verdict.HARMLESS, "Firesteel behaves that way anyway"
    return (
        Verdict.REFUSED,
        f"it would change answers or access, and Firesteel behaves as if it were {behaviour}",
    )
