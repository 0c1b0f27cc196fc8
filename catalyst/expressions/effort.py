"""Bounds on the memory and the time that one call of a kernel takes."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TypeVar

import numpy as np

from catalyst.control import check_cancelled
from catalyst.errors import LimitExceeded
from columnar import Batch, Vector, layout, memory
from columnar.vector import concat

T = TypeVar("T")

MAX_RESULT_BYTES = 1 << 29
_COPIES = 3
"""How often a result is held at once: as it is made, gathered, and read by what follows."""
_FIRST_PIECE_BYTES = 1 << 13
_PIECE_SECONDS = 0.2


class ResultTooLarge(LimitExceeded):
    template = f"The result of {{subject}} exceeds the limit of {MAX_RESULT_BYTES >> 20} MB."


def make_room(
    subject: str, size: float, error: type[ResultTooLarge] = ResultTooLarge, sub: str | None = None
) -> None:
    """Call before making `size` bytes, where short arguments can ask for a long result."""
    if size > MAX_RESULT_BYTES:
        raise error(sub=sub, subject=subject)
    memory.require(_COPIES * size)


def halving(compute: Callable[[Batch], T], batch: Batch) -> Iterator[T]:
    """`compute` of the batch or, if that would be too large, of each of its halves."""
    try:
        result = compute(batch)
    except (ResultTooLarge, memory.OverBudget):
        if batch.length < 2:
            raise
    else:
        yield result
        return
    for half in batch.split(-(-batch.length // 2)):
        yield from halving(compute, half)


def cancellable(kernel: Callable[..., Vector]) -> Callable[..., Vector]:
    """For a kernel whose time grows with the bytes of its first argument, but by an unknown factor.

    It is given as many rows at a time as take it a moment, so that a cancelled statement stops soon.
    """

    @wraps(kernel)
    def run(strings: Vector, *others: Vector) -> Vector:
        strings = strings.flat()
        offsets = layout.offsets_of(strings.arrow)
        pieces, start, size = [], 0, _FIRST_PIECE_BYTES
        while start < len(strings):
            check_cancelled()
            stop = max(int(np.searchsorted(offsets, offsets[start] + size, "right")) - 1, start + 1)
            began = time.monotonic()
            pieces.append(kernel(*(vector.slice(start, stop) for vector in (strings, *others))))
            size = int(size * min(_PIECE_SECONDS / max(time.monotonic() - began, 1e-6), 32)) + 1
            start = stop
        return concat(pieces)

    return run
