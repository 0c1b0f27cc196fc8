"""What the commands that answer with rows have in common."""

from __future__ import annotations

import fnmatch
import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from catalyst.expressions.base import Attribute
from catalyst.logical.operators import LocalRelation
from catalyst.settings import REDACTED, is_secret
from columnar.types import BOOLEAN, STRING


def result(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> LocalRelation:
    """Columns of text, but for `isTemporary`."""
    output = [Attribute.fresh(name, BOOLEAN if name == "isTemporary" else STRING) for name in names]
    return LocalRelation.of_rows(output, list(rows))


def json_result(document: Any) -> LocalRelation:
    return result(("json_metadata",), [(json.dumps(document, separators=(",", ":"), ensure_ascii=False),)])


def matcher(pattern: str | None) -> Callable[[str], bool]:
    """For `LIKE 'sales_*|orders'`: `*` is any text, `.` any character, `[a-c]` a set, and `|` separates choices."""
    if pattern is None:
        return lambda name: True
    # As globs, which unlike regular expressions cannot be made to backtrack for ever.
    globs = [choice.replace(".", "?").replace("[^", "[!") for choice in pattern.strip().lower().split("|")]
    return lambda name: any(fnmatch.fnmatchcase(name.lower(), glob) for glob in globs)


def redacted(values: Mapping[str, str]) -> list[tuple[str, str]]:
    """In order of key."""
    return [(key, REDACTED if is_secret(key, value) else value) for key, value in sorted(values.items())]


def time_text(seconds: int) -> str:
    return time.strftime("%a %b %d %H:%M:%S UTC %Y", time.gmtime(seconds))
