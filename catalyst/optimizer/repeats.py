"""Does work once that a statement asks for several times, and only as much of it as its users need."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable

from catalyst.cache.canonical import canonical, fingerprint
from catalyst.expressions.base import TRUE, Expression, new_id
from catalyst.expressions.predicates import all_of, any_of, conjuncts
from catalyst.logical.operators import Aggregate, Filter, LocalRelation, PreviousRound
from catalyst.logical.plan import LogicalPlan, Subquery
from catalyst.logical.rewriting import map_plans, substitute_columns
from catalyst.optimizer.shared_tables import SharedTable
from catalyst.trees.rules import Rule, rule

_MOST_USES_FILTERED = 16


@rule()
def share_repeated_aggregates(plan: LogicalPlan) -> LogicalPlan:
    """Equal aggregates, as from a view that is read twice, become one shared table.

    Other operators are left apart: their rows are many, and a copy of its own gets each join's runtime filters.
    """
    aggregates = [node for node in plan.walk_all() if isinstance(node, Aggregate)]
    if len(aggregates) < 2:
        return plan
    hashes: dict[int, int] = {}
    outlines = [(fingerprint(node, hashes), len(node.keys), len(node.aggregates)) for node in aggregates]
    counts = Counter(outlines)
    equal: defaultdict[LogicalPlan, list[Aggregate]] = defaultdict(list)
    for node, outline in zip(aggregates, outlines):
        if counts[outline] > 1 and _is_shareable(node):
            equal[canonical(node)].append(node)
    first_of = {id(node): nodes[0] for nodes in equal.values() if len(nodes) > 1 for node in nodes}
    if not first_of:
        return plan
    bodies: dict[int, tuple[int, LogicalPlan]] = {}
    done: dict[int, LogicalPlan] = {}

    def visit(node: LogicalPlan) -> LogicalPlan:
        if (first := first_of.get(id(node))) is not None:
            if id(first) not in bodies:
                bodies[id(first)] = new_id(), map_plans(first, visit)
            key, body = bodies[id(first)]
            return SharedTable(key, node.output, body.ids, body)
        if id(node) not in done:
            done[id(node)] = map_plans(node, visit)
        return done[id(node)]

    return visit(plan)


def _is_shareable(plan: Aggregate) -> bool:
    if not plan.deterministic or plan.outer_references:
        return False
    return not any(isinstance(node, PreviousRound | SharedTable | LocalRelation) for node in plan.walk_all())


def filter_shared_tables(push_down: Callable[[LogicalPlan], LogicalPlan]) -> Rule:
    """A shared table that every use filters need only hold the rows that one of them wants.

    WITH t AS (...) ... t WHERE year = 1 ... t WHERE year = 2    =>    WITH t AS (... WHERE year = 1 OR year = 2)
    """

    def apply(plan: LogicalPlan) -> LogicalPlan:
        filters = _shared_filters(plan)
        bodies: dict[int, LogicalPlan] = {}

        def visit(node: LogicalPlan) -> LogicalPlan:
            if not isinstance(node, SharedTable):
                return map_plans(node, visit)
            if node.key not in bodies:
                body = visit(node.child)
                bodies[node.key] = push_down(Filter(filters[node.key], body)) if node.key in filters else body
            return node.replace(child=bodies[node.key])

        return visit(plan) if filters else plan

    return Rule("filter_shared_tables", (), apply)


def _shared_filters(plan: LogicalPlan) -> dict[int, Expression]:
    nodes = list(plan.walk_all())
    conditions = {id(node.child): node.condition for node in nodes if isinstance(node, Filter)}
    parents = Counter(id(child) for node in nodes for child in node.children)
    wanted: defaultdict[int, list[Expression]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, SharedTable):
            condition = conditions.get(id(node), TRUE) if parents[id(node)] == 1 else TRUE
            wanted[node.key].append(_on_body(condition, node))
    filters = {key: _either(uses) for key, uses in wanted.items() if len(uses) <= _MOST_USES_FILTERED}
    return {key: condition for key, condition in filters.items() if condition != TRUE}


def _on_body(condition: Expression, use: SharedTable) -> Expression:
    """The harmless terms of a use's filter, on the columns of the body."""
    columns = dict(zip(use.child.ids, use.child.output))
    sources: dict[int, Expression] = {id: columns[source] for id, source in zip(use.ids, use.sources)}
    return all_of(
        substitute_columns(term, sources)
        for term in conjuncts(condition)
        if term.deterministic
        and not term.can_raise
        and not term.contains(Subquery)
        and term.references <= use.id_set
    )


def _either(conditions: list[Expression]) -> Expression:
    """What the OR of the conditions says of each column alone, since only such terms can move far down."""
    by_column: list[dict[frozenset[int], list[Expression]]] = []
    for condition in conditions:
        by_column.append(defaultdict(list))
        for term in conjuncts(condition):
            by_column[-1][term.references].append(term)
    common = [columns for columns in by_column[0] if all(columns in terms for terms in by_column)]
    return all_of(any_of(dict.fromkeys(all_of(terms[columns]) for terms in by_column)) for columns in common)
