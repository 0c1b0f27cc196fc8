"""AND, OR, NOT and the tests for NULL."""

from __future__ import annotations

from collections.abc import Sequence

from catalyst.expressions.base import Expression
from catalyst.expressions.coercion import coerce, implicit
from catalyst.expressions.function import Invocation, function
from catalyst.expressions.predicates import IsNull, Not, all_of, any_of, is_not_null
from columnar.types import BOOLEAN, VOID, StringType


def _balanced(name: str, args: Sequence[str]) -> str:
    """Spark pairs up a chain of terms as a balanced tree."""
    if len(args) == 1:
        return args[0]
    middle = (len(args) + 1) // 2
    return f"({_balanced(name, args[:middle])} {name.upper()} {_balanced(name, args[middle:])})"


def _terms(call: Invocation) -> list[Expression]:
    types = set(call.types)
    for type in types - {BOOLEAN, VOID}:
        if not (call.settings.ansi and isinstance(type, StringType) and BOOLEAN in types):
            sub = "BINARY_OP_WRONG_TYPE" if len(types) == 1 else "BINARY_OP_DIFF_TYPES"
            raise call.mismatch(f"it takes BOOLEAN, not {type.sql}", sub)
    return [coerce(arg, BOOLEAN, call.settings) for arg in call.args]


@function("and", arity=(1, None), display=_balanced)
def conjunction(call: Invocation) -> Expression:
    """False if either side is false, else NULL if either is NULL, else true.

    > SELECT true AND true, NULL AND false, NULL AND true
    true | false | NULL
    """
    return all_of(_terms(call))


@function("or", arity=(1, None), display=_balanced)
def disjunction(call: Invocation) -> Expression:
    """True if either side is true, else NULL if either is NULL, else false.

    > SELECT false OR false, NULL OR true, NULL OR false
    false | true | NULL
    """
    return any_of(_terms(call))


@function("not", "!", arity=1, display=lambda _, args: f"(NOT {args[0]})")
def negation(call: Invocation) -> Expression:
    """The opposite truth value, or NULL for NULL.

    > SELECT NOT false, !true
    true | false
    """
    return Not(call.arg(0, implicit(BOOLEAN)))


@function("isnull", arity=1, display=lambda _, args: f"({args[0]} IS NULL)")
def isnull(call: Invocation) -> Expression:
    """Whether a value is NULL.

    > SELECT isnull(NULL), isnull('')
    true | false
    """
    return IsNull(call.args[0])


@function("isnotnull", arity=1, display=lambda _, args: f"({args[0]} IS NOT NULL)")
def isnotnull(call: Invocation) -> Expression:
    """Whether a value is anything but NULL.

    > SELECT isnotnull(NULL), isnotnull(0)
    false | true
    """
    return is_not_null(call.args[0])
