"""Resolves scalar, EXISTS and IN subqueries. A correlated column is a plain attribute of the outer query."""

from __future__ import annotations

from catalyst.analyzer import errors
from catalyst.analyzer.clause import Clause, Place, resolves
from catalyst.analyzer.context import Outer
from catalyst.analyzer.scope import Resolved, converted, project
from catalyst.errors import DataTypeMismatch
from catalyst.expressions.base import Expression, Named
from catalyst.expressions.coercion import coerce, comparison_type, is_orderable
from catalyst.logical.plan import Exists, InSubquery, LogicalPlan, ScalarSubquery, Subquery


def resolve_correlated(plan: LogicalPlan, clause: Clause) -> Resolved:
    """Resolve a query that may read the columns that `clause` sees."""
    return clause.context.but(outer=Outer(clause)).resolve(plan)


def _plan_of(node: Subquery, clause: Clause, word: str) -> LogicalPlan:
    if clause.variables:
        raise errors.UnsupportedSubquery(sub="HIGHER_ORDER_FUNCTION", problem="it is inside a lambda")
    if id(node) in clause.subqueries:
        return clause.subqueries[id(node)]
    outer = Outer(clause)
    plan = clause.subqueries[id(node)] = clause.context.but(outer=outer).resolve(node.plan).finished()
    read = (
        [c.attribute.name for c in clause.input.columns if c.attribute.id in outer.ids] if outer.ids else ()
    )
    clause.shown[id(node)] = f"{word}({', '.join(read)})"
    if clause.place is Place.ORDER_BY and isinstance(node, Exists | InSubquery):
        problem = "IN and EXISTS cannot be used in ORDER BY"
        raise errors.UnsupportedSubquery(sub="UNSUPPORTED_IN_EXISTS_SUBQUERY", problem=problem)
    return plan


@resolves(ScalarSubquery)
def resolve_scalar(node: ScalarSubquery, clause: Clause) -> Expression:
    plan = _plan_of(node, clause, "scalarsubquery")
    if len(plan.output) != 1:
        sub = "SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN"
        raise errors.ScalarSubqueryWidth(sub=sub, count=len(plan.output))
    return ScalarSubquery(plan, origin=node.origin)


@resolves(Exists)
def resolve_exists(node: Exists, clause: Clause) -> Expression:
    return Exists(_plan_of(node, clause, "exists"), origin=node.origin)


@resolves(InSubquery)
def resolve_in(node: InSubquery, clause: Clause) -> Expression:
    settings = clause.settings
    values = [clause.resolve(value) for value in node.values]
    plan = _plan_of(node, clause, "listquery")
    if len(values) != len(plan.output):
        problem = f"it tests {len(values)} value(s) against {len(plan.output)} column(s)"
        raise DataTypeMismatch(sub="IN_SUBQUERY_LENGTH_MISMATCH", subject="IN", problem=problem)
    columns: list[Named] = []
    for position, column in enumerate(plan.output):
        given = values[position].type
        type = comparison_type(given, column.type, settings)
        if type is None:
            problem = f"{given.sql} cannot be compared with {column.type.sql}"
            raise DataTypeMismatch(sub="IN_SUBQUERY_DATA_TYPE_MISMATCH", subject="IN", problem=problem)
        if not is_orderable(type):
            problem = f"values of type {type.sql} cannot be compared"
            raise DataTypeMismatch(sub="INVALID_ORDERING_TYPE", subject="IN", problem=problem)
        values[position] = coerce(values[position], type, settings)
        columns.append(converted(column, coerce(column, type, settings)))
    return InSubquery(project(columns, plan), tuple(values), origin=node.origin)
