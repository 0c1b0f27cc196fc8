"""An aggregate over every row's frame, in time that does not grow with the frames' width where it can merge.

Frames only move forward, so cuts can be placed such that each frame holds exactly one of them (this is the
two-stack queue of Tangwongsan, Hirzel and Schneider, done for all frames at once):

    rows     a b c | d e f | g h
    frame      b c   d e            = (b c), a running total back from the cut, merged with (d e), one on from it

Narrow frames, and aggregates that cannot merge, get each frame's rows written out as a group instead.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from catalyst.execution.plan import Run
from catalyst.execution.window.shortcuts import NARROW_FRAME, in_one_pass, of_states_in_one_pass
from catalyst.expressions.aggregates import AggregateCall, Aggregator, Groups, Holistic
from catalyst.expressions.predicates import is_true
from catalyst.expressions.window_rows import Ranges
from columnar import Batch, Vector, layout, memory, nested
from columnar.kernels.sort import sort_order
from columnar.layout import Array, Mask
from columnar.vector import concat

_ROWS_WRITTEN_OUT = 1 << 20
"""At a time, unless one frame has more."""

State = list[Vector]


def aggregate_frames(call: AggregateCall, batch: Batch, frames: Ranges, run: Run) -> Vector:
    if call.filter is not None:
        kept = is_true(call.filter.evaluate(batch))
        batch, frames = batch.where(kept), frames.among(kept)
    is_new = np.append(True, (np.diff(frames.starts) | np.diff(frames.ends)) != 0)
    if has_repeats := not is_new.all():
        frames = Ranges(frames.starts[is_new], frames.ends[is_new])
    args = [arg.evaluate(batch) for arg in call.args]
    results = None if call.order else in_one_pass(call.aggregator, args, frames)
    if results is None:
        is_narrow = frames.sizes.sum() <= NARROW_FRAME * len(batch)
        if is_narrow or call.order or isinstance(call.aggregator, Holistic):
            keys = [key.evaluate(batch) for key in call.order]
            results = concat([*_written_out(call, args, keys, frames, run)])
        else:
            singles = call.aggregator.update(Groups(np.arange(len(batch)), len(batch)), args)
            results = _from_running_totals(call.aggregator, singles, frames)
    return results.take(np.cumsum(is_new) - 1) if has_repeats else results


def _written_out(
    call: AggregateCall, args: Sequence[Vector], keys: Sequence[Vector], frames: Ranges, run: Run
) -> Iterator[Vector]:
    offsets, size = layout.offsets_from_lengths(frames.sizes), 0
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1] + 1, _ROWS_WRITTEN_OUT)).tolist()
    for first, stop in pairwise(dict.fromkeys([*cuts, len(frames.starts)])):
        run.control.check()
        ids = nested.parent_rows(offsets[first : stop + 1])
        rows = np.arange(offsets[first], offsets[stop]) + (frames.starts - offsets[:-1])[first:stop].take(ids)
        if keys:
            directions = [key.ascending for key in call.order], [key.nulls_first for key in call.order]
            in_order = sort_order([key.take(rows) for key in keys], *directions)
            ids, rows = ids[in_order], rows[in_order]
        results = call.aggregator.compute(Groups(ids, stop - first), [arg.take(rows) for arg in args])
        if results.type.dtype is None:  # these can grow with the square of a partition's size
            memory.require(size := size + results.nbytes)
        yield results


def frames_from_states(aggregator: Aggregator, states: State, frames: Ranges) -> Vector:
    """The same over rows of state, each of which may stand for many rows."""
    results = of_states_in_one_pass(aggregator, states, frames)
    return _from_running_totals(aggregator, states, frames) if results is None else results


def _from_running_totals(aggregator: Aggregator, singles: State, frames: Ranges) -> Vector:
    length = len(singles[0])
    cuts, is_cut = frames.cuts(length)
    parts = []
    if len(reaching_back := (frames.starts < cuts).nonzero()[0]):
        backward = _take(singles, np.arange(length - 1, -1, -1))
        totals = _running(aggregator, backward, is_cut[:0:-1].copy(), is_backward=True)
        parts.append((reaching_back, _take(totals, length - 1 - frames.starts[reaching_back])))
    if len(reaching_on := (frames.ends > cuts).nonzero()[0]):
        totals = _running(aggregator, singles, is_cut[:-1], is_backward=False)
        parts.append((reaching_on, _take(totals, frames.ends[reaching_on] - 1)))
    return aggregator.finish(merged(aggregator, parts, len(cuts)))


def _running(aggregator: Aggregator, states: State, restarts: Mask, is_backward: bool) -> State:
    """Each state merged with those before it, back to a restart: of pairs first, and then of the rows between."""
    if restarts.all():
        return states
    length = len(restarts)
    direction = -1 if is_backward else 1
    pairs, evens = np.arange(length // 2), np.arange((length + 1) // 2)
    joined = pairs[~restarts[1::2]]
    parts = [(joined, _take(states, 2 * joined)), (pairs, _take(states, 2 * pairs + 1))]
    pair_restarts = restarts[1::2] | restarts[:-1:2]
    of_odd = _running(
        aggregator, merged(aggregator, parts[::direction], len(pairs)), pair_restarts, is_backward
    )
    continued = evens[~restarts[::2]]
    parts = [(continued, _take(of_odd, continued - 1)), (evens, _take(states, 2 * evens))]
    of_even = merged(aggregator, parts[::direction], len(evens))
    rows = np.arange(length)
    return _take(list(map(concat, zip(of_even, of_odd))), (rows >> 1) + (rows & 1) * len(evens))


def _take(state: State, rows: Array) -> State:
    return [vector.take(rows) for vector in state]


def merged(aggregator: Aggregator, parts: Sequence[tuple[Array, State]], count: int) -> State:
    """Each part is rows of state and the group of each; earlier parts stand for earlier rows."""
    ids, states = zip(*parts)
    return aggregator.merge(Groups(np.concatenate(ids), count), list(map(concat, zip(*states))))
