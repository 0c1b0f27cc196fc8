"""A call of a scalar kernel. It handles constants, dictionaries and NULLs, so that kernels need not."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Sequence
from dataclasses import field
from functools import cache
from typing import Any

import numpy as np

from catalyst.control import check_cancelled
from catalyst.errors import DataError, SqlError
from catalyst.expressions.base import Expression
from columnar import Batch, Constant, Dictionary, Vector
from columnar.lazy import lazy
from columnar.types import DataType
from columnar.vector import all_valid

Kernel = Callable[..., Vector]

_DIVISIONS = frozenset(("/", "%", "div", "pmod"))
_STRICT_OPERATORS = frozenset("+-*")
"""Their kernels take NULL rows, for speed, but give NULL for them."""

_ROWS_BETWEEN_CHECKS = 256


class Nulls(enum.Enum):
    PROPAGATES = enum.auto()
    """NULL in any argument gives NULL, and nothing else does. The kernel never sees those rows."""
    ADDS = enum.auto()
    """The same, but the kernel may make more rows NULL."""
    IGNORES = enum.auto()
    """NULL in gives NULL out, but the kernel gets those rows too, to save a copy. It must not fail on them."""
    HANDLES = enum.auto()
    """The kernel gets every row and decides."""


class Call(Expression):
    """Two calls are equal when their name, arguments, type and `config` are, so those must decide `kernel`."""

    name: str
    args: tuple[Expression, ...]
    type: DataType
    kernel: Kernel = field(compare=False)
    """Takes a vector for each argument, all of one length above zero; without arguments, the row count."""
    nulls: Nulls = Nulls.PROPAGATES
    fallible: bool = False
    """Whether the kernel raises for some values."""
    config: Hashable = None
    random: bool = False
    """Whether equal arguments may give different results."""
    nonce: Hashable = None
    """What ties this call to one statement: an unseeded generator's seed, or the clock's reading."""

    @lazy
    def deterministic(self) -> bool:
        return not self.random and all(arg.deterministic for arg in self.args)

    @lazy
    def can_raise(self) -> bool:
        return self.fallible or any(arg.can_raise for arg in self.args)

    def evaluate(self, batch: Batch) -> Vector:
        if not batch.length:
            return Vector.from_list(self.type, [])
        if self.name in _DIVISIONS:  # Spark looks at the divisor first
            args = strict_operands(self.args[::-1], batch)[::-1]
        elif self.nulls is not Nulls.HANDLES or self.name in _STRICT_OPERATORS:
            args = strict_operands(self.args, batch)
        else:
            args = [arg.evaluate(batch) for arg in self.args]
        try:
            if not args:
                return self.kernel(batch.length)
            if self.random:
                return apply_to_rows(self.kernel, args, self.type, self.nulls)
            return apply(self.kernel, args, self.type, self.nulls, self.fallible)
        except SqlError as error:
            error.locate(self.origin)
            raise

    def __str__(self) -> str:
        if len(self.args) == 2 and not self.name[0].isalpha():
            return f"({self.args[0]} {self.name} {self.args[1]})"
        return f"{self.name}({', '.join(map(str, self.args))})"


def strict_operands(operands: Sequence[Expression], batch: Batch) -> list[Vector]:
    """The operands of something that any NULL makes NULL. One may fail on a row for which an earlier one is NULL."""
    values: list[Vector] = []
    for operand in operands:
        try:
            values.append(operand.evaluate(batch))
        except DataError:
            valid = all_valid([value.valid for value in values])
            if valid is None or valid.all():
                raise
            rows = valid.nonzero()[0]
            some = operand.evaluate(batch.select(rows)) if len(rows) else Vector.from_list(operand.type, [])
            values.append(some.scatter(valid))
    return values


def apply(kernel: Kernel, args: Sequence[Vector], type: DataType, nulls: Nulls, fallible: bool) -> Vector:
    """Run a pure kernel on as few rows as will do: one for constants, a dictionary's for its codes."""
    length = args[0].length
    varying = [arg for arg in args if not isinstance(arg, Constant)]
    if not varying:
        single = apply_to_rows(kernel, [arg.slice(0, 1) for arg in args], type, nulls)
        return Constant(single, length)
    coded = varying[0]
    if (
        len(varying) == 1
        and isinstance(coded, Dictionary)
        and len(coded.dictionary) < length
        and (coded.mask is None or nulls is not Nulls.HANDLES)
    ):
        coded = _without_unused_entries(coded) if fallible else coded
        if entries := len(coded.dictionary):
            on_entries = [
                arg.slice(0, entries) if isinstance(arg, Constant) else coded.dictionary for arg in args
            ]
            return coded.through(apply_to_rows(kernel, on_entries, type, nulls))
    return apply_to_rows(kernel, args, type, nulls)


def apply_to_rows(kernel: Kernel, args: Sequence[Vector], type: DataType, nulls: Nulls) -> Vector:
    valid = None if nulls is Nulls.HANDLES else all_valid([arg.valid for arg in args])
    if valid is None:
        result = kernel(*args)
    elif nulls is Nulls.IGNORES:
        result = kernel(*args).masked(valid)
    elif len(rows := valid.nonzero()[0]) == len(valid):
        result = kernel(*args)
    elif len(rows):
        result = kernel(*[arg.take(rows) for arg in args]).scatter(valid)
    else:
        return Constant.null(type, len(valid))
    # A string kernel need not know which collation its result carries.
    return result if result.type is type or result.type == type else result.retyped(type)


def _without_unused_entries(coded: Dictionary) -> Dictionary:
    used = np.zeros(len(coded.dictionary), np.bool_)
    used[coded.codes if coded.mask is None else coded.codes[coded.mask]] = True
    if used.all():
        return coded
    new_codes = np.maximum(np.cumsum(used) - 1, 0)
    return Dictionary(new_codes.take(coded.codes), coded.dictionary.take(used.nonzero()[0]), coded.mask)


def rowwise(function: Callable[..., Any], type: DataType) -> Kernel:
    """A kernel that calls Python once per distinct row, with values in internal form. For rare functions."""

    def kernel(*args: Vector) -> Vector:
        columns = [[arg.value] * len(arg) if isinstance(arg, Constant) else arg.to_list() for arg in args]
        has_floats = any(
            part.dtype is not None and part.dtype.kind == "f" for a in args for part in a.type.walk()
        )
        once = function if has_floats else cache(function)  # as keys, 0.0 and -0.0 would be one
        results: list[Any] = []
        for start in range(0, len(args[0]), _ROWS_BETWEEN_CHECKS):
            check_cancelled()
            results += map(once, *(column[start : start + _ROWS_BETWEEN_CHECKS] for column in columns))
        return Vector.from_list(type, results)

    return kernel
