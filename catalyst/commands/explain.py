"""EXPLAIN."""

from __future__ import annotations

from catalyst.commands.environment import Environment, handles
from catalyst.expressions.base import Attribute
from catalyst.logical.commands import Explain
from catalyst.logical.operators import LocalRelation
from catalyst.logical.plan import LogicalPlan
from columnar.types import STRING


@handles(Explain)
def explain(command: Explain, environment: Environment) -> LogicalPlan:
    text = environment.execution(command.statement).explain(command.mode)
    return LocalRelation.of_rows([Attribute.fresh("plan", STRING)], [[text]])
