"""Names, strings, properties and other small pieces that many statements share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from catalyst.errors import LimitExceeded
from catalyst.expressions.base import Expression
from catalyst.logical.commands import ComputedName, PartitionSpec, Properties
from catalyst.logical.unresolved import Name
from catalyst.parser import literals
from catalyst.parser.errors import DuplicateClause, DuplicateKey, InvalidClause, InvalidSyntax, SqlSyntaxError
from catalyst.parser.notation import GREEDY, plain_rule, rule

_MAX_PARTS = 1000

Clause = tuple[str, Any]
"""Its keywords, and what it says."""

plain_rule("name : <name> | <join_word>")
plain_rule("name_list : '(' name,+ ')'")
plain_rule("object_name : dotted", GREEDY)
plain_rule("comment : COMMENT string")
plain_rule("location : LOCATION string")
rule("string : <string>")(literals.string)
rule("count : <number>")(literals.whole_number)


@rule("dotted : name")
def simple_name(name: str) -> Name:
    return (name,)


@rule("dotted : dotted '.' name")
def qualified_name(qualifier: Name, name: str) -> Name:
    if len(qualifier) >= _MAX_PARTS:
        raise LimitExceeded(subject="The length of a name", limit=f"{_MAX_PARTS:,} parts")
    return (*qualifier, name)


@rule("object_name : IDENTIFIER '(' expression ')'")
def computed_name(text: Expression) -> Name:
    return ComputedName(text)


plain_rule("property_key : string | dotted_key")
rule("dotted_key : dotted")(".".join)
plain_rule("property_value : string | <number>")


@rule("property_value : (TRUE|FALSE)")
def boolean_property(word: str) -> str:
    return word.lower()


@rule("property_value : '-number' <number>")
def negative_property(digits: str) -> str:
    return "-" + digits


@rule("properties : '(' (property_key [{'='|'=='|} property_value]),+ ')'")
def properties(pairs: Properties) -> Properties:
    check_unique(key for key, _ in pairs)
    for key, value in pairs:
        if value is None:
            raise InvalidClause(problem=f"The property {key} needs a value.")
    return pairs


@rule("partition : PARTITION '(' (name [{'='|'=='} constant]),+ ')'")
def partition(spec: PartitionSpec) -> PartitionSpec:
    check_unique(column.lower() for column, _ in spec)
    return spec


@rule("static_partition : partition")
def static_partition(spec: PartitionSpec) -> PartitionSpec:
    for column, value in spec:
        if value is None:
            raise InvalidSyntax(
                sub="EMPTY_PARTITION_VALUE", problem=f"The partition column {column} needs a value."
            )
    return spec


def check_unique(keys: Iterable[str]) -> None:
    if (key := first_repeated(keys)) is not None:
        raise DuplicateKey(key=key)


def first_repeated(items: Iterable[str]) -> str | None:
    seen = set()
    for item in items:
        if item in seen:
            return item
        seen.add(item)
    return None


def in_any_order(clauses: Sequence[Clause]) -> dict[str, Any]:
    if repeated := first_repeated(keywords for keywords, _ in clauses):
        raise DuplicateClause(clause=repeated)
    return dict(clauses)


def in_order(clauses: Sequence[Clause], order: Sequence[str]) -> dict[str, Any]:
    """Checked here because a rule for every selection of the clauses would make the tables huge."""
    for (earlier, _), (later, _) in pairwise(clauses):
        if order.index(earlier) >= order.index(later):
            raise SqlSyntaxError(problem=f"{later} cannot come after {earlier}")
    return dict(clauses)
