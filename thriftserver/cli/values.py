"""Turns the text of options into values, or raises StartupError."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any

from thriftserver.options import MB, Limits, StartupError


def pairs_of(option: str, texts: Iterable[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    if not all(key.strip() and equals for key, equals, _ in pairs):
        raise StartupError(f"{option} takes KEY=VALUE.")
    return {key.strip(): value for key, _, value in pairs}


def memory_limit_of(text: str | None) -> int | None:
    size = None if text is None else _size("--memory-limit", text)
    if size is not None and size < 16 * MB:
        raise StartupError("--memory-limit must be at least 16MB; write it with a unit, as in 1GB.")
    return size


def limits_of(texts: Mapping[str, str]) -> Limits:
    names = [field.name for field in dataclasses.fields(Limits)]
    values: dict[str, Any] = {}
    for name, text in texts.items():
        if name not in names:
            raise StartupError(f"There is no limit named {name}. The limits are {', '.join(names)}.")
        try:
            convert = float if name.endswith("_seconds") else int
            values[name] = _size(name, text) if name.endswith("_bytes") else convert(text)
        except ValueError:
            values[name] = math.nan
        if not values[name] > 0:
            raise StartupError(f"The limit {name} must be a number above zero, not {text!r}.")
    return Limits(**values)


def _size(name: str, text: str) -> int:
    from catalyst.settings import byte_size

    try:
        return byte_size(text)
    except ValueError as problem:
        raise StartupError(f"{name} is {text!r}: {problem}.") from None
