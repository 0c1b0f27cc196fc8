"""What each kind of join makes of the matching pairs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from catalyst.errors import TooManyRows
from catalyst.execution.codegen.pipeline import then
from catalyst.execution.codegen.steps import Probe
from catalyst.execution.joins.matching import JoinKey, Matcher, paired
from catalyst.execution.plan import Filters, PhysicalPlan, Run
from catalyst.execution.runtime_filters import RuntimeFilter
from catalyst.execution.scheduler import Stream, stream_of
from catalyst.expressions.base import TRUE, Attribute, Expression
from catalyst.expressions.predicates import Comparison, IsNull, all_of, any_of, is_true
from catalyst.logical.operators import JoinKind
from catalyst.trees.node import BinaryNode
from columnar import Batch, Constant, Vector
from columnar.layout import Mask
from columnar.lazy import lazy
from columnar.types import BOOLEAN

_KEEP_UNMATCHED_LEFT = {JoinKind.LEFT, JoinKind.FULL, JoinKind.SINGLE, JoinKind.ANTI, JoinKind.MARK}
_KEEP_UNMATCHED_RIGHT = {JoinKind.RIGHT, JoinKind.FULL}


class JoinExec(BinaryNode, PhysicalPlan):
    """A hash join, or a nested loop if there are no keys. A SINGLE join must build its right side."""

    left: PhysicalPlan
    right: PhysicalPlan
    kind: JoinKind
    keys: tuple[JoinKey, ...]
    residual: Expression
    builds_left: bool
    output: tuple[Attribute, ...]

    @property
    def sides(self) -> tuple[PhysicalPlan, PhysicalPlan]:
        """The build side and the probe side."""
        return (self.left, self.right) if self.builds_left else (self.right, self.left)

    @property
    def probe_keys(self) -> Sequence[JoinKey]:
        """The keys with the probe side's expression on the left."""
        return [key.flipped() for key in self.keys] if self.builds_left else self.keys

    def keeps_unmatched(self, side: PhysicalPlan) -> bool:
        return self.kind in (_KEEP_UNMATCHED_LEFT if side is self.left else _KEEP_UNMATCHED_RIGHT)

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        build_side, probe_side = self.sides
        build = run.collect(build_side, self.filters_for(build_side, filters))
        matcher = Matcher(build, self.probe_keys, self.residual, run.control)
        filters = self.filters_for(probe_side, filters)
        if not self.keeps_unmatched(probe_side):
            if not build:
                return Stream.of([])
            filters += matcher.filters()
        probe = run.open(probe_side, filters)

        if step := self.step(matcher):
            return then(run, probe, step)
        if self.kind.shows_right:
            found = np.zeros(build.length, np.bool_) if self.keeps_unmatched(build_side) else None
            pairs = probe.flat_map(partial(self._joined, matcher, found))
            return pairs if found is None else pairs.then(lambda: _padded(build.where(~found), probe_side))
        if not self.builds_left:
            return probe.flat_map(lambda batch: self._decided(batch, matcher.matched(batch)))
        marks = np.zeros(build.length, np.bool_)
        for _ in run.iterate(probe.map(lambda batch: matcher.mark_build_rows(batch, marks))):
            pass
        return Stream.chain(list(map(stream_of, self._decided(build, matcher.spread_marks(marks)))))

    def step(self, matcher: Matcher) -> Probe | None:
        """The probe, if it is of a kind that generated code covers."""
        if (table := matcher.bitmap_table) is None:
            return None
        probe = partial(Probe, self, self.kind, self.probe_keys[0].left, self.residual, matcher.build, table)
        if self.kind is JoinKind.INNER and matcher.is_unique:
            return probe(partial(self._joined, matcher, None))
        if self.kind in (JoinKind.SEMI, JoinKind.ANTI) and not self.builds_left and self.residual == TRUE:
            return probe(lambda batch: self._decided(batch, matcher.matched(batch)))
        return None

    def filters_for(self, side: PhysicalPlan, filters: Filters) -> Filters:
        """The filters from above that `side` may apply, with those that reach it across an equality."""
        other = self.right if side is self.left else self.left
        if not filters or self.keeps_unmatched(other):  # dropping rows would turn matches into NULLs
            return ()
        twins = {
            theirs.id: ours
            for key in self.keys
            for ours, theirs in [(key.left, key.right) if side is self.left else (key.right, key.left)]
            if isinstance(ours, Attribute)
            and isinstance(theirs, Attribute)
            and not self.keeps_unmatched(side)
        }
        return filters + tuple(
            RuntimeFilter(twins[f.column.id], f.keys) for f in filters if f.column.id in twins
        )

    def _joined(self, matcher: Matcher, build_found: Mask | None, probe: Batch) -> Iterator[Batch]:
        build_side, probe_side = self.sides
        found = np.zeros(probe.length, np.bool_) if self.keeps_unmatched(probe_side) else None
        for probe_rows, build_rows in matcher.pairs(probe):
            if found is not None:
                if self.kind is JoinKind.SINGLE and (found[probe_rows[0]] or not np.diff(probe_rows).all()):
                    raise TooManyRows
                found[probe_rows] = True
            if build_found is not None:
                build_found[build_rows] = True
            yield paired(probe, probe_rows, matcher.build, build_rows, matcher.is_unique)
        if found is not None:
            yield from _padded(probe.where(~found), build_side)

    def _decided(self, left: Batch, matched: Mask) -> Iterator[Batch]:
        if self.kind is JoinKind.MARK:
            yield left.with_columns({self.ids[-1]: Vector(BOOLEAN, matched)})
        elif kept := left.where(matched if self.kind is JoinKind.SEMI else ~matched):
            yield kept

    def describe(self) -> str:
        method = f"HashJoin [{', '.join(map(str, self.keys))}]," if self.keys else "NestedLoopJoin"
        residual = "" if self.residual == TRUE else f", {self.residual}"
        return f"{method} {self.kind.value}, Build{'Left' if self.builds_left else 'Right'}{residual}"


