"""The operator that calls Python functions."""

from __future__ import annotations

from catalyst.execution.plan import Filters, PhysicalPlan, Run
from catalyst.execution.scheduler import Stream
from catalyst.expressions.base import Alias, Attribute
from catalyst.expressions.python_call import PythonCall
from catalyst.trees.node import UnaryNode
from columnar import Batch
from columnar.lazy import lazy


class EvalPythonExec(UnaryNode, PhysicalPlan):
    """Adds a column for each of `calls`. Unlike other operators, it can be cancelled between two rows."""

    calls: tuple[Alias, ...]
    child: PhysicalPlan

    @lazy
    def output(self) -> tuple[Attribute, ...]:
        return self.child.output + tuple(call.attribute for call in self.calls)

    def open(self, run: Run, filters: Filters) -> Stream[Batch]:
        def extended(batch: Batch) -> Batch:
            for column in self.calls:
                assert isinstance(column.child, PythonCall)
                batch = batch.with_columns({column.id: column.child.evaluate(batch, run.control.check)})
            return batch

        return run.open(self.child, filters).map(extended)
