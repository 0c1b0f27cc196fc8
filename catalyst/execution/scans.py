"""The operators that rows come from. A scan skips what its statistics rule out, and filters the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from catalyst.cache.automatic import AutomaticCache
from catalyst.cache.relation import InMemoryRelation
from catalyst.execution.codegen.pipeline import then
from catalyst.execution.codegen.steps import Select
from catalyst.execution.plan import Filters, PhysicalPlan, Run
from catalyst.execution.scheduler import Stream, stream_of
from catalyst.expressions.base import TRUE, Attribute, Expression
from catalyst.expressions.plan import QueryPlan
from catalyst.expressions.predicates import all_of
from catalyst.expressions.pruning import may_match
from catalyst.logical.operators import LocalRelation, Range, Relation
from catalyst.settings import AUTO_CACHE, CACHE_PRUNING
from catalyst.trees.node import LeafNode
from columnar import Batch, Vector
from columnar.batch import BATCH_ROWS
from columnar.cache.statistics import ColumnRanges
from columnar.lazy import lazy
from columnar.types import BIGINT


def selected(run: Run, stream: Stream[Batch], select: Select) -> Stream[Batch]:
    return stream if not select.filters and select.condition in (None, TRUE) else then(run, stream, select)


class LeafExec(LeafNode, PhysicalPlan):
    """Runs a logical leaf, which subclasses hold as `relation`."""

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return self.__dict__["relation"].output

    def describe(self) -> str:
        return self.__dict__["relation"].describe()


class LocalTableScanExec(LeafExec):
    relation: LocalRelation

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        return stream_of(self.relation.data.rekeyed(range(len(self.ids)), self.ids))

    def describe(self) -> str:
        return super().describe().replace("LocalRelation", "LocalTableScan", 1)


class RangeExec(LeafExec):
    relation: Range

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        return Stream(-(-self.relation.count // BATCH_ROWS), self._read)

    def _read(self, morsel: int) -> Iterator[Batch]:
        step = self.relation.step
        length = min(BATCH_ROWS, self.relation.count - morsel * BATCH_ROWS)
        first = self.relation.start + morsel * BATCH_ROWS * step
        last = first + (length - 1) * step
        ids = Vector(BIGINT, np.arange(length) * step + first, None, (min(first, last), max(first, last)))
        yield Batch(dict.fromkeys(self.ids, ids), length)


class PruningScan(LeafExec):
    condition: Expression

    def _keep(
        self, run: Run, filters: Filters, unit: str, count: int, ranges: Callable[[int], ColumnRanges]
    ) -> list[int]:
        """Which of `count` pieces may have wanted rows. `ranges` describes the column at a place in `output`."""
        kept = list(range(count))
        wanted = all_of([self.condition, *(f.as_range() for f in filters if count > 1)])
        if count and wanted != TRUE and run.settings[CACHE_PRUNING]:
            kept = (
                may_match(wanted, lambda column: ranges(self.ids.index(column.id)), count)
                .nonzero()[0]
                .tolist()
            )
        run.metrics.add(self, f"{unit} read", len(kept))
        run.metrics.add(self, f"{unit} skipped", count - len(kept))
        return kept

    def _columns_and_condition(self) -> str:
        return f"[{', '.join(map(str, self.output))}]" + (
            "" if self.condition == TRUE else f", {self.condition}"
        )


class FileScanExec(PruningScan):
    relation: Relation
    automatic: AutomaticCache

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        source, positions = self.relation.source, self.relation.positions
        snapshot = run.snapshots[source]
        splits = snapshot.splits

        def ranges(place: int) -> ColumnRanges:
            statistics = [split.statistics(positions[place]) for split in splits]
            return ColumnRanges.of(self.output[place].type, statistics, [split.rows for split in splits])

        kept = [splits[number] for number in self._keep(run, filters, "splits", len(splits), ranges)]
        cached = self.automatic.reader(source, snapshot, positions) if run.settings[AUTO_CACHE] else None

        def read(morsel: int) -> Iterable[Batch]:
            batches = cached(kept[morsel]) if cached else kept[morsel].read(positions)
            return (batch.rekeyed(positions, self.ids) for batch in batches if batch)

        return selected(run, Stream(len(kept), read), Select(self, self.condition, filters))

    def describe(self) -> str:
        return f"FileScan {self.relation.source.describe()} {self._columns_and_condition()}"


class InMemoryTableScanExec(PruningScan):
    relation: InMemoryRelation

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        entry, positions = self.relation.entry, self.relation.positions
        pinned = entry.pin(positions, run, self.relation.replaced)
        if pinned is None:  # it does not fit in memory, or has just been uncached
            stream = Stream.serial(run.rows_of(self.relation.replaced)).map(
                lambda batch: batch.rekeyed(positions, self.ids)
            )
            return selected(run, stream, Select(self, self.condition, filters))
        generation = pinned.generation
        count = len(generation.batches)
        kept = self._keep(run, filters, "batches", count, lambda place: generation.ranges(positions[place]))
        entry.count_scan(len(kept), count - len(kept))
        stream = Stream(len(kept), lambda morsel: (pinned.read(kept[morsel], self.ids),))
        return selected(run, stream, Select(self, self.condition, filters))

    def describe(self) -> str:
        return f"InMemoryTableScan {self._columns_and_condition()}"

    def inner_plans(self) -> Sequence[QueryPlan[Any]]:
        return [*super().inner_plans(), self.relation]
