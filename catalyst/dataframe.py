"""A query as a Python object."""

from __future__ import annotations

from catalyst.logical.plan import Command
from catalyst.query_execution import QueryExecution
from catalyst.session import SessionState
from catalyst.settings import EAGER_ANALYSIS
from columnar.types import StructType


class DataFrame:
    def __init__(self, session: SessionState, execution: QueryExecution) -> None:
        self._session = session
        self.queryExecution = execution
        if isinstance(execution.logical, Command) or execution.settings[EAGER_ANALYSIS]:
            _ = execution.commandExecuted

    @property
    def schema(self) -> StructType:
        return self.queryExecution.schema

    def explain(self, extended: bool = False) -> None:
        print(self.queryExecution.explain("extended" if extended else "simple"))
