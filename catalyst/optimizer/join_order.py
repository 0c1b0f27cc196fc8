"""Orders inner joins by cost: greedily, or by dynamic programming where the rows at stake repay it.

Columns that are equated form classes, so any two inputs with a column in one class can be joined, whether or
not the query compared those two. Semi and anti joins go to their one input if they are cheap, else on top.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from catalyst.expressions.base import Attribute, Expression
from catalyst.expressions.predicates import Comparison, all_of, conjuncts
from catalyst.logical.operators import Join, JoinKind, Project, where
from catalyst.logical.plan import LogicalPlan
from catalyst.logical.rewriting import map_plans, map_subqueries
from catalyst.optimizer.estimates import ColumnEstimate, Estimate, Estimator, key_combinations, selectivity
from catalyst.trees.rules import Rule

_ALWAYS_EXHAUSTIVE = 6
_MOST_FOR_DYNAMIC_PROGRAMMING = 11
_ROWS_PER_SPLIT = 100
"""About how many rows can be joined in the time that it takes to weigh one way of splitting some inputs."""
_BUILD_COST, _PROBE_COST = 2.0, 0.2
"""For each row of the smaller and the larger input, where a row of output costs 1."""


def order_joins(estimate: Estimator) -> Rule:
    def apply(root: LogicalPlan) -> LogicalPlan:
        done: dict[int, LogicalPlan] = {}

        def visit(plan: LogicalPlan) -> LogicalPlan:
            if id(plan) not in done:
                done[id(plan)] = reorder(plan) if _is_reorderable(plan) else map_plans(plan, visit)
            return done[id(plan)]

        def reorder(plan: LogicalPlan) -> LogicalPlan:
            parts = _Parts([], [], [])
            parts.collect(plan)
            inputs = [visit(part) for part in parts.inputs]
            terms = [map_subqueries(term, visit) for term in parts.terms]
            reducers = [
                j.replace(right=visit(j.right), condition=map_subqueries(j.condition, visit))
                for j in parts.reducers
            ]
            result = _ordered(inputs, terms, reducers, estimate)
            return result if result.ids == plan.ids else Project(plan.output, result)

        return visit(root)

    return Rule("order_joins", (), apply)


def _is_reorderable(plan: LogicalPlan) -> bool:
    kinds = (JoinKind.INNER, JoinKind.SEMI, JoinKind.ANTI)
    return isinstance(plan, Join) and plan.kind in kinds and plan.condition.deterministic


@dataclass
class _Parts:
    inputs: list[LogicalPlan]
    terms: list[Expression]
    reducers: list[Join]
    """Semi and anti joins, of which only the right side and the condition count."""

    def collect(self, plan: LogicalPlan, is_top: bool = True) -> None:
        if isinstance(plan, Project) and _only_picks_from_join(plan):
            self.collect(plan.child, is_top)
        elif not isinstance(plan, Join) or not _is_reorderable(plan):
            self.inputs.append(plan)
        elif plan.kind is JoinKind.INNER:
            self.collect(plan.left, is_top=False)
            self.collect(plan.right, is_top=False)
            self.terms += conjuncts(plan.condition)
        elif is_top:
            self.collect(plan.left)
            self.reducers.append(plan)
        else:  # a term above may raise on the rows that this one removes
            self.inputs.append(plan)


def _only_picks_from_join(plan: Project) -> bool:
    return _is_reorderable(plan.child) and all(isinstance(column, Attribute) for column in plan.columns)


def _ordered(
    inputs: list[LogicalPlan], terms: list[Expression], reducers: list[Join], estimate: Estimator
) -> LogicalPlan:
    joined = _Graph(inputs, terms, estimate).best()
    on_top = []
    for join in reducers:
        read = join.condition.references - join.right.id_set
        home = next((place for place, part in enumerate(inputs) if read <= part.id_set), None)
        is_cheap = len(inputs) > 1 and estimate(join.right).rows < estimate(joined).rows
        if home is not None and is_cheap and not join.condition.can_raise:
            inputs[home] = join.replace(left=inputs[home])
        else:
            on_top.append(join)
    if len(on_top) < len(reducers):
        joined = _Graph(inputs, terms, estimate).best()
    for join in on_top:
        joined = join.replace(left=joined)
    return joined


@dataclass(frozen=True)
class _Tree:
    members: int
    """A bit for each input."""
    rows: float
    cost: float
    sides: tuple[_Tree, _Tree] | None = None


_Member = tuple[Expression, ColumnEstimate]


class _Graph:
    def __init__(
        self, inputs: Sequence[LogicalPlan], terms: Sequence[Expression], estimate: Estimator
    ) -> None:
        self._inputs = list(inputs)
        self._estimates = [estimate(part) for part in inputs]
        self._home = {id: 1 << place for place, part in enumerate(inputs) for id in part.ids}
        self._classes: list[dict[int, _Member]] = []
        """Equal values: at most one from each input, by that input's bit."""
        self._others: list[tuple[int, Expression, float]] = []
        """Other terms, with the inputs that they read and their selectivity."""
        self._last: list[Expression] = []
        """Terms that can raise, and so must see only rows that pass all the others."""
        everything = Estimate(math.inf, {id: c for e in self._estimates for id, c in e.columns.items()})
        for term in terms:
            if self._add_equality(term):
                continue
            if (term.can_raise and not _is_equality(term)) or self._reads(term).bit_count() < 2:
                self._last.append(term)
            else:
                self._others.append((self._reads(term), term, selectivity(term, everything) or 0.1))
        self._spans = [sum(members) for members in self._classes]

    def _reads(self, value: Expression) -> int:
        return sum({self._home[id] for id in value.references if id in self._home})

    def _add_equality(self, term: Expression) -> bool:
        if not isinstance(term, Comparison) or term.operator != "=":
            return False
        sides = {self._reads(value): value for value in term.children}
        if len(sides) != 2 or any(bits.bit_count() != 1 for bits in sides):
            return False
        merged = {
            bit: (value, self._estimates[bit.bit_length() - 1].of(value)) for bit, value in sides.items()
        }
        touched = [
            c for c in self._classes if any(bit in c and c[bit][0] == value for bit, value in sides.items())
        ]
        for members in touched:
            if any(bit in merged and merged[bit][0] != value for bit, (value, _) in members.items()):
                return False  # two columns of one input: it stays a term of its own
            merged |= members
        self._classes = [c for c in self._classes if not any(c is old for old in touched)] + [merged]
        return True

    def best(self) -> LogicalPlan:
        trees = [_Tree(1 << place, estimate.rows, 0) for place, estimate in enumerate(self._estimates)]
        best = self._greedy(trees) if len(trees) > _ALWAYS_EXHAUSTIVE else None
        if best is None or (
            len(trees) <= _MOST_FOR_DYNAMIC_PROGRAMMING and best.cost > _ROWS_PER_SPLIT * 3 ** len(trees)
        ):
            best = self._exhaustive(trees) or best
        return where(self._last, self._plan(best or self._greedy(trees)))

    def _exhaustive(self, leaves: Sequence[_Tree]) -> _Tree | None:
        """The cheapest tree without a cross product, if there is one."""
        best = {leaf.members: leaf for leaf in leaves}
        for members in range(3, 1 << len(leaves)):
            rows = None
            part = (members - 1) & members
            while part > members - part:
                left, right = best.get(part), best.get(members - part)
                if left and right and self._are_linked(left.members, right.members):
                    rows = self._rows(left, right) if rows is None else rows
                    tree = self._joined(left, right, rows)
                    if members not in best or tree.cost < best[members].cost:
                        best[members] = tree
                part = (part - 1) & members
        return best.get((1 << len(leaves)) - 1)

    def _greedy(self, trees: list[_Tree]) -> _Tree:
        """Again and again, make the join that shrinks its larger input the most."""
        candidates: dict[tuple[int, int], tuple[bool, float, _Tree]] = {}
        while len(trees) > 1:
            for left, right in combinations(trees, 2):
                if (left.members, right.members) not in candidates:
                    tree = self._joined(left, right, self._rows(left, right))
                    is_cross = not self._are_linked(left.members, right.members)
                    growth = tree.rows if is_cross else tree.rows / max(left.rows, right.rows, 1)
                    candidates[left.members, right.members] = (is_cross, growth, tree)
            options = (candidates[left.members, right.members] for left, right in combinations(trees, 2))
            chosen = min(options, key=lambda option: (option[0], round(option[1], 2), option[2].rows))[2]
            trees = [tree for tree in trees if not tree.members & chosen.members] + [chosen]
        return trees[0]

    def _are_linked(self, left: int, right: int) -> bool:
        for span in self._spans:
            if span & left and span & right:
                return True
        return any(_is_equality(term) for _, term, _ in self._completed(left, right))

    def _completed(self, left: int, right: int) -> Iterator[tuple[int, Expression, float]]:
        """The other terms that this join is the first to have all inputs for."""
        return (o for o in self._others if o[0] & left and o[0] & right and not o[0] & ~(left | right))

    def _keys(self, left: int, right: int) -> list[tuple[_Member, _Member]]:
        """A pair for each class that spans both sides; from one input on each side, where one has them all."""
        crossing = [(c, span) for c, span in zip(self._classes, self._spans) if span & left and span & right]
        common = -1
        for _, span in crossing:
            common &= span

        def pick(members: dict[int, _Member], side: int) -> _Member:
            side = side & common or side
            return min((m for bit, m in members.items() if bit & side), key=lambda member: member[1].distinct)

        return [(pick(members, left), pick(members, right)) for members, _ in crossing]

    def _rows(self, left: _Tree, right: _Tree) -> float:
        keys = [(a[1], b[1]) for a, b in self._keys(left.members, right.members)]
        share = math.prod(share for _, _, share in self._completed(left.members, right.members))
        return max(left.rows * right.rows * share / key_combinations(keys), 1)

    def _joined(self, left: _Tree, right: _Tree, rows: float) -> _Tree:
        """Every pair with equal keys costs work, also if another term then rejects it."""
        pairs = rows
        if self._others:
            pairs /= math.prod(
                o[2] for o in self._completed(left.members, right.members) if not _is_equality(o[1])
            )
        work = pairs + _BUILD_COST * min(left.rows, right.rows) + _PROBE_COST * max(left.rows, right.rows)
        return _Tree(left.members | right.members, rows, left.cost + right.cost + work, (left, right))

    def _plan(self, tree: _Tree) -> LogicalPlan:
        if tree.sides is None:
            return self._inputs[tree.members.bit_length() - 1]
        left, right = sorted(
            tree.sides, key=lambda side: side.members & -side.members
        )  # in the query's order
        equalities = [Comparison("=", a[0], b[0]) for a, b in self._keys(left.members, right.members)]
        others = [term for _, term, _ in self._completed(left.members, right.members)]
        return Join(self._plan(left), self._plan(right), JoinKind.INNER, all_of(equalities + others))


def _is_equality(term: Expression) -> bool:
    return isinstance(term, Comparison) and term.operator in ("=", "<=>")
