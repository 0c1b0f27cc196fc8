"""JSON as people save it: lines or one array, perhaps with comments and trailing commas. Nothing may be malformed."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from catalyst.expressions.semistructured.json_documents import Documents
from catalyst.expressions.semistructured.json_inference import JsonInference, common_type
from catalyst.expressions.semistructured.json_reader import JsonReader
from catalyst.expressions.semistructured.recovery import FAILFAST, MalformedRecord, Recovery
from catalyst.expressions.semistructured.scalars import Spelling
from catalyst.sources import compression, storage
from catalyst.sources.formats import FileFormat, Piece
from catalyst.sources.json import JsonRows, rows_of
from catalyst.sources.lines import BLOCK_BYTES, Range, TextFiles
from catalyst.sources.served import notations
from catalyst.sources.served.notations import Column, Notation
from catalyst.sources.served.reading import common_schema, read_as
from catalyst.sources.storage import DataFile
from columnar import Batch
from columnar import types as t
from columnar.kernels import json_tape as tape

_log = logging.getLogger(__name__)

_TEXT = TextFiles(errors="strict")
_FEATURES = tape.SINGLE_QUOTES | tape.NON_NUMBERS | tape.COMMENTS | tape.CONTROLS | tape.TRAILING_COMMAS
_READER = JsonReader(_FEATURES, Spelling("UTC"), Recovery(FAILFAST, corrupt_column="\0"), exact_text=True)
_INFERENCE = JsonInference(_READER.spelling)


@dataclass(frozen=True)
class _Contents:
    by_line: bool
    schema: t.StructType
    dates: dict[str, Notation]
    """For the keys whose strings are all dates or timestamps."""


@dataclass(frozen=True)
class DocumentsFormat(FileFormat):
    zone: str

    name = "json"

    def infer_schema(self, files: Sequence[DataFile]) -> t.StructType | None:
        schema = common_schema([_survey(file).schema.fields for file in files])
        finished = schema and _INFERENCE.finished(schema)
        return finished if isinstance(finished, t.StructType) else None

    def pieces(self, file: DataFile, schema: t.StructType) -> Sequence[Piece]:
        return _TEXT.pieces(file, partial(self._read, file, schema), whole=not _survey(file).by_line)

    def _read(
        self, file: DataFile, schema: t.StructType, within: Range, columns: Sequence[int]
    ) -> Iterator[Batch]:
        contents = _survey(file)
        keys = {name.lower(): name for name in contents.schema.names}
        dated = [column for column in columns if isinstance(schema.fields[column].type, t.DatetimeType)]
        stored = t.StructType(
            tuple(
                t.StructField(
                    keys.get(field.name.lower(), field.name), t.STRING if i in dated else field.type
                )
                for i, field in enumerate(schema.fields)
            )
        )
        for rows in _rows(file, contents.by_line, within):
            batch = _READER.rows(*rows, stored, columns)
            for column in dated:
                notation = contents.dates.get(stored.names[column], notations.TEXT)
                dates = read_as(batch[column], notation, schema.fields[column], self.zone)
                batch = batch.with_columns({column: dates})
            yield batch


@lru_cache(maxsize=4096)
def _survey(file: DataFile) -> _Contents:
    found: t.DataType = t.StructType()
    columns: dict[str, Column] = {}
    notes: list[str] = []
    with storage.blaming(file):
        by_line = _is_by_line(file)
        for documents, values, _ in _rows(file, by_line, None):
            type = _INFERENCE.type_of(documents, values)
            found = common_type(found, type)
            assert isinstance(type, t.StructType)
            for field in type.fields:
                column = columns.setdefault(field.name, Column(field.name, notations.DATES))
                if field.type == t.STRING and column.fitting:
                    column.observe(
                        _READER.convert(documents, documents.member(values, field.name), t.STRING).values
                    )
                elif field.type != t.VOID:
                    column.fitting = []
        chosen = notations.choose(list(columns.values()), "", notes)
        if len({name.lower() for name in columns}) < len(columns):
            raise ValueError("some of its keys differ only in letter case, which column names ignore")
    for note in notes:
        _log.warning("In %s, %s.", file.path, note)
    dates = {name: notation for name, notation in zip(columns, chosen) if notation != notations.TEXT}
    assert isinstance(found, t.StructType)
    fields = [t.StructField(f.name, dates[f.name].type) if f.name in dates else f for f in found.fields]
    return _Contents(by_line, t.StructType(tuple(fields)), dates)


def _is_by_line(file: DataFile) -> bool:
    """Whether it is worth reading in blocks, and its first lines are each a whole document."""
    if file.size <= BLOCK_BYTES and not compression.codec_of(file.path):
        return False
    lines = next(_TEXT.lines(file))
    return len(lines.starts) > 1 and not _is_broken(Documents(lines, _FEATURES)).any()


def _is_broken(documents: Documents) -> np.ndarray:
    return (documents.roots == tape.BROKEN) | (documents.stops < documents.source.ends)


def _rows(file: DataFile, by_line: bool, within: Range) -> Iterator[JsonRows]:
    if by_line:
        blocks = (Documents(lines, _FEATURES) for lines in _TEXT.lines(file, within))
    else:
        whole = _TEXT.whole(file)
        if fence := re.match(rb"\s*```\w*(.*)```\s*$", whole.data.data, re.DOTALL):
            whole = whole.between(np.array([fence.start(1)]), np.array([fence.end(1)]))
        blocks = (Documents(text, _FEATURES | tape.SEQUENCE) for text in [whole])
    for documents in blocks:
        if (broken := _is_broken(documents)).any():
            text, stop = documents.source.data, documents.stops[broken.argmax()]
            line = "" if by_line else f" on line {np.count_nonzero(text[:stop] == 10) + 1}"
            near = text[max(stop - 30, 0) : stop + 30].tobytes().decode(errors="replace")
            raise ValueError(
                f"it is not valid JSON{line}, near {near!r}. The option mode can skip bad records"
            )
        for rows in rows_of(documents):
            if (odd := rows.values == tape.BROKEN).any():
                record = MalformedRecord.first_of(rows.source, odd).facts["record"]
                raise ValueError(f"{record!r} is neither an object nor an array of objects")
            yield rows
