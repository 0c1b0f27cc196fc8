"""CSV as spreadsheets and people save it. One pass over each version of a file settles how to read it."""

from __future__ import annotations

import codecs
import logging
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from catalyst.expressions.semistructured.csv_records import BLANKS, Records
from catalyst.expressions.semistructured.recovery import MalformedRecord
from catalyst.expressions.semistructured.scalars import is_among
from catalyst.sources import compression, storage
from catalyst.sources.csv import column_names, spanning_records
from catalyst.sources.formats import FileFormat, Piece
from catalyst.sources.lines import TextFiles, TextPiece, as_array
from catalyst.sources.served import notations
from catalyst.sources.served.layout import Layout, find_layout
from catalyst.sources.served.notations import Column, Notation
from catalyst.sources.served.reading import common_schema, read_as
from catalyst.sources.storage import DataFile
from columnar import Batch, Constant, Vector, layout
from columnar import types as t
from columnar.kernels.delimited import MISQUOTED

_log = logging.getLogger(__name__)

_TEXT = TextFiles(errors="strict")
_MOST_FOOTNOTES = 10
_HEAD_BYTES = 1 << 18
_TOTAL = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|totaal|totale|somme|合计|合計|итого):?", re.IGNORECASE
)


class _Block(NamedTuple):
    start: int
    stop: int
    """Bytes of the text."""
    first: int
    last: int | None
    """Its records that are data."""


@dataclass(frozen=True)
class _Sheet:
    layout: Layout
    columns: dict[str, tuple[int, t.StructField, Notation]]
    """By name in lower case, with the position in a record."""
    blocks: tuple[_Block, ...]


@dataclass(frozen=True)
class SheetFormat(FileFormat):
    zone: str

    name = "csv"

    def infer_schema(self, files: Sequence[DataFile]) -> t.StructType | None:
        return common_schema([[field for _, field, _ in _survey(file).columns.values()] for file in files])

    def pieces(self, file: DataFile, schema: t.StructType) -> Sequence[Piece]:
        blocks = _survey(file).blocks
        if compression.codec_of(file.path):
            return [TextPiece(file, None, partial(self._read, file, schema, blocks))]
        return [TextPiece(file, block[:2], partial(self._read, file, schema, [block])) for block in blocks]

    def _read(
        self,
        file: DataFile,
        schema: t.StructType,
        blocks: Sequence[_Block],
        _: object,
        columns: Sequence[int],
    ) -> Iterator[Batch]:
        sheet = _survey(file)
        with storage.reading(file) as stream:
            stream = _at(stream, file, blocks[0].start)
            for block in blocks:
                found = sheet.layout.dialect.find(as_array(stream.read(block.stop - block.start)))
                records = _data(found.slice(block.first, block.last), sheet.layout)
                if len(records):
                    vectors = {c: self._column(sheet, records, schema.fields[c]) for c in columns}
                    yield Batch(vectors, len(records))

    def _column(self, sheet: _Sheet, records: Records, field: t.StructField) -> Vector:
        if field.name.lower() not in sheet.columns:
            return Constant.null(field.type, len(records))
        position, _, notation = sheet.columns[field.name.lower()]
        return read_as(_cells(records, position), notation, field, self.zone)


def _at(stream: pa.NativeFile, file: DataFile, position: int) -> pa.NativeFile:
    if compression.codec_of(file.path):
        stream = compression.decompressed(stream, file.path)
        stream.read(position)
    else:
        stream.seek(position)
    return stream


def _cells(records: Records, position: int) -> Vector:
    spans = records.column(position)[0].stripped(BLANKS, True, True)
    filled = spans.sizes > 0
    return spans.to_vector(t.STRING, None if filled.all() else filled)


def _widths(records: Records) -> layout.Array:
    """Each record's number of fields, up to the last that holds anything."""
    sizes = records.fields.stripped(BLANKS, True, False).sizes
    last_filled = np.maximum.accumulate(np.where(sizes > 0, np.arange(len(sizes)), -1))
    return np.maximum(last_filled[records.firsts + records.counts - 1] - records.firsts + 1, 0)


def _data(records: Records, sheet: Layout) -> Records:
    """Without empty rows, and without the header where it repeats, as it does in files joined end to end."""
    if not len(records):
        return records
    is_data = _widths(records) > 0
    named = [(position, name) for position, name in enumerate(sheet.header) if name]
    repeats = np.arange(len(records) if len(named) > 1 else 0)
    for position, name in named:
        if len(repeats):
            repeats = repeats[is_among(_cells(records.take(repeats), position), name)]
    is_data[repeats] = False
    return records if is_data.all() else records.take(np.flatnonzero(is_data))


@lru_cache(maxsize=4096)
def _survey(file: DataFile) -> _Sheet:
    with storage.reading(file) as stream:
        head = _at(stream, file, 0).read(_HEAD_BYTES)
        start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        codecs.utf_8_decode(head)
        likely = "\t" if re.search(r"\.(tsv|tab)(\.\w+)?$", file.path, re.IGNORECASE) else ","
        survey = _Survey(find_layout(head[start:], len(head) < _HEAD_BYTES, likely), start)
        blocks = spanning_records(_TEXT.chunks(file), survey.layout.dialect)
        records = next(blocks)
        for following in blocks:
            survey.add(records, is_last=False)
            records = following
        survey.add(records, is_last=True)
        sheet = survey.finish()
    for note in survey.notes:
        _log.warning("In %s, %s.", file.path, note)
    return sheet


