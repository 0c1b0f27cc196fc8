"""What logical and physical plans share: they are trees of operators that hold expressions."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from catalyst.expressions.base import Attribute, Expression
from catalyst.trees.node import TreeNode
from columnar.lazy import lazy
from columnar.types import StructField, StructType

P = TypeVar("P", bound="QueryPlan[Any]")


class QueryPlan(TreeNode[P]):
    """Subclasses give `output`, their columns in order, as a field or a lazy property."""

    if TYPE_CHECKING:

        @property
        def output(self) -> tuple[Attribute, ...]: ...

    @lazy
    def ids(self) -> tuple[int, ...]:
        return tuple([column.id for column in self.output])

    @lazy
    def id_set(self) -> frozenset[int]:
        return frozenset(self.ids)

    @lazy
    def schema(self) -> StructType:
        return StructType(
            tuple(StructField(column.name, column.type, column.comment) for column in self.output)
        )

    @property
    def declared_schema(self) -> StructType:
        """With CHAR and VARCHAR where a table's columns come through unchanged."""
        return StructType(tuple(StructField(c.name, c.declared or c.type, c.comment) for c in self.output))

    @lazy
    def expressions(self) -> tuple[Expression, ...]:
        """Every expression in this node's fields, the columns that it defines included."""
        return self.members(Expression)

    @lazy
    def computed(self) -> list[Expression]:
        """Those of `expressions` that are more than a column."""
        return [expression for expression in self.expressions if expression.__class__ is not Attribute]

    def map_expressions(self, change: Callable[[Expression], Expression]) -> Self:
        return self.map_members(Expression, change) if self.expressions else self

    def describe(self) -> str:
        """This node's line in EXPLAIN."""
        values = (self.__dict__[name] for name in self.field_names if name not in ("origin", "number"))
        shown = [
            _text(value) for value in values if value not in (None, ()) and not self._holds_children(value)
        ]
        return f"{self.__class__.__name__.removesuffix('Exec')} {', '.join(shown)}".rstrip()

    def inner_plans(self) -> Sequence[QueryPlan[Any]]:
        """The plans that EXPLAIN shows inside this node: its subqueries, or what it stands for."""
        return [plan for e in self.expressions for node in e.walk() for plan in node.members(QueryPlan)]

    def tree_string(
        self, annotate: Callable[[Any], str] = lambda node: "", mark: Callable[[Any], str] = lambda node: ""
    ) -> str:
        """Each node's line has its `mark` before it and its annotation after it."""
        return "\n".join(self._lines(lambda node: mark(node) + node.describe() + annotate(node)))

    def _lines(self, line_of: Callable[[Any], str]) -> Iterator[str]:
        yield line_of(self)
        for inner in self.inner_plans():
            margin = ":  " if self.children else "   "
            yield from (margin + line for line in _branch(inner._lines(line_of), is_last=True))
        for position, child in enumerate(self.children):
            yield from _branch(child._lines(line_of), position == len(self.children) - 1)

    def _holds_children(self, value: Any) -> bool:
        return isinstance(value, QueryPlan) or (value.__class__ is tuple and isinstance(value[0], QueryPlan))

    def __str__(self) -> str:
        return self.tree_string()


def _branch(lines: Iterator[str], is_last: bool) -> Iterator[str]:
    yield ("+- " if is_last else ":- ") + next(lines)
    yield from (("   " if is_last else ":  ") + line for line in lines)


def _text(value: Any) -> str:
    if value.__class__ is tuple:
        return f"[{', '.join(map(_text, value))}]"
    return str(value.value if isinstance(value, enum.Enum) else value)
