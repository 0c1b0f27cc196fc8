"""Dates as Spark 2 and Hive wrote them: Julian before 15 October 1582, and with no local mean time.

Such a value is rebased to the one that reads the same in today's calendar.
"""

from __future__ import annotations

import zoneinfo
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from catalyst.expressions.casts import Mode, convert
from catalyst.sources.schemas import map_leaves
from columnar import Vector
from columnar import types as t
from columnar.layout import Array

FIRST_GREGORIAN_DAY = -141_427
_MICROS_PER_DAY = 86_400_000_000
_YEAR_1900 = -25_567 * _MICROS_PER_DAY
"""Java's old time zones know no rule before this instant, and use the zone's present standard offset."""
_JULIAN_MARCH_OF_YEAR_0 = -719_470


@dataclass(frozen=True)
class Rebase:
    dates: bool
    timestamps: bool
    zone: str
    """The writer's."""

    def may_move(self, type: t.DataType, least: int | None) -> bool:
        if type == t.DATE:
            return self.dates and (least is None or least < FIRST_GREGORIAN_DAY)
        return type == t.TIMESTAMP and self.timestamps and (least is None or least < _YEAR_1900)

    def apply(self, vector: Vector) -> Vector:
        type = vector.type
        return map_leaves(vector, type, self._rebase) if {t.DATE, t.TIMESTAMP} & set(type.walk()) else vector

    def _rebase(self, vector: Vector, type: t.DataType) -> Vector:
        if not isinstance(type, t.DatetimeType) or not self.may_move(type, vector.bounds[0]):
            return vector
        if type == t.DATE:
            return Vector(type, _rebase_days(vector.values).astype(np.int32), vector.valid)
        return Vector(type, self._rebase_micros(vector.values), vector.valid)

    def _rebase_micros(self, micros: Array) -> Array:
        def instants(local: Array) -> Array:
            return convert(Vector(t.TIMESTAMP_NTZ, local), t.TIMESTAMP, Mode.LEGACY, self.zone).values

        try:
            now = datetime.now(zoneinfo.ZoneInfo(self.zone))
            offset = int((now.utcoffset() - now.dst()).total_seconds()) * 1_000_000  # type: ignore[operator]
        except (KeyError, ValueError):  # a fixed offset
            offset = -int(instants(np.zeros(1, np.int64))[0])
        days, time = np.divmod(micros + offset, _MICROS_PER_DAY)
        return np.where(micros < _YEAR_1900, instants(_rebase_days(days) * _MICROS_PER_DAY + time), micros)


def _rebase_days(days: Array) -> Array:
    # The calendars drift apart by a day at each century's leap day that the Gregorian one omits.
    year = (4 * (days.astype(np.int64) - _JULIAN_MARCH_OF_YEAR_0) + 3) // 1461
    return np.where(days < FIRST_GREGORIAN_DAY, days + 2 - year // 100 + year // 400, days)
