"""Puts rows in a window's order, and finds where its partitions and peers begin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from catalyst.execution.spill.pieces import KeyColumn
from columnar import Batch, Vector
from columnar.kernels.sort import ordered_integers, sort_order
from columnar.layout import Array, Mask


class Ordering(NamedTuple):
    rows: Array
    begins: Mask
    begins_peers: Mask

    @staticmethod
    def of(batch: Batch, partition: Sequence[KeyColumn], order: Sequence[KeyColumn]) -> Ordering:
        columns = [*partition, *order]
        keys = [ordered_integers(batch[column.id]) for column in columns]
        rows = np.arange(len(batch))
        if keys:
            rows = sort_order(keys, [key.ascending for key in columns], [key.nulls_first for key in columns])
        begins = _changes(keys[: len(partition)], rows)
        return Ordering(rows, begins, begins | _changes(keys[len(partition) :], rows))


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
