"""Counts and extremes of a whole table, from its statistics alone."""

from __future__ import annotations

from catalyst.execution.aggregate import HashAggregateExec
from catalyst.execution.pieces import Pieces
from catalyst.execution.plan import Filters, PhysicalPlan, Run
from catalyst.execution.scans import PruningScan
from catalyst.execution.scheduler import Stream, stream_of
from catalyst.expressions.aggregates import AggregateCall, Groups
from catalyst.expressions.base import Alias, Attribute, Expression
from catalyst.expressions.pruning import has_bounds
from catalyst.functions.aggregates.basic import Count, Extreme
from catalyst.settings import CACHE_PRUNING
from catalyst.trees.node import UnaryNode
from columnar import Batch, Vector
from columnar.lazy import lazy
from columnar.types import FloatingType


def is_summary(call: Expression) -> bool:
    """Whether exact statistics would answer it. They do not say which of 0.0 and -0.0 came first."""
    if not isinstance(call, AggregateCall) or call.distinct or call.filter is not None or len(call.args) > 1:
        return False
    if not all(isinstance(arg, Attribute) for arg in call.args):
        return False
    is_bounded = has_bounds(call.type) and not isinstance(call.type, FloatingType)
    return type(call.aggregator) is Count or (type(call.aggregator) is Extreme and is_bounded)


class StatisticsAggregateExec(UnaryNode, PhysicalPlan):
    """Reads the rows after all if some statistic is missing, or only a bound."""

    aggregates: tuple[Alias, ...]
    child: PruningScan
    otherwise: PhysicalPlan | None = None
    """What reads the rows then, if not this process."""

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return tuple(column.attribute for column in self.aggregates)

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        pieces = self.child.pieces(run) if run.settings[CACHE_PRUNING] else None
        if pieces is not None and pieces.rows and None not in pieces.rows:
            answers = [_answer(column.child, pieces) for column in self.aggregates]  # type: ignore[arg-type]
            if all(answers):
                self.child.count_scan(run, pieces, read=0)
                return stream_of(Batch(dict(zip(self.ids, filter(None, answers))), 1))
        if self.otherwise is not None:
            return run.open(self.otherwise)
        return HashAggregateExec((), self.aggregates, self.child, number=self.number).open(run, ())


def _answer(call: AggregateCall, pieces: Pieces) -> Vector | None:
    rows = sum(filter(None, pieces.rows))
    if not call.args:
        return Vector.from_list(call.type, [rows])
    statistics = pieces.statistics(call.args[0])  # type: ignore[arg-type]
    if not isinstance(call.aggregator, Extreme):
        nulls = [piece.null_count for piece in statistics]
        return None if None in nulls else Vector.from_list(call.type, [rows - sum(filter(None, nulls))])
    with_values = [piece for piece, rows in zip(statistics, pieces.rows) if rows and piece.null_count != rows]
    if not all(piece.exact for piece in with_values):
        return None
    bounds = [piece.upper if call.aggregator.greatest else piece.lower for piece in with_values]
    return call.aggregator.compute(Groups.single(len(bounds)), [Vector.from_list(call.type, bounds)])
