"""The partitions of a scan. Statistics are on the server, so what they rule out never becomes a task."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from catalyst.execution.cluster.cache import RemoteGeneration
from catalyst.execution.cluster.fragments import Fragment, Partition
from catalyst.execution.cluster.inputs import Feed, InputExec, RangePiece, ShippedFilter, SplitPiece
from catalyst.execution.plan import Filters
from catalyst.execution.scans import FileScanExec, InMemoryTableScanExec, LeafExec, RangeExec
from catalyst.expressions.base import Attribute
from catalyst.logical.operators import Range
from catalyst.sources.base import Split
from columnar.batch import BATCH_ROWS

if TYPE_CHECKING:
    from catalyst.execution.cluster.stages import Stages

_BYTES_PER_OTHER_VALUE = 32


def partitions_of(
    scan: LeafExec, stages: Stages, filters: Filters, shipped: Sequence[ShippedFilter]
) -> Fragment | None:
    """None if only the server can read these rows."""
    run, slot = stages.run, stages.next_slot()
    if isinstance(scan, RangeExec):
        leaf = InputExec(slot, scan.output, scan.ids, number=scan.number)
        return Fragment(
            leaf, _range_partitions(scan.relation, slot, shipped, stages), 8 * scan.relation.count
        )
    if not isinstance(scan, FileScanExec | InMemoryTableScanExec) or (pieces := scan.pieces(run)) is None:
        return None
    if isinstance(generation := pieces.generation, RemoteGeneration):
        condition, kept = scan.needed(run, pieces, filters)
        partitions = [
            Partition({slot: Feed([piece], shipped)}, size, home)
            for piece, size, home in generation.pieces(kept, scan.relation.positions, stages)
        ]
    elif (splits := pieces.splits) is not None and all(split.is_portable for split in splits):
        condition, kept = scan.needed(run, pieces, filters)
        partitions = [
            Partition({slot: Feed([SplitPiece(splits[n])], shipped)}, _size(splits[n], scan.output))
            for n in kept
        ]
    else:
        return None
    leaf = InputExec(slot, scan.output, scan.relation.positions, condition, number=scan.number)
    return Fragment(leaf, partitions, sum(partition.size for partition in partitions))


def row_bytes(columns: Sequence[Attribute]) -> int:
    return sum(c.type.dtype.itemsize if c.type.dtype else _BYTES_PER_OTHER_VALUE for c in columns) or 1


def _size(split: Split, columns: Sequence[Attribute]) -> int:
    return split.size if split.rows is None else split.rows * row_bytes(columns)


def _range_partitions(
    whole: Range, slot: int, shipped: Sequence[ShippedFilter], stages: Stages
) -> Iterator[Partition]:
    rows = BATCH_ROWS * min(max(whole.count // (8 * BATCH_ROWS * len(stages.workers)), 1), 8)
    for first in range(0, whole.count, rows):
        count = min(rows, whole.count - first)
        start = whole.start + first * whole.step
        piece = RangePiece(whole.replace(start=start, end=start + count * whole.step))
        yield Partition({slot: Feed([piece], shipped)}, 8 * count)
