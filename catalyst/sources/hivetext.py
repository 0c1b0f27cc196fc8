"""Hive's delimited text (`ROW FORMAT DELIMITED`): no quotes, and one separator for each level of nesting."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow.compute as pc

from catalyst.errors import Unsupported
from catalyst.expressions.casts import Mode, convert
from catalyst.expressions.semistructured.options import Options
from catalyst.expressions.semistructured.scalars import is_among, matches, replaced, unpadded
from catalyst.expressions.semistructured.texts import glued, listed, or_else
from catalyst.settings import TIME_ZONE, Settings
from catalyst.sources.formats import FileFormat, FileWriter, Piece
from catalyst.sources.lines import LineWriter, Range, TextFiles
from catalyst.sources.storage import DataFile
from columnar import Batch, Constant, Vector, layout, nested
from columnar import types as t
from columnar.layout import Array, Mask
from columnar.spans import Spans

_DEEPER_SEPARATORS = (
    "\x04\x05\x06\x07\x08\x0b\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1c\x1d\x1e\x1f"
)


def _byte(text: str) -> str:
    """A character, or its number."""
    character = chr(int(text) % 256) if re.fullmatch(r"-?[0-9]{1,3}", text) else text[:1]
    if not character or not character.isascii():
        raise ValueError("expected an ASCII character")
    return character


def _header_lines(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", text):
        raise ValueError("expected a number from 0 to 9999")
    return int(text)


@dataclass(frozen=True)
class HiveTextFormat(FileFormat):
    text: TextFiles
    separators: str
    escape: str
    null: str
    zone: str
    """As in Spark, timestamps are clock readings in the machine's zone, whatever the session's."""
    header_lines: int

    name = "hivetext"

    @classmethod
    def configured(cls, options: Options, settings: Settings) -> FileFormat:
        options.refuse(**{"line.delim": "\n", "serialization.last.column.takes.rest": "false"})
        options.refuse(**{"serialization.escape.crlf": "false", "timestamp.formats": None})
        options.refuse(**{"skip.footer.line.count": "0"})
        stored = {
            "encoding": options.text("serialization.encoding"),
            "compression": options.text("compression"),
        }
        separators = (
            options.get("field.delim", "\x01", _byte, alias="serialization.format")
            + options.get("collection.delim", "\x02", _byte, alias="colelction.delim")  # Hive 2's spelling
            + options.get("mapkey.delim", "\x03", _byte)
        )
        return cls(
            TextFiles.of(Options(stored), errors="surrogateescape"),
            separators + _DEEPER_SEPARATORS,
            options.get("escape.delim", "", _byte),
            options.get("serialization.null.format", "\\N"),
            TIME_ZONE.default,
            options.get("skip.header.line.count", 0, _header_lines),
        )

    def infer_schema(self, files: Sequence[DataFile]) -> t.StructType | None:
        return None

    def pieces(self, file: DataFile, schema: t.StructType) -> Sequence[Piece]:
        return self.text.pieces(file, partial(self._read, file, schema), whole=self.header_lines > 1)

    def _read(
        self, file: DataFile, schema: t.StructType, within: Range, columns: Sequence[int]
    ) -> Iterator[Batch]:
        unskipped = 0 if within and within[0] else self.header_lines
        for lines in self.text.lines(file, within):
            if skipped := min(unskipped, len(lines.starts)):
                lines, unskipped = lines.take(np.arange(skipped, len(lines.starts))), unskipped - skipped
            parts = self._split(lines, 0)
            vectors = {c: self._parse(*_part(*parts, c), schema.fields[c].type, 1) for c in columns}
            yield Batch(vectors, len(lines.starts))

    def _split(self, spans: Spans, level: int) -> tuple[Array, Spans]:
        visible = spans
        if self.escape:
            data = spans.data.copy()
            data[np.minimum(_active(data, ord(self.escape)) + 1, len(data) - 1)] = 0xFF
            visible = Spans(data, spans.starts, spans.ends)
        needles = Spans.of(Constant.of(t.STRING, self._separator(level), len(spans.starts)))
        counts, cuts = visible.find_all(needles)
        return spans.split(counts, cuts, cuts + 1)

    def _parse(self, spans: Spans, present: Mask, type: t.DataType, level: int) -> Vector:
        if not len(present):
            return Vector.from_list(type, [])
        strings = spans.to_vector(t.STRING)
        valid = present & ~is_among(strings, self.null)
        if isinstance(type, t.StructType):
            parts = self._split(spans, level)
            fields = [self._parse(*_part(*parts, i), inner, level + 1) for i, inner in enumerate(type.types)]
            return nested.make_structs(type, fields, len(valid), valid)
        if not isinstance(type, t.ArrayType | t.MapType):
            return self._scalars(strings if valid.all() else strings.masked(valid), type)
        filled = valid & (spans.sizes > 0)
        offsets, items = self._split(spans.take(np.flatnonzero(filled)), level)
        offsets = offsets[layout.offsets_from_lengths(filled)]
        if isinstance(type, t.ArrayType):
            elements = self._parse(items, np.ones(offsets[-1], np.bool_), type.element, level + 1)
            return nested.make_lists(type, offsets, elements, valid)
        pairs = self._split(items, level + 1)
        keys, values = (
            self._parse(*_part(*pairs, i), side, level + 2) for i, side in enumerate(type.element.types)
        )
        entries = nested.make_structs(type.element, [keys, values], len(keys))
        offsets = layout.offsets_from_lengths(keys.valid_mask)[offsets]
        return nested.make_lists(type, offsets, entries.take(np.flatnonzero(keys.valid_mask)), valid)

    def _scalars(self, strings: Vector, type: t.DataType) -> Vector:
        match type:
            case t.StringType() if self.escape:
                return replaced(strings, f"(?s)\\x{{{ord(self.escape):x}}}(.)", r"\1").retyped(type)
            case t.BinaryType():
                return Vector.from_list(type, list(map(_decoded, strings.retyped(type).to_list())))
            case t.BooleanType():
                strings = strings.masked(matches(strings, "^(?i:true|false)$"))
            case t.IntegralType():  # a fraction is cut off
                return convert(unpadded(strings), type, Mode.LEGACY)
        return convert(strings, type, Mode.TRY, self.zone)

    def _separator(self, level: int) -> str:
        if level >= len(self.separators):
            raise Unsupported(feature=f"Nesting deeper than {len(self.separators)} levels in delimited text")
        return self.separators[level]

    @property
    def extension(self) -> str:
        return self.text.extension

    def holds(self, type: t.DataType) -> bool:
        return super().holds(type) and not isinstance(type, t.AnsiIntervalType) and type != t.StructType()

    def writer(self, path: str, schema: t.StructType) -> FileWriter:
        writer = LineWriter(path, self.text, lambda columns: self._joined(columns, 0))
        if self.header_lines:  # or readers would skip the first rows
            writer.write([Vector.from_list(t.STRING, [name] * self.header_lines) for name in schema.names])
        return writer

    def _joined(self, columns: Sequence[Vector], level: int) -> Vector:
        return glued(*(self._spell(column, level + 1) for column in columns), between=self._separator(level))

    def _spell(self, values: Vector, level: int) -> Vector:
        match values.type:
            case t.StructType():
                text = self._joined(nested.struct_fields(values), level).masked(values.valid)
            case t.ArrayType() | t.MapType():  # a map's entries are structs
                offsets, elements = nested.list_parts(values)
                text = listed(offsets, self._spell(elements, level + 1), self._separator(level), values.valid)
            case t.BinaryType():
                encoded = [
                    None if data is None else base64.b64encode(data).decode() for data in values.to_list()
                ]
                text = Vector.from_list(t.STRING, encoded)
            case t.StringType() if self.escape:
                array = values.arrow
                for special in dict.fromkeys(self.escape + self.separators[:8]):
                    array = pc.replace_substring(array, special, self.escape + special)
                text = Vector(t.STRING, array)
            case _:
                text = convert(values, t.STRING, Mode.ANSI, self.zone)
        return or_else(text, self.null)


def _part(offsets: Array, pieces: Spans, position: int) -> tuple[Spans, Mask]:
    present = np.diff(offsets) > position
    return pieces.take(offsets[:-1] + position * present).emptied(present), present


def _active(data: Array, escape: int) -> Array:
    """The positions of the escape characters that are not themselves escaped."""
    found = np.flatnonzero(data == escape)
    run_starts = np.maximum.accumulate(np.where(np.diff(found, prepend=-2) > 1, found, 0))
    return found[(found - run_starts) % 2 == 0]


def _decoded(data: bytes | None) -> bytes | None:
    """Hive writes Base64, and reads anything else as it is."""
    try:
        return data and base64.b64decode(data + b"=" * (-len(data) % 4), validate=True)
    except binascii.Error:
        return data
