"""Paths into a variant: `$`, and then any of `.key`, `['key']`, `["key"]` and `[0]`."""

from __future__ import annotations

import re
from functools import lru_cache

from catalyst.errors import ExecutionError

Path = tuple[str | int, ...]

_STEP = re.compile(r"""\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[([0-9]{1,10})\]""")


class InvalidPath(ExecutionError):
    condition, sqlstate = "INVALID_VARIANT_PATH", "22023"
    template = "`{function}` cannot take the path `{path}`. A path is like `$.name[0]['other name']`."


class InvalidGetPath(InvalidPath):
    condition = "INVALID_VARIANT_GET_PATH"


@lru_cache(maxsize=256)
def parse_path(text: str) -> Path | None:
    steps: list[str | int] = []
    at = 1
    while (match := _STEP.match(text, at)) and int(match[4] or 0) < 2**31:
        steps.append(int(match[4]) if match[4] else match[1] or match[2] or match[3] or "")
        at = match.end()
    return tuple(steps) if text.startswith("$") and at == len(text) else None