def _padded(rows: Batch, absent: PhysicalPlan) -> Iterator[Batch]:
    for part in rows.split():
        yield part.with_columns(
            {column.id: Constant.null(column.type, part.length) for column in absent.output}
        )


class NullAwareMarkJoinExec(BinaryNode, PhysicalPlan):
    """IN as a value: true with a match on `tested`, else NULL if a NULL might hide one, else false.

    Only pairs with a NULL on one side can be unknown, so those few are searched apart from the hash lookup.
    """

    left: PhysicalPlan
    right: PhysicalPlan
    tested: tuple[JoinKey, ...]
    keys: tuple[JoinKey, ...]
    residual: Expression
    mark: Attribute

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return (*self.left.output, self.mark)

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        build = run.collect(self.right)
        undecided = self.residual
        if len(self.tested) > 1:  # another column may still tell the two rows apart
            undecided = all_of(
                [undecided, IsNull(all_of(Comparison("=", k.left, k.right) for k in self.tested))]
            )
        with_nulls = build.where(_has_null([key.right for key in self.tested], build)).loaded()
        equal = Matcher(build, self.keys + self.tested, self.residual, run.control)
        any_row, null_rows = (
            Matcher(rows, self.keys, undecided, run.control) for rows in (build, with_nulls)
        )

        def marked(batch: Batch) -> Batch:
            found = equal.matched(batch)
            known = np.ones(batch.length, np.bool_)
            has_null = _has_null([key.left for key in self.tested], batch)
            for matcher, candidates in ((any_row, has_null), (null_rows, ~has_null & ~found)):
                if matcher.build and len(rows := candidates.nonzero()[0]):
                    known[rows] = ~matcher.matched(batch.select(rows))
            return batch.with_columns({self.mark.id: Vector(BOOLEAN, found, None if known.all() else known)})

        return run.open(self.left, filters).map(marked)


def _has_null(values: Sequence[Expression], batch: Batch) -> Mask:
    return is_true(any_of(map(IsNull, values)).evaluate(batch))
