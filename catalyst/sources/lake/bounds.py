"""Strings as bounds. Logs cut long ones short."""

from __future__ import annotations

import sys

_SURROGATES = range(0xD800, 0xE000)


def above_prefix(prefix: str) -> str | None:
    """A string above all that start with `prefix`, if there is one."""
    stem = prefix.rstrip(chr(sys.maxunicode))
    if not stem:
        return None
    following = ord(stem[-1]) + 1
    return stem[:-1] + chr(_SURROGATES.stop if following in _SURROGATES else following)


def shortened(lower: str | None, upper: str | None, length: int) -> tuple[str | None, str | None]:
    """Bounds of at most `length` characters."""
    return lower and lower[:length], above_prefix(upper[:length]) if upper and len(upper) > length else upper
