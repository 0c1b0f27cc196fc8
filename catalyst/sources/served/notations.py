"""The ways in which people write numbers and dates, and finding the one that a column uses."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catalyst.expressions.casts import Mode, convert
from catalyst.expressions.semistructured.scalars import is_among, matches, overlaid, replaced
from catalyst.expressions.temporal.parsing import parse_pattern
from columnar import Vector
from columnar import types as t
from columnar.spans import Spans, is_ascii

MISSING = (
    *("", "-", "–", "—", "?", "n/a", "N/A", "n.a.", "NA", "null", "NULL", "None", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
"""What stands for no value in a column of numbers, dates or booleans. Among text it is text."""

_GLANCE = 16
_CURRENCY = "[$€£¥]"
_TELEPHONE = r"^\+[\d ]{7,}$"
_TIMES = ("[ ]['T']H:mm[:ss[.SSSSSSSSS]]", " h:mm[:ss] a")


@dataclass(frozen=True)
class Notation:
    type: t.DataType
    convention: str = ""
    """What a file's columns are taken to agree on: the decimal mark, or whether the `day` or `month` is first."""
    pattern: str = ""

    def read(self, cells: Vector, zone: str) -> Vector:
        """NULL where a cell is not written this way."""
        if isinstance(self.type, t.NumericType):
            return self._numbers(cells)
        if self.pattern:
            return parse_pattern(cells, self.pattern, self.type, zone)
        if self.type == t.BOOLEAN:
            cells = cells.masked(matches(cells, "^(?i:true|false)$"))
        elif self.type == t.TIMESTAMP:
            cells = cells.masked(matches(cells, r"^\d{4}-\d\d?-\d\d?($|[ T]\d\d?:)"))
        return convert(cells, self.type, Mode.TRY, zone)

    def _numbers(self, cells: Vector) -> Vector:
        """Cells that a cast reads as a person would are spared the regular expressions."""
        spans = Spans.of(cells)
        if self not in (NUMBERS[0], NUMBERS[2]) or not len(spans.data):
            return self._dressed_numbers(cells)
        values = convert(cells, self.type, Mode.TRY)
        places = (spans.starts, spans.starts + 1, spans.ends - 1)
        first, second, last = (spans.data.take(place, mode="clip") for place in places)
        may_be_code = (first == ord("0")) & (spans.sizes > 1) & (second != ord("."))
        odd = cells.valid_mask & (~values.valid_mask | may_be_code | (first == ord("+")) | (last > ord("9")))
        return (
            overlaid(values, odd, self._dressed_numbers(cells.take(np.flatnonzero(odd))))
            if odd.any()
            else values
        )

    def _dressed_numbers(self, cells: Vector) -> Vector:
        if not is_ascii(Spans.of(cells).data):  # typographic spaces and signs, full-width digits
            plain = [
                text and unicodedata.normalize("NFKC", text).replace("−", "-") for text in cells.to_list()
            ]
            cells = Vector.from_list(t.STRING, plain)
        cells = replaced(cells, f"^([(-]?){_CURRENCY} ?| ?{_CURRENCY}$", r"\1")
        cells = replaced(cells, r"^(?:\(([\d.,' ]+)\)|([\d.,' ]+)-)$", r"-\1\2")
        if self.convention:
            mark, group = self.convention, "," if self.convention == "." else "."
            whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}([{group}'’ ]\d{{3}})+"
            shape = (
                rf"[+-]?(({whole})([{mark}]\d+)?|[{mark}]\d+)([eE][+-]?\d+)?|NaN|nan|[+-]?(?i:inf|infinity)"
            )
            cells = cells.masked(matches(cells, f"^({shape})$") & ~matches(cells, _TELEPHONE))
            cells = replaced(replaced(cells, f"[{group}'’ ]", ""), ",", ".")
        else:  # a leading zero or plus marks a code or a telephone number
            cells = cells.masked(matches(cells, r"^-?(0|[1-9]\d*)$"))
        return convert(cells, self.type, Mode.TRY)


TEXT = Notation(t.STRING)
_WHOLE_NUMBERS = [Notation(t.BIGINT), Notation(t.DecimalType(t.MAX_PRECISION, 0))]
NUMBERS = [*_WHOLE_NUMBERS, Notation(t.DOUBLE, "."), Notation(t.DOUBLE, ",")]
_DAYS = [("", "yyyy-M-d"), ("", "yyyy/M/d"), ("", "yyyy.M.d"), ("", "d.M.yyyy")]
_DAYS += [("day", "d/M/yyyy"), ("month", "M/d/yyyy"), ("day", "d-M-yyyy"), ("month", "M-d-yyyy")]
_DAYS += [("", f"d{gap}{month}{gap}yyyy") for gap in " -" for month in ("MMM", "MMMM")]
_DAYS += [("", f"{month} d[,] yyyy") for month in ("MMM", "MMMM")]
DATES = [
    *(Notation(t.DATE, first, day) for first, day in _DAYS),
    Notation(t.TIMESTAMP),
    *(Notation(t.TIMESTAMP, first, f"{day}[{time}]") for first, day in _DAYS for time in _TIMES),
]
ALL = [*NUMBERS, Notation(t.BOOLEAN), *DATES]


def without_missing(cells: Vector) -> Vector:
    missing = is_among(cells, *MISSING)
    return cells.masked(~missing) if missing.any() else cells


class Column:
    """The notations that read every cell seen so far, best first."""

    def __init__(self, name: str, notations: Sequence[Notation]) -> None:
        self.name = name
        self.fitting = list(notations)
        self.example: str | None = None
        self.misfit: str | None = None
        """A cell that made text of a column which began otherwise."""
        self.whole_with = {".", ","}
        """The decimal marks under which all its numbers are whole."""

    def observe(self, cells: Vector) -> None:
        if not self.fitting:
            return
        cells = without_missing(cells)
        if cells.valid is not None:
            cells = cells.take(np.flatnonzero(cells.valid))
        if not len(cells):
            return
        if self.example is None:
            self._keep(cells.slice(0, 1))
            self.example = cells.slice(0, 1).to_list()[0]
        if self.fitting:
            best = self.fitting[0]
            self._keep(cells.slice(0, _GLANCE))
            self._keep(cells)
            if self.fitting and self.fitting[0] in NUMBERS[1:]:
                self.whole_with -= {m for m in self.whole_with if matches(cells, f"[{m}eEnN]|.{{19}}").any()}
            if not self.fitting:
                self.misfit = cells.take(np.flatnonzero(~best.read(cells, "UTC").valid_mask)[:1]).to_list()[0]
            elif self.fitting[0] != best:
                self.example = cells.take(np.flatnonzero(~best.read(cells, "UTC").valid_mask)[:1]).to_list()[
                    0
                ]

    def _keep(self, cells: Vector) -> None:
        kept: list[Notation] = []
        for notation in self.fitting:
            may_fit = not kept or notation.convention  # no other can read what a kept one does
            is_implied = any(_implies(known, notation) for known in kept)
            if is_implied or (may_fit and not notation.read(cells, "UTC").null_count):
                kept.append(notation)
        self.fitting = kept

    @property
    def rivals(self) -> list[Notation]:
        """The best notation, and any that reads the same cells as other values."""
        if self.example is None or not self.fitting:
            return [TEXT]
        best = self.fitting[0]
        others = [
            n for n in self.fitting if n.type == best.type and n.convention not in ("", best.convention)
        ]
        return [best, *others[:1]] if best.convention else [best]


def _implies(known: Notation, other: Notation) -> bool:
    """Whether `other` reads all that `known` does."""
    if known in _WHOLE_NUMBERS:
        return other in NUMBERS
    if known.type != t.DATE or other.type != t.TIMESTAMP:
        return False
    return other.pattern.startswith(known.pattern + "[") or (not other.pattern and known == DATES[0])


def choose(columns: Sequence[Column], separator: str, notes: list[str]) -> list[Notation]:
    """Each column's notation. Where its own cells cannot tell, the file's other columns do, or else we stop."""
    attested = {rivals[0].convention for column in columns if len(rivals := column.rivals) == 1}
    chosen = []
    for column in columns:
        rivals = column.rivals
        if len(agreeing := [notation for notation in rivals if notation.convention in attested]) == 1:
            rivals = agreeing
        notation = rivals[0] if len(rivals) == 1 else _by_separator(column, separator, notes)
        is_whole = notation.type == t.DOUBLE and notation.convention in column.whole_with
        chosen.append(Notation(t.BIGINT, notation.convention) if is_whole else notation)
        if column.misfit is not None:
            notes.append(f"the column `{column.name}` is read as text, because it holds '{column.misfit}'")
    return chosen


def _by_separator(column: Column, separator: str, notes: list[str]) -> Notation:
    first, second = column.rivals
    example = column.example or ""
    subject = f"'{example}' in the column `{column.name}`"
    if first.type != t.DOUBLE:
        raise ValueError(
            f"the date {subject} may have its day or its month first, and no other date tells. Write dates as "
            f"2024-01-31, or read the file with the option {'date' if first.type == t.DATE else 'timestamp'}Format "
            f"'{first.pattern}' or '{second.pattern}'"
        )
    if "," not in example and (separator != ";" or "." not in example):
        return first
    if "," in example and separator in ",;":
        role = "separates thousands" if separator == "," else "is the decimal mark"
        notes.append(f"the comma of {subject} {role}, as is usual between '{separator}' separators")
        return first if separator == "," else second
    raise ValueError(
        f"the mark in {subject} may separate decimals or thousands, and no other number tells. Save numbers "
        "without thousands marks, or declare the column DECIMAL and give the option locale 'en-US' or 'de-DE'"
    )
