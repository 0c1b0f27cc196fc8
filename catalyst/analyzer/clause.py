"""One clause of a query: which names its expressions see, and what they may contain."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from catalyst.analyzer.block import Block
from catalyst.analyzer.context import Context
from catalyst.analyzer.scope import Column, Match, Scope
from catalyst.catalog.definitions import Name
from catalyst.errors import DataTypeMismatch, Origin, SqlError
from catalyst.expressions.base import Expression
from catalyst.expressions.coercion import coerce
from catalyst.expressions.function import bind
from catalyst.logical.plan import LogicalPlan
from catalyst.logical.unresolved import WindowSpec
from catalyst.settings import Settings
from columnar.types import BOOLEAN


class Place(enum.Enum):
    SELECT = "the select list"
    WHERE = "WHERE"
    ON = "the condition of a join"
    GROUP_BY = "GROUP BY"
    HAVING = "HAVING"
    QUALIFY = "QUALIFY"
    ORDER_BY = "ORDER BY"
    AGGREGATE = "the arguments of an aggregate"
    FILTER = "FILTER"
    PIPE = "this pipe operator"
    PIPE_AGGREGATE = "|> AGGREGATE"
    PIVOT = "PIVOT"
    GENERATOR = "the arguments of a table function"
    VALUES = "VALUES"
    EXPRESSION = "this expression"


class Names(Protocol):
    @property
    def columns(self) -> Sequence[Column]: ...

    def find(self, parts: Name, exact: bool) -> Match | None: ...


@dataclass
class Clause:
    context: Context
    place: Place
    scopes: tuple[Names, ...] = ()
    """Searched in this order."""
    block: Block | None = None
    """Takes the aggregates, windows and generators. Without one, none is allowed."""
    rows: Scope | None = None
    """The input rows, which stars and the arguments of aggregates read, if not the first of `scopes`."""
    lateral: Names | None = None
    """The earlier items of the select list."""
    windows: Mapping[str, WindowSpec] = field(default_factory=dict)
    variables: tuple[Scope, ...] = ()
    """The parameters of the enclosing lambdas, innermost first."""
    shown: dict[int, str] = field(default_factory=dict)
    """By `id` of an unresolved node: its text in a column's name, where only resolving it could tell."""
    layouts: dict[int, str] = field(default_factory=dict)
    """The same for a call whose text depends on its arguments' types, with `{0}` for the first argument."""

    rewritten: dict[int, Expression] = field(default_factory=dict)
    """Likewise: the node that it was resolved as, such as a call with its named arguments in order."""

    subqueries: dict[int, LogicalPlan] = field(default_factory=dict)
    """Likewise: the plan of a subquery. HAVING may be resolved twice, which must not double with each nesting."""

    @property
    def settings(self) -> Settings:
        return self.context.settings

    @property
    def input(self) -> Scope:
        first = self.rows or (self.scopes[0] if self.scopes else None)
        return first if isinstance(first, Scope) else Scope()

    def but(self, **changes: Any) -> Clause:
        return replace(self, **changes)

    def resolve(self, node: Expression) -> Expression:
        resolver = _RESOLVERS.get(node.__class__)
        if resolver is None:
            return node
        try:
            return resolver(node, self)
        except SqlError as error:
            if self.context.within is None:  # a place in a view's text would mislead
                error.locate(node.origin)
            raise

    def condition(self, node: Expression) -> Expression:
        condition = self.resolve(node)
        if self.place is Place.HAVING:
            return coerce(condition, BOOLEAN, self.settings)
        if condition.type != BOOLEAN:
            problem = f"it must be BOOLEAN, not {condition.type.sql}"
            subject = f"the condition of {self.place.value}"
            raise DataTypeMismatch(sub="FILTER_NOT_BOOLEAN", subject=subject, problem=problem, at=node.origin)
        return condition

    def bind(self, name: str, *args: Expression, at: Origin | None = None) -> Expression:
        return bind(name, args, self.context.settings, at)


ExpressionResolver = TypeVar("ExpressionResolver", bound=Callable[[Any, Clause], Expression])

_RESOLVERS: dict[type, Callable[[Any, Clause], Expression]] = {}


def resolves(*kinds: type[Expression]) -> Callable[[ExpressionResolver], ExpressionResolver]:
    def register(resolver: ExpressionResolver) -> ExpressionResolver:
        _RESOLVERS.update(dict.fromkeys(kinds, resolver))
        return resolver

    return register
