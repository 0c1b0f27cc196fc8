"""Spark names a column after what a call resolves to, which for these calls depends on their arguments' types."""

from __future__ import annotations

from catalyst.expressions.function import Invocation
from columnar import types as t

_DAYS = t.DayTimeIntervalType("day", "day")
_INTERVALS = (t.AnsiIntervalType, t.CalendarIntervalType)


def temporal_layout(call: Invocation) -> str | None:
    """The column's name, with `{0}` and `{1}` for the arguments, if it is not the function's usual one."""
    if len(call.args) != 2 or call.name not in ("+", "-", "*", "/", "to_char", "to_varchar"):
        return None
    left, right = call.types
    if call.name.startswith("to_"):
        return "date_format({0}, {1})" if isinstance(left, t.DatetimeType) else None
    layout = _layout(call.name, left, right, "{0}", "{1}")
    return layout or (_layout(call.name, right, left, "{1}", "{0}") if call.name in "+*" else None)


def _layout(operator: str, left: t.DataType, right: t.DataType, first: str, second: str) -> str | None:
    if operator in "*/":
        if left == t.CALENDAR_INTERVAL:
            return f"{'multiply' if operator == '*' else 'divide'}_interval({first}, {second})"
        return f"({first} {operator} {second})" if isinstance(left, t.AnsiIntervalType) else None
    if left == t.DATE and right == _DAYS:
        days = f"extractansiintervaldays({second})"
        return f"date_add({first}, {days if operator == '+' else f'(- {days})'})"
    if left == t.DATE and isinstance(right, t.IntegralType):
        return f"date_{'add' if operator == '+' else 'sub'}({first}, {second})"
    moves = isinstance(left, t.DatetimeType | t.StringType) and isinstance(right, _INTERVALS)
    if moves or (operator == "+" and isinstance(left, t.DatetimeType) and right == t.VOID):
        return f"{first} {operator} {second}"
    return None
