"""The base of logical plans, and the expressions that hold one."""

from __future__ import annotations

from collections.abc import Iterator

from catalyst.expressions.base import Attribute, Expression
from catalyst.expressions.plan import QueryPlan
from columnar.lazy import lazy
from columnar.types import BOOLEAN, DataType


class LogicalPlan(QueryPlan["LogicalPlan"]):
    """In a resolved plan no two inputs of a node share a column id."""

    @lazy
    def references(self) -> frozenset[int]:
        """The ids of the columns that this node's own expressions read."""
        read = {column.id for column in self.expressions if column.__class__ is Attribute}
        read.update(*[expression.references for expression in self.computed])
        return frozenset(read.difference([column.id for column in self.defined]))

    @property
    def defined(self) -> tuple[Attribute, ...]:
        """The columns that this node lists because it makes them, not because it reads them."""
        return self.__dict__["output"] if "output" in self.field_names else ()

    @lazy
    def outer_references(self) -> frozenset[int]:
        """The columns that it reads from an enclosing query. They are plain attributes that no input has."""
        read = self.references.union(*[child.outer_references for child in self.children])
        return read.difference(*[child.id_set for child in self.children])

    @lazy
    def subqueries(self) -> tuple[Subquery, ...]:
        return tuple([found for expression in self.computed for found in expression.find_all(Subquery)])

    @lazy
    def deterministic(self) -> bool:
        return all(e.deterministic for e in self.computed) and all(c.deterministic for c in self.children)

    def walk_all(self) -> Iterator[LogicalPlan]:
        """Every node, those in subqueries too."""
        pending: list[LogicalPlan] = [self]
        seen: set[int] = set()  # the uses of a CTE share its body
        while pending:
            node = pending.pop()
            if id(node) not in seen:
                seen.add(id(node))
                yield node
                pending += reversed([*node.children, *(subquery.plan for subquery in node.subqueries)])


LogicalPlan.family = LogicalPlan


class Subquery(Expression):
    plan: LogicalPlan

    needs_rows = True

    @lazy
    def references(self) -> frozenset[int]:
        return self.plan.outer_references.union(*[child.references for child in self.children])

    @lazy
    def deterministic(self) -> bool:
        return self.plan.deterministic and all(child.deterministic for child in self.children)


class ScalarSubquery(Subquery):
    """The one column of the plan's one row, or NULL without a row."""

    @lazy
    def type(self) -> DataType:
        return self.plan.output[0].type

    def __str__(self) -> str:
        return "scalar-subquery"


class Exists(Subquery):
    @lazy
    def type(self) -> DataType:
        return BOOLEAN

    def __str__(self) -> str:
        return "exists"


class InSubquery(Subquery):
    """Once resolved, each of `values` has the type of the plan's column in the same position."""

    values: tuple[Expression, ...]

    @lazy
    def type(self) -> DataType:
        return BOOLEAN

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.values))}) IN subquery"


class Command(LogicalPlan):
    """A statement other than a query, as plain data. Its handler resolves the names and queries in it."""

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return ()
