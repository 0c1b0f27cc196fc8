"""GROUP BY in two phases: each batch is reduced alone, in parallel, and the partial results are merged.

There is no table that grows. Each phase groups vectors whose bounds it knows, so keys pack into one integer
and index an array wherever the data allows. Partials merge in input order, so results never depend on timing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catalyst.execution import runtime_filters
from catalyst.execution.codegen.pipeline import then
from catalyst.execution.codegen.steps import Reduce
from catalyst.execution.plan import Filters, PhysicalPlan, Run, empty_batch
from catalyst.execution.scheduler import Stream, stream_of
from catalyst.expressions.aggregates import AggregateCall, Groups, Holistic
from catalyst.expressions.base import Alias, Attribute, Named, unaliased
from catalyst.expressions.predicates import is_true
from catalyst.trees.node import UnaryNode
from columnar import Batch, Vector
from columnar.kernels.keys import factorize
from columnar.kernels.sort import sort_order
from columnar.lazy import lazy
from columnar.types import BIGINT
from columnar.vector import concat

_MERGE_AT_BYTES = 128 << 20
_BYTES_PER_PARTIAL = 256 << 10
"""Charged on top of its data, so that many small partials are merged too."""


@dataclass
class Partial:
    """Some groups, and what each aggregate has made of their rows so far."""

    count: int
    keys: list[Vector]
    states: list[list[Vector]]

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_PARTIAL + sum(v.nbytes for vectors in (self.keys, *self.states) for v in vectors)


class _Merging:
    """Drives an aggregate whose state has one row for each group."""

    def __init__(self, call: AggregateCall) -> None:
        self.call = call

    def update(self, groups: Groups, batch: Batch) -> list[Vector]:
        return self.call.aggregator.update(groups, [arg.evaluate(batch) for arg in self.call.args])

    def merge(self, groups: Groups, states: Sequence[list[Vector]], counts: Sequence[int]) -> list[Vector]:
        return self.call.aggregator.merge(groups, list(map(concat, zip(*states))))

    def finish(self, state: list[Vector], count: int) -> Vector:
        return self.call.aggregator.finish(state)


class _Collecting(_Merging):
    """Drives a holistic, ordered or DISTINCT aggregate. Its state is the input: group, arguments, sort keys."""

    def update(self, groups: Groups, batch: Batch) -> list[Vector]:
        inputs = [part.evaluate(batch) for part in (*self.call.args, *self.call.order)]
        return self._reduced([Vector(BIGINT, groups.ids), *inputs])

    def merge(self, groups: Groups, states: Sequence[list[Vector]], counts: Sequence[int]) -> list[Vector]:
        starts = np.cumsum([0, *counts])
        ids = [groups.ids[start:].take(state[0].narrow) for start, state in zip(starts, states)]
        inputs = map(concat, zip(*(state[1:] for state in states)))
        return self._reduced([Vector(BIGINT, np.concatenate(ids)), *inputs])

    def _reduced(self, state: list[Vector]) -> list[Vector]:
        if not self.call.distinct:
            return state
        first_rows = factorize(state[: 1 + len(self.call.args)]).first_rows
        return state if len(first_rows) == len(state[0]) else [vector.take(first_rows) for vector in state]

    def finish(self, state: list[Vector], count: int) -> Vector:
        order, width = self.call.order, 1 + len(self.call.args)
        if order:
            rows = sort_order(
                state[width:], [key.ascending for key in order], [key.nulls_first for key in order]
            )
            state = [vector.take(rows) for vector in state[:width]]
        return self.call.aggregator.compute(Groups(state[0].values, count), state[1:])


class HashAggregateExec(UnaryNode, PhysicalPlan):
    keys: tuple[Named, ...]
    aggregates: tuple[Alias, ...]
    child: PhysicalPlan

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return tuple(column.attribute for column in (*self.keys, *self.aggregates))

    @lazy
    def _drivers(self) -> list[_Merging]:
        calls = [call for column in self.aggregates if isinstance(call := column.child, AggregateCall)]
        return [
            _Collecting(call)
            if call.distinct or call.order or isinstance(call.aggregator, Holistic)
            else _Merging(call)
            for call in calls
        ]

    @property
    def step(self) -> Reduce:
        return Reduce(
            self,
            list(map(unaliased, self.keys)),
            [driver.call for driver in self._drivers],
            self._reduce,
            Partial,
        )

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        stream = run.open(self.child, runtime_filters.through(filters, self.keys))
        partials: list[Partial] = []
        held, merge_at = 0, _MERGE_AT_BYTES
        for partial in run.iterate(then(run, stream, self.step)):
            partials.append(partial)
            run.memory.grow(size := partial.nbytes)
            held += size
            if held > merge_at:
                partials = [self._merge(partials)]
                run.memory.shrink(held)
                run.memory.grow(held := partials[0].nbytes)
                merge_at = max(_MERGE_AT_BYTES, 3 * held)
        if not partials and self.keys:
            return Stream.of([])
        return stream_of(
            self._finish(self._merge(partials or [self._reduce(empty_batch(self.child.output))]))
        )

    def _reduce(self, batch: Batch) -> Partial:
        groups, keys = _grouped([key.evaluate(batch) for key in self.keys], batch.length)
        states = []
        for driver in self._drivers:
            if driver.call.filter is None:
                states.append(driver.update(groups, batch))
            else:
                rows = is_true(driver.call.filter.evaluate(batch)).nonzero()[0]
                states.append(driver.update(groups.select(rows), batch.select(rows)))
        return Partial(groups.count, keys, states)

    def _merge(self, partials: Sequence[Partial]) -> Partial:
        if len(partials) == 1:
            return partials[0]
        counts = [partial.count for partial in partials]
        groups, keys = _grouped(list(map(concat, zip(*(partial.keys for partial in partials)))), sum(counts))
        by_aggregate = zip(self._drivers, zip(*(partial.states for partial in partials)))
        return Partial(
            groups.count, keys, [driver.merge(groups, states, counts) for driver, states in by_aggregate]
        )

    def _finish(self, whole: Partial) -> Batch:
        results = [driver.finish(state, whole.count) for driver, state in zip(self._drivers, whole.states)]
        return Batch(dict(zip(self.ids, whole.keys + results)), whole.count)


def _grouped(keys: list[Vector], rows: int) -> tuple[Groups, list[Vector]]:
    """Each row's group, and each group's keys."""
    if not keys:
        return Groups.single(rows), []
    ids, first_rows = factorize(keys)
    return Groups(ids, len(first_rows)), keys if len(first_rows) == rows else [
        key.take(first_rows) for key in keys
    ]
