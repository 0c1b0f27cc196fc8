"""Sorts the rows once, cuts them between partitions, and computes each piece as a morsel of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from catalyst.execution.plan import Filters, PhysicalPlan, Run
from catalyst.execution.scheduler import Stream
from catalyst.execution.window.aggregation import aggregate_frames
from catalyst.execution.window.frames import frames_of
from catalyst.expressions.aggregates import AggregateCall, Frame, WindowCall
from catalyst.expressions.base import Alias, Attribute, SortOrder
from catalyst.expressions.window_rows import Partitions, Ranges
from catalyst.trees.node import UnaryNode
from columnar import Batch, Vector
from columnar.batch import BATCH_ROWS
from columnar.kernels.sort import ordered_integers, sort_order
from columnar.layout import Array, Mask
from columnar.lazy import lazy


class WindowExec(UnaryNode, PhysicalPlan):
    """Adds a column for each of `calls`, which share one partitioning and order."""

    calls: tuple[Alias, ...]
    child: PhysicalPlan

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return self.child.output + tuple(call.attribute for call in self.calls)

    @lazy
    def _windows(self) -> list[WindowCall]:
        return [call.child for call in self.calls if isinstance(call.child, WindowCall)]

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        window = self._windows[0]
        # Dropping whole partitions changes nothing in the others.
        batch = run.collect(
            self.child, tuple(wanted for wanted in filters if wanted.column in window.partition)
        )
        if not batch:
            return Stream.of([])
        order = [*map(SortOrder, window.partition), *window.order]
        keys = [ordered_integers(key.evaluate(batch)) for key in order]
        rows = np.arange(len(batch))
        if keys:
            rows = sort_order(keys, [key.ascending for key in order], [key.nulls_first for key in order])
        run.memory.grow(rows.nbytes)
        begins = _changes(keys[: len(window.partition)], rows)
        order_keys = keys[len(window.partition) :]

        def read(span: tuple[int, int]) -> Iterator[Batch]:
            piece = slice(*span)
            partitions = Partitions(begins[piece], begins[piece] | _changes(order_keys, rows[piece]))
            return self._computed(run, batch.take(rows[piece]), partitions).split()

        return Stream.of(list(pairwise(_cuts(begins)))).flat_map(read)

    def _computed(self, run: Run, batch: Batch, partitions: Partitions) -> Batch:
        known_frames: dict[Frame, Ranges] = {}

        def frames(window: WindowCall) -> Ranges:
            if window.frame not in known_frames:
                known_frames[window.frame] = frames_of(window, batch, partitions)
            return known_frames[window.frame]

        columns = {}
        for column, window in zip(self.calls, self._windows):
            run.control.check()
            call = window.function
            if isinstance(call, AggregateCall):
                columns[column.id] = aggregate_frames(call, batch, frames(window), run)
            else:
                args = [arg.evaluate(batch) for arg in call.args]
                columns[column.id] = call.kernel(frames(window) if call.uses_frame else partitions, *args)
        return batch.with_columns(columns)


def _changes(keys: Sequence[Vector], rows: Array) -> Mask:
    """Which of `rows` differ from the one before in some integer key. The first does."""
    changes = np.zeros(len(rows), np.bool_)
    changes[0] = True
    for key in keys:
        ordered = key.take(rows)
        differs = ordered.narrow[1:] != ordered.narrow[:-1]
        if (valid := ordered.valid) is not None:
            differs = (differs & valid[1:]) | (valid[1:] != valid[:-1])
        changes[1:] |= differs
    return changes


def _cuts(begins: Mask) -> list[int]:
    """The first start of a partition in each batch's worth of rows, and then the end."""
    starts = np.append(begins.nonzero()[0], len(begins))
    wanted = np.append(np.arange(0, len(begins), BATCH_ROWS), len(begins))
    return list(dict.fromkeys(starts[np.searchsorted(starts, wanted)].tolist()))
