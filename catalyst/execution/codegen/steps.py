"""What an operator does to each batch, in a form that the code generator can read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from catalyst.execution.runtime_filters import RuntimeFilter
from catalyst.execution.selection import Selector
from catalyst.expressions.aggregates import AggregateCall
from catalyst.expressions.base import Expression
from catalyst.expressions.effort import halving
from catalyst.logical.operators import JoinKind
from columnar import Batch, Vector
from columnar.kernels.index import JoinTable
from columnar.lazy import lazy


@dataclass(frozen=True, eq=False)
class BatchStep:
    operator: Any
    """The operator whose output this step makes, for the metrics."""

    def apply(self, batch: Batch) -> Iterable[Any]:
        """The vectorized form."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Select(BatchStep):
    condition: Expression | None
    filters: Sequence[RuntimeFilter] = ()

    @lazy
    def _selector(self) -> Selector:
        return Selector(self.condition, self.filters)

    def apply(self, batch: Batch) -> Iterable[Batch]:
        return filter(None, halving(self._selector.select, batch))


@dataclass(frozen=True, eq=False)
class Project(BatchStep):
    definitions: Sequence[tuple[int, Expression]]
    project: Callable[[Batch], Batch]

    def apply(self, batch: Batch) -> Iterable[Batch]:
        return halving(self.project, batch)


@dataclass(frozen=True, eq=False)
class Probe(BatchStep):
    """An inner, semi or anti join on one integer that yields each probe row at most once, in order."""

    kind: JoinKind
    key: Expression
    residual: Expression
    build: Batch
    table: JoinTable
    join: Callable[[Batch], Iterable[Batch]]

    def apply(self, batch: Batch) -> Iterable[Batch]:
        return self.join(batch)


@dataclass(frozen=True, eq=False)
class Reduce(BatchStep):
    """The first phase of an aggregate. `partial` takes the number of groups, their keys and their states."""

    keys: Sequence[Expression]
    calls: Sequence[AggregateCall]
    reduce: Callable[[Batch], Any]
    partial: Callable[[int, list[Vector], list[list[Vector]]], Any]

    def apply(self, batch: Batch) -> Iterable[Any]:
        return halving(self.reduce, batch)
