"""Which collation wins where strings of two meet. A COLLATE clause beats a column, and a column a literal.

Types alone let UTF8_LCASE win, so only the cases in which it must not are handled here.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence

from catalyst.errors import AnalysisError
from catalyst.expressions.base import Expression, Literal
from catalyst.expressions.calls import Call
from catalyst.expressions.casts import cast
from catalyst.settings import Settings
from columnar.types import STRING, UTF8_BINARY, StringType


class CollationMismatch(AnalysisError):
    condition, sqlstate = "COLLATION_MISMATCH", "42P21"
    template = "Two COLLATE clauses disagree. Keep one of them."


class IndeterminateCollation(AnalysisError):
    condition, sqlstate = "INDETERMINATE_COLLATION_IN_EXPRESSION", "42P22"
    template = "Columns of two collations are compared. Choose one with COLLATE."


class _Strength(enum.IntEnum):
    LITERAL = enum.auto()
    COLUMN = enum.auto()
    CLAUSE = enum.auto()


def _strength(string: Expression) -> _Strength:
    if isinstance(string, Call) and string.name == "collate":
        return _Strength.CLAUSE
    if not string.children and not isinstance(string, Literal | Call):
        return _Strength.COLUMN
    collations = {part for part in string.type.walk() if isinstance(part, StringType)}
    sources = [child for child in string.children if not collations.isdisjoint(child.type.walk())]
    return max(map(_strength, sources), default=_Strength.LITERAL)


def with_strongest_collation(
    values: Sequence[Expression], settings: Settings, compared: bool = False
) -> Sequence[Expression]:
    """`values`, with the caseless strings made binary if a binary one is stronger than all of them."""
    strings = [(value, value.type) for value in values if isinstance(value.type, StringType)]
    caseless = [value for value, type in strings if type.collation != UTF8_BINARY]
    if len(caseless) in (0, len(strings)):
        return values
    ours = max(_strength(value) for value, type in strings if type.collation == UTF8_BINARY)
    theirs = max(_Strength.COLUMN, *map(_strength, caseless))
    if ours == theirs == _Strength.CLAUSE:
        raise CollationMismatch(sub="EXPLICIT")
    if ours == theirs and compared:
        raise IndeterminateCollation
    if ours <= theirs:
        return values
    return [cast(value, STRING, settings) if value in caseless else value for value in values]


def comparable(values: Sequence[Expression], settings: Settings) -> Sequence[Expression]:
    """Strings of two collations may be joined or chosen among, but comparing them needs a winner."""
    return with_strongest_collation(values, settings, compared=True)
