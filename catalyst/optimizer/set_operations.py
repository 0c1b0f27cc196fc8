"""INTERSECT and EXCEPT as joins."""

from __future__ import annotations

from collections.abc import Sequence

from catalyst.expressions.aggregates import Edge, Frame, FrameBound, WindowCall, WindowOnlyCall
from catalyst.expressions.base import Alias, Expression, SortOrder
from catalyst.expressions.function import bind
from catalyst.expressions.predicates import Comparison, all_of
from catalyst.logical.operators import Join, JoinKind, Project, SetDifference, Window, distinct
from catalyst.logical.plan import LogicalPlan
from catalyst.settings import Settings
from catalyst.trees.rules import rule


@rule(SetDifference)
def set_difference_as_join(plan: SetDifference) -> LogicalPlan:
    """With ALL, equal rows are numbered first, so that the nth copy on the left meets the nth on the right."""
    left, right = plan.left, plan.right
    if plan.keeps_duplicates:
        left, right = numbered(left, left.output, ()), numbered(right, right.output, ())
    else:
        left = distinct(left)
    same = all_of(Comparison("<=>", a, b) for a, b in zip(left.output, right.output))
    return Project(plan.output, Join(left, right, JoinKind.SEMI if plan.intersect else JoinKind.ANTI, same))


def numbered(plan: LogicalPlan, partition: Sequence[Expression], order: Sequence[SortOrder]) -> Window:
    """With a last column that numbers the rows of each partition from 1."""
    row_number = bind("row_number", (), Settings({}))
    assert isinstance(row_number, WindowOnlyCall)
    so_far = Frame(True, FrameBound(Edge.UNBOUNDED_PRECEDING), FrameBound(Edge.CURRENT_ROW))
    return Window(
        (Alias.fresh(WindowCall(row_number, tuple(partition), tuple(order), so_far), "row_number"),), plan
    )
