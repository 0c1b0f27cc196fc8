"""A path on the command line as a table, with no options to go by."""

from __future__ import annotations

import os

from catalyst.expressions.semistructured.options import Options
from catalyst.settings import Settings
from catalyst.sources import compression, storage
from catalyst.sources.errors import CannotInferSchema
from catalyst.sources.files import FileSource, open_listing
from catalyst.sources.formats import FileFormat, file_format
from catalyst.sources.lake import format_at, open_log
from catalyst.sources.lake.scan import LakeSource, latest
from catalyst.sources.listing import Listing

_FORMATS = {
    **dict.fromkeys(["parquet", "parq", "pq"], "parquet"),
    **dict.fromkeys(["csv", "tsv", "tab", "psv", "txt"], "csv"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    "orc": "orc",
    "log": "text",
}
_MAGIC = {b"PAR1": "parquet", b"ORC": "orc"}


def open_served(path: str, settings: Settings) -> FileSource | LakeSource:
    """A Delta or Iceberg table, a file, or a folder of files in one format, which their extension names.

    What was assumed about a file, or left out of it, is logged as a warning.
    """
    if format := format_at(location := storage.locate(path)):
        log = open_log(format, location)
        return LakeSource(log, latest(log).layout, "", lambda paths: None)
    listing = Listing.of([path], Options({}), settings)
    listing.check_exists()
    names = {_format_name(listed.file): listed.file.path for listed in listing.files()}
    if not names:
        raise CannotInferSchema(path=path, problem="it is empty")
    if None in names:
        problem = f"its name ends with none of .{', .'.join(_FORMATS)}"
        raise CannotInferSchema(path=names[None], problem=problem)
    if len(names) > 1:
        problem = f"it mixes formats, as in {' and '.join(names.values())}"
        raise CannotInferSchema(path=path, problem=problem)
    return open_listing(_format(str(*names), settings), listing, settings)


def _format_name(file: storage.DataFile) -> str | None:
    stem, extension = os.path.splitext(file.path.lower())
    if compression.codec_of(file.path):
        extension = os.path.splitext(stem)[1]
    if extension[1:] in _FORMATS:
        return _FORMATS[extension[1:]]
    with storage.reading(file) as stream:  # Hive gives its files no extension
        head = stream.read(4)
    return next((name for magic, name in _MAGIC.items() if head.startswith(magic)), None)


def _format(name: str, settings: Settings) -> FileFormat:
    if name == "csv":
        from catalyst.sources.served.sheets import SheetFormat

        return SheetFormat(settings.zone)
    if name == "json":
        from catalyst.sources.served.documents import DocumentsFormat

        return DocumentsFormat(settings.zone)
    return file_format(name, {"mergeSchema": True}, settings)
