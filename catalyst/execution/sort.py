"""ORDER BY, with and without a LIMIT."""

from __future__ import annotations

from collections.abc import Sequence

from catalyst.execution.plan import Filters, PhysicalPlan, Run
from catalyst.execution.scheduler import Stream, stream_of
from catalyst.execution.spill import pieces
from catalyst.execution.spill.pieces import KeyColumn, Piece
from catalyst.execution.spill.workspace import Spool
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
        return in_order(run, run.columns_of(self.child, filters), self.order, self.ids)


def in_order(
    run: Run, stream: Stream[Batch], order: Sequence[SortOrder], ids: Sequence[int]
) -> Stream[Batch]:
    """The columns `ids` of `stream`, sorted. Large input is cut into ranges, each of which is a morsel."""
    keys = pieces.Keys(order)
    rows, cost = run.spool(stream.map(keys.added_to)), run.space.piece_cost
    if rows.fits(cost):
        return sorted_piece(run, Piece(rows), keys.columns, ids).drained(cost)
    return Stream.chain(
        [_morsels(run, piece, keys.columns, ids) for piece in pieces.by_range(run, rows, keys.columns, cost)]
    )


def _morsels(run: Run, piece: Piece, keys: Sequence[KeyColumn], ids: Sequence[int]) -> Stream[Batch]:
    if piece.is_one_key:
        return piece.rows.drained(run.space.piece_cost).map(lambda batch: batch.keep(ids))
    return Stream(1, lambda _: sorted_piece(run, piece, keys, ids).batches())


def sorted_piece(run: Run, piece: Piece, keys: Sequence[KeyColumn], ids: Sequence[int]) -> Spool:
    if piece.is_one_key or not piece.rows:
        return piece.rows
    size = piece.rows.size
    with run.space.working(piece.rows.cost):
        batch = piece.rows.taken().whole().loaded()
        columns, ascending, nulls_first = zip(*keys)
        rows = sort.sort_order([batch[id] for id in columns], ascending, nulls_first)
        batch, step = batch.keep(ids), run.space.rows_in_part(size, len(rows))
        views = [batch.take(rows[at : at + step]) for at in range(0, len(rows), step)]
        return Spool(run.space.hold_views(views, size + rows.nbytes))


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
