"""Finds the rows of every row's frame."""

from __future__ import annotations

import numpy as np

from catalyst.expressions.aggregates import Edge, FrameBound, WindowCall
from catalyst.expressions.base import SortOrder
from catalyst.expressions.window_rows import Partitions, Ranges
from columnar import Batch, Vector
from columnar.kernels.keys import Codes, pack
from columnar.kernels.sort import ordered_codes, ranks
from columnar.layout import Array
from columnar.types import BIGINT
from columnar.vector import concat

_ANY_DISTANCE = 1 << 40
"""Beyond any partition, and safe to add."""


def frames_of(window: WindowCall, batch: Batch, partitions: Partitions) -> Ranges:
    starts = _edge(window, window.frame.start, batch, partitions, is_end=False)
    return Ranges(starts, np.maximum(_edge(window, window.frame.end, batch, partitions, is_end=True), starts))


def _edge(window: WindowCall, bound: FrameBound, batch: Batch, partitions: Partitions, is_end: bool) -> Array:
    whole = partitions.whole
    if bound.edge in (Edge.UNBOUNDED_PRECEDING, Edge.UNBOUNDED_FOLLOWING):
        return whole.starts if bound.edge is Edge.UNBOUNDED_PRECEDING else whole.ends
    if window.frame.by_rows:
        distance = 0 if bound.offset is None else bound.offset.constant_value()
        distance = max(
            min(-distance if bound.edge is Edge.PRECEDING else distance, _ANY_DISTANCE), -_ANY_DISTANCE
        )
        return np.clip(partitions.rows + (distance + is_end), whole.starts, whole.ends)
    if bound.offset is None:
        return partitions.peers.ends if is_end else partitions.peers.starts
    order = window.order[0]
    return _search(order, order.evaluate(batch), bound.offset.evaluate(batch), partitions, is_end)


def _search(
    order: SortOrder, keys: Vector, boundaries: Vector, partitions: Partitions, is_end: bool
) -> Array:
    """Where each row's boundary falls among the keys of its partition. NULL falls among the NULLs."""
    length, both = len(keys), concat([keys, boundaries])
    codes = ordered_codes(both, order.ascending, order.nulls_first)
    if codes.size > _ANY_DISTANCE >> 10:
        codes = Codes(ranks(Vector(BIGINT, codes.values)), 0, 2 * length)
    packed = pack(Codes(np.tile(partitions.whole.starts, 2), 0, length), codes).values
    # Adding a month can swap two timestamps. As in Spark, a frame's edge then waits rather than go back.
    return np.maximum.accumulate(
        np.searchsorted(packed[:length], packed[length:], "right" if is_end else "left")
    )
