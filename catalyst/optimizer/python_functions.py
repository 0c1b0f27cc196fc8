"""Moves the calls of Python functions into an operator of their own."""

from __future__ import annotations

from collections.abc import Iterable

from catalyst.expressions.aggregates import AggregateCall
from catalyst.expressions.base import Alias, Attribute, Expression, SortOrder
from catalyst.expressions.calls import Call
from catalyst.expressions.casts import Cast
from catalyst.expressions.predicates import Comparison, InSet, IsNull, Not, conjuncts
from catalyst.expressions.python_call import PythonCall
from catalyst.logical.operators import Aggregate, Filter, Generate, Project, Sort, where
from catalyst.logical.plan import LogicalPlan
from catalyst.trees.node import UnaryNode
from catalyst.trees.rules import rule
from columnar.lazy import lazy

_STRICT = (Alias, AggregateCall, Call, Cast, Comparison, InSet, IsNull, Not, PythonCall, SortOrder)
"""These evaluate all their children on all their rows."""


class EvalPython(UnaryNode, LogicalPlan):
    """Adds a column for each alias of one `PythonCall`. A call may read the columns of those before it."""

    calls: tuple[Alias, ...]
    child: LogicalPlan

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return self.child.output + self.defined

    @property
    def defined(self) -> tuple[Attribute, ...]:
        return tuple(call.attribute for call in self.calls)


@rule(Project, Filter, Aggregate, Sort, Generate)
def extract_python_functions(plan: Project | Filter | Aggregate | Sort | Generate) -> LogicalPlan:
    """Compute each call once, below the operator that uses it, which leaves that one to generated code.

        Filter a > 0 AND f(a) > 9       Project [a]
        +- t                        =>  +- Filter x > 9
                                           +- EvalPython [f(a) AS x]
                                              +- Filter a > 0
                                                 +- t

    A call in a branch of CASE or OR, in a lambda or under an aggregate's FILTER stays where it is: below, it would
    meet the rows that its guard keeps from it.
    """
    if not any(expression.contains(PythonCall) for expression in plan.computed):
        return plan
    if isinstance(plan, Filter):
        rewritten = _filtered(conjuncts(plan.condition), plan.child)
    else:
        calls: list[Alias] = []
        rewritten = plan.map_expressions(lambda expression: _extracted(expression, calls))
        rewritten = rewritten.replace(child=EvalPython(tuple(calls), plan.child)) if calls else plan
    if not rewritten.contains(EvalPython):
        return plan
    return rewritten if rewritten.ids == plan.ids else Project(plan.output, rewritten)


def _filtered(terms: Iterable[Expression], plan: LogicalPlan) -> LogicalPlan:
    """Each term still sees only the rows that those before it keep."""
    pending: list[Expression] = []
    for term in terms:
        calls: list[Alias] = []
        term = _extracted(term, calls)
        if calls:
            plan, pending = EvalPython(tuple(calls), where(pending, plan)), []
        pending.append(term)
    return where(pending, plan)


def _extracted(expression: Expression, calls: list[Alias]) -> Expression:
    if not isinstance(expression, _STRICT) or not expression.contains(PythonCall):
        return expression
    if isinstance(expression, AggregateCall) and expression.filter is not None:
        return expression
    expression = expression.map_children(lambda child: _extracted(child, calls))
    if not isinstance(expression, PythonCall):
        return expression
    if expression.deterministic and (same := next((c for c in calls if c.child == expression), None)):
        return same.attribute
    calls.append(Alias.fresh(expression, expression.function.name))
    return calls[-1].attribute