class _Survey:
    def __init__(self, layout: Layout, start: int) -> None:
        self.layout = layout
        self.notes = list(layout.notes)
        self._columns = [Column(name, notations.ALL) for name in column_names(layout.header, False)]
        self._is_used = [bool(name) for name in layout.header]
        self._blocks: list[_Block] = []
        self._position, self._to_skip = start, layout.skipped

    def add(self, records: Records, is_last: bool) -> None:
        size = len(records.source.data)
        first = min(self._to_skip, len(records))
        self._to_skip -= first
        last = self._end_of_data(records, first) if is_last else None
        self._blocks.append(_Block(self._position, self._position + size, first, last))
        self._position += size
        records = _data(records.slice(first, last), self.layout)
        if len(records):
            self._check_shape(records)
            for position, column in enumerate(self._columns):
                if column.fitting or not self._is_used[position]:
                    cells = _cells(records, position)
                    column.observe(cells)
                    self._is_used[position] |= cells.null_count < len(cells)

    def _check_shape(self, records: Records) -> None:
        """A row with fields too many or too few has its values in the wrong columns, for all we know."""
        named = max((i + 1 for i, name in enumerate(self.layout.header) if name), default=1)
        widths = _widths(records)
        unclosed = records.quoting[records.firsts + records.counts - 1] == MISQUOTED
        unclosed &= records.source.ends == len(records.source.data)
        for bad, problem in (
            (
                widths > len(self._columns),
                "has more fields than the header. Put quotes around a cell that holds",
            ),
            (records.counts < named, "has fewer fields than the header. Give it every"),
            (
                unclosed & (records.source.data[-1] in b"\r\n"),
                "opens a quote that is never closed, before any",
            ),
        ):
            if bad.any():
                row = MalformedRecord.first_of(records.source, bad).facts["record"]
                separator = self.layout.dialect.separator
                raise ValueError(
                    f"the row {row!r} {problem} {separator!r}, or read the file with the option mode"
                )

    def _end_of_data(self, records: Records, first: int) -> int:
        """Before the end of a code fence, footnotes and a row of totals."""
        filled = (
            [row for row in np.flatnonzero(_widths(records)).tolist() if row >= first] if len(records) else []
        )
        end = len(records)
        if filled and records.texts(filled[-1]) == ["```"]:
            end = filled.pop()
        if count := self._count_footnotes(records, filled):
            end, filled = filled[-count], filled[:-count]
            self.notes.append(
                f"the {count} row(s) below the table are left out, from '{records.texts(end)[0]}' on"
            )
        if len(filled) > 1 and self._is_total(records.texts(filled[-1]), records.take(np.array(filled[:-1]))):
            end = filled.pop()
            self.notes.append("the last row is left out, because it holds totals")
        return end

    def _count_footnotes(self, records: Records, filled: list[int]) -> int:
        """They follow an empty row, and have only a first cell, which could not be one of its column."""
        widths = _widths(records)
        last = list(takewhile(lambda row: widths[row] == 1, reversed(filled[-_MOST_FOOTNOTES:])))
        if not 0 < len(last) < len(filled) or len(self._columns) < 2:
            return 0
        table, source = filled[: -len(last)], records.source
        gap = source.data[source.ends[table[-1]] : source.starts[last[-1]]].tobytes()
        if len(gap.splitlines()) < 2:
            return 0
        if (records.counts[last] == 1).all():
            return len(last)
        above, below = Column("", notations.ALL), Column("", notations.ALL)
        above.observe(_cells(records.take(np.array(table[:-1] or table)), 0))  # the last may hold totals
        below.observe(_cells(records.take(np.array(last[-1:])), 0))
        return len(last) if above.rivals != [notations.TEXT] == below.rivals else 0

    def _is_total(self, cells: list[str], above: Records) -> bool:
        """A company may be called Total, so its row must also add up, or have that word where none belongs."""
        place, label = next((i, cell.strip()) for i, cell in enumerate(cells) if cell.strip())
        if not _TOTAL.fullmatch(label):
            return False
        labelled = Column("", notations.ALL)
        labelled.observe(_cells(above, place))
        if labelled.rivals != [notations.TEXT] or self._blocks:  # a long file's sums are not at hand
            return True
        for position, cell in enumerate(cells):
            for notation in notations.NUMBERS[-2:]:
                total = notation.read(Vector.from_list(t.STRING, [cell.strip()]), "UTC").to_list()[0]
                terms = notation.read(_cells(above, position), "UTC")
                if total and math.isclose(total, terms.values[terms.valid_mask].sum(), rel_tol=1e-3):
                    return True
        return False

    def finish(self) -> _Sheet:
        chosen = notations.choose(self._columns, self.layout.dialect.separator, self.notes)
        columns = {}
        for position, (column, notation) in enumerate(zip(self._columns, chosen)):
            if self._is_used[position]:
                type = t.VOID if column.example is None else notation.type
                columns[column.name.lower()] = position, t.StructField(column.name, type), notation
        return _Sheet(self.layout, columns, tuple(self._blocks))
