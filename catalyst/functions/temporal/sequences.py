"""`sequence` of dates and timestamps."""

from __future__ import annotations

from functools import partial

import numpy as np

from catalyst.errors import InvalidParameterValue, LimitExceeded
from catalyst.expressions.base import Expression
from catalyst.expressions.function import Invocation
from catalyst.expressions.temporal import exact
from catalyst.expressions.temporal.calendar import DAY
from catalyst.expressions.temporal.shifting import shift
from catalyst.expressions.temporal.zones import UTC, WallClock, Zone, zone_named
from columnar import Vector, layout
from columnar import types as t
from columnar.layout import Array
from columnar.nested import make_lists, parent_rows, struct_fields

_MOST_ELEMENTS = 1 << 24
_SHORTEST_MONTH = 28 * DAY


def bind_sequence(call: Invocation) -> Expression | None:
    """Bind `sequence(start, stop[, step])`, or give None unless it runs over dates or timestamps."""
    if not any(isinstance(type, t.DatetimeType) for type in call.types[:2]):
        return None
    ends, steps = call.unified(call.args[:2], strings=call.settings.ansi), call.args[2:]
    if not all(isinstance(step.type, t.AnsiIntervalType | t.CalendarIntervalType) for step in steps):
        raise call.mismatch("dates and timestamps step by an interval", "SEQUENCE_WRONG_INPUT_TYPES")
    zone = UTC if ends[0].type == t.TIMESTAMP_NTZ else zone_named(call.settings.zone)
    return call.kernel(partial(_sequences, zone), [*ends, *steps], t.ArrayType(ends[0].type), fallible=True)


def _parts(steps: Vector) -> list[Array]:
    """Months, days and microseconds."""
    if steps.type == t.CALENDAR_INTERVAL:
        return [exact.integers(part) for part in struct_fields(steps)]
    values = exact.integers(steps)
    none = np.zeros_like(values)
    if isinstance(steps.type, t.YearMonthIntervalType):
        return [values, none, none]
    return [none, exact.quotient(values, DAY), exact.remainder(values, DAY)]


def _sequences(zone: Zone, starts: Vector, stops: Vector, steps: Vector | None = None) -> Vector:
    """Each element is `start + n * step`, so that a short month does not pull the later ones back."""
    type = starts.type
    if steps is None:
        steps = Vector(t.DAY_TIME, np.where(starts.values <= stops.values, DAY, -DAY))
    months, days, micros = _parts(steps)
    first, last = starts.values, stops.values
    if type == t.DATE:
        if np.any((months == 0) & (days == 0)):
            raise InvalidParameterValue(function="sequence", problem="dates need a step of at least a day")
        first, last = (
            WallClock.midnight(ends).timestamps(t.TIMESTAMP, zone).values for ends in (first, last)
        )
    stride = exact.total((months, _SHORTEST_MONTH), (days, DAY), (micros, 1))
    distance = exact.total((last, 1), (first, -1))
    if np.any((distance != 0) & (np.sign(distance) != np.sign(stride))):
        raise InvalidParameterValue(function="sequence", problem="the step does not lead from start to stop")
    # One more than the shortest strides would take, in case the clocks change. The excess is dropped below.
    counts = np.where(distance == 0, 1, distance // np.where(stride == 0, 1, stride) + 2)
    if counts.sum(dtype=np.float64) > _MOST_ELEMENTS:
        raise LimitExceeded(subject="The length of a batch of sequences", limit=f"{_MOST_ELEMENTS} elements")
    offsets = layout.offsets_from_lengths(counts.astype(np.int64))
    rows = parent_rows(offsets)
    n = np.arange(len(rows)) - offsets[rows]
    values = shift(first[rows], zone, n * months[rows], n * days[rows], n * micros[rows])
    kept = np.where(stride[rows] > 0, values <= last[rows], values >= last[rows])
    values = values[kept].astype(np.int64)
    elements = Vector(type, WallClock.at(values, zone).days.astype(np.int32) if type == t.DATE else values)
    lengths = np.bincount(rows[kept], minlength=len(starts))
    return make_lists(t.ArrayType(type), layout.offsets_from_lengths(lengths), elements)
