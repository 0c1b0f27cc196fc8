"""Joins. One side is collected and indexed; the other streams past it."""

from catalyst.execution.joins.matching import JoinKey
from catalyst.execution.joins.null_aware import NullAwareMarkJoinExec
from catalyst.execution.joins.operators import JoinExec

__all__ = ["JoinExec", "JoinKey", "NullAwareMarkJoinExec"]
