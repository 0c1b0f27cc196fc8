"""A path on the command line as a table, with no options to go by."""

from __future__ import annotations

from catalyst.settings import Settings
from catalyst.sources.files import FileSource, open_files


def open_served(path: str, settings: Settings) -> FileSource:
    return open_files("parquet", [path], {}, settings)
