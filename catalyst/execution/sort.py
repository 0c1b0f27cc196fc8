"""ORDER BY, with and without a LIMIT."""

from __future__ import annotations

from collections.abc import Sequence

from catalyst.execution.plan import Filters, PhysicalPlan, Run
from catalyst.execution.scheduler import Stream, stream_of
from catalyst.expressions.base import Attribute, SortOrder
from catalyst.trees.node import UnaryNode
from columnar import Batch
from columnar.batch import BATCH_ROWS
from columnar.kernels import sort
from columnar.layout import Array
from columnar.lazy import lazy

_WORTH_PRESELECTING = 512


def rows_in_order(batch: Batch, order: Sequence[SortOrder]) -> Array:
    keys = [key.evaluate(batch) for key in order]
    return sort.sort_order(keys, [key.ascending for key in order], [key.nulls_first for key in order])


class SortExec(UnaryNode, PhysicalPlan):
    order: tuple[SortOrder, ...]
    child: PhysicalPlan

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return self.child.output

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        batch = run.collect(self.child, filters)
        rows = rows_in_order(batch, self.order)
        return Stream.of(range(0, len(rows), BATCH_ROWS)).map(
            lambda at: batch.take(rows[at : at + BATCH_ROWS])
        )


class TopNExec(UnaryNode, PhysicalPlan):
    """The first `count` rows in `order`. Each batch is cut to its own best before anything is kept."""

    count: int
    order: tuple[SortOrder, ...]
    child: PhysicalPlan

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return self.child.output

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        kept: list[Batch] = []
        rows = 0
        for best in run.iterate(run.open(self.child).map(self._best)):
            kept.append(best)
            rows += best.length
            if rows > 2 * self.count + BATCH_ROWS:
                kept = [self._best(Batch.concat(kept))]
                rows = kept[0].length
        return (
            stream_of(self._best(Batch.concat(kept)) if len(kept) > 1 else kept[0]) if kept else Stream.of([])
        )

    def _best(self, batch: Batch) -> Batch:
        if batch.length > 2 * self.count + _WORTH_PRESELECTING:
            leading = self.order[0]
            key = leading.evaluate(batch)
            batch = batch.select(sort.top_candidates(key, leading.ascending, leading.nulls_first, self.count))
        return batch.take(rows_in_order(batch, self.order)[: self.count]).loaded(self.ids)
