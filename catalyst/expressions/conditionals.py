"""Expressions that evaluate each branch only on the rows that reach it. Branches all have one type."""

from __future__ import annotations

import numpy as np

from catalyst.errors import DataError
from catalyst.expressions.base import Expression
from catalyst.expressions.predicates import is_true
from columnar import Batch, Constant, Vector
from columnar.layout import Array
from columnar.lazy import lazy
from columnar.types import DataType
from columnar.vector import concat, interleave


class CaseWhen(Expression):
    branches: tuple[tuple[Expression, Expression], ...]
    """Pairs of a condition and a value."""
    otherwise: Expression

    @lazy
    def type(self) -> DataType:
        return self.otherwise.type

    def evaluate(self, batch: Batch) -> Vector:
        length = batch.length
        open_rows: Array | None = None
        parts = []
        for condition, value in self.branches:
            holds = is_true(condition.evaluate(batch))
            taken = holds.nonzero()[0]
            if not len(taken):
                continue
            parts.append(
                (taken if open_rows is None else open_rows[taken], value.evaluate(batch.select(taken)))
            )
            if len(taken) == batch.length:
                return interleave(self.type, length, parts)
            rest = (~holds).nonzero()[0]
            open_rows = rest if open_rows is None else open_rows[rest]
            batch = batch.take(rest)
        if open_rows is None:
            return self.otherwise.evaluate(batch)
        return interleave(self.type, length, [*parts, (open_rows, self.otherwise.evaluate(batch))])

    def __str__(self) -> str:
        branches = " ".join(f"WHEN {condition} THEN {value}" for condition, value in self.branches)
        return f"CASE {branches} ELSE {self.otherwise} END"


class Coalesce(Expression):
    options: tuple[Expression, ...]

    @lazy
    def type(self) -> DataType:
        return self.options[0].type

    def evaluate(self, batch: Batch) -> Vector:
        result = self.options[0].evaluate(batch)
        if result.valid is None:
            return result
        length = batch.length
        open_rows = np.arange(length)
        parts = []
        for option in self.options[1:]:
            if result.valid is None or not len(missing := (~result.valid).nonzero()[0]):
                break
            present = result.valid.nonzero()[0]
            parts.append((open_rows[present], result.take(present)))
            open_rows, batch = open_rows[missing], batch.select(missing)
            result = option.evaluate(batch)
        return interleave(self.type, length, [*parts, (open_rows, result)])


class TryEval(Expression):
    """NULL for the rows on which `child` rejects a value.

    It finds them by halving the batch, so a function that often fails wants a lenient kernel instead.
    """

    child: Expression

    @lazy
    def type(self) -> DataType:
        return self.child.type

    def evaluate(self, batch: Batch) -> Vector:
        try:
            return self.child.evaluate(batch)
        except DataError:
            if batch.length <= 1:
                return Constant.null(self.type, batch.length)
        return concat([self.evaluate(half) for half in batch.split((batch.length + 1) // 2)])
