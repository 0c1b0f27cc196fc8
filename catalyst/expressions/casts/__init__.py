"""Casts: which are allowed (`rules`), the expression (`node`), and the conversions of vectors behind it."""

from catalyst.expressions.casts.converters import convert
from catalyst.expressions.casts.modes import Mode
from catalyst.expressions.casts.node import Cast, cast
from catalyst.expressions.casts.storing import store_cast
from catalyst.expressions.casts.text import to_text

__all__ = ["Cast", "Mode", "cast", "convert", "store_cast", "to_text"]
