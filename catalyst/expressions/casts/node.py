"""The cast as an expression."""

from __future__ import annotations

from catalyst.errors import DataTypeMismatch, Origin, SqlError
from catalyst.expressions.base import Expression, Literal
from catalyst.expressions.casts import rules
from catalyst.expressions.casts.converters import Converter, converter
from catalyst.expressions.casts.modes import Mode
from catalyst.expressions.temporal.iso import special_value
from catalyst.settings import Settings
from columnar import Batch, Vector
from columnar.lazy import lazy
from columnar.types import DATE, TIMESTAMP, VARIANT, DataType, DatetimeType, IntegralType, NumericType


class Cast(Expression):
    child: Expression
    type: DataType
    mode: Mode = Mode.ANSI
    zone: str = "UTC"

    @lazy
    def fallible(self) -> bool:
        """Whether this cast itself raises for some value."""
        return rules.can_raise(self.child.type, self.type, Mode(self.mode))

    @lazy
    def can_raise(self) -> bool:
        return self.fallible or self.child.can_raise

    @lazy
    def _convert(self) -> Converter:
        return converter(self.child.type, self.type, Mode(self.mode), self.zone)

    def evaluate(self, batch: Batch) -> Vector:
        values = self.child.evaluate(batch)
        try:
            return self._convert(values)
        except SqlError as error:
            error.locate(self.origin)
            raise

    def __str__(self) -> str:
        return f"{'try_cast' if self.mode == Mode.TRY else 'cast'}({self.child} as {self.type.name})"


def cast(
    expression: Expression,
    type: DataType,
    settings: Settings,
    is_try: bool = False,
    origin: Origin | None = None,
) -> Expression:
    """`expression` as `type`, if SQL allows that cast. CHAR and VARCHAR mean STRING here."""
    is_word = isinstance(expression, Literal) and isinstance(expression.value, str)
    if is_word and isinstance(type, DatetimeType):  # 'today' means something only as a constant
        value = special_value(expression.constant_value(), type, settings)
        if value is not None:
            return Literal(value, type)
    mode = Mode.TRY if is_try else Mode.of(settings.ansi)
    return checked_cast(expression, rules.plain(type), mode, settings.zone, origin)


def checked_cast(
    expression: Expression, target: DataType, mode: Mode, zone: str, origin: Origin | None = None
) -> Expression:
    source = expression.type
    # A cast literal is no longer a literal: beside a decimal, it counts with all the digits of its type.
    if source == target and not (isinstance(expression, Literal) and isinstance(source, IntegralType)):
        return expression
    if not rules.can_cast(source, target, mode):
        raise _refusal(source, target, mode, origin or expression.origin)
    # A zone that cannot matter is left out, so that sessions in different zones share cached results.
    zoned = not {TIMESTAMP, VARIANT}.isdisjoint((*source.walk(), *target.walk()))
    return Cast(expression, target, mode, zone if zoned else "UTC", origin=origin or expression.origin)


def _refusal(source: DataType, target: DataType, mode: Mode, origin: Origin | None) -> DataTypeMismatch:
    sub, hint = "CAST_WITHOUT_SUGGESTION", ""
    if source == DATE and isinstance(target, NumericType):
        sub, hint = "CAST_WITH_FUNC_SUGGESTION", "; use `unix_date`"
    elif target == DATE and isinstance(source, NumericType) and mode is not Mode.LEGACY:
        sub, hint = "CAST_WITH_FUNC_SUGGESTION", "; use `date_from_unix_date`"
    elif mode is Mode.ANSI and rules.can_cast(source, target, Mode.LEGACY):
        sub, hint = "CAST_WITH_CONF_SUGGESTION", " while spark.sql.ansi.enabled is true"
    problem = f"{source.sql} cannot become {target.sql}{hint}"
    return DataTypeMismatch(sub=sub, subject="the cast", problem=problem, at=origin)
