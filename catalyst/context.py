"""The entry point of the library, and of each of the server's sessions."""

from __future__ import annotations

import getpass
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from catalyst.control import QueryControl
from catalyst.dataframe import DataFrame
from catalyst.expressions.base import Expression
from catalyst.query_execution import QueryExecution
from catalyst.session import SessionState, SharedState
from catalyst.sources import open_served


class SQLContext:
    """A session. The first one also starts the catalog, cache and threads that `newSession` shares."""

    def __init__(
        self,
        warehouse: str | PathLike[str] | None = None,
        memory_limit: int | None = None,
        conf: Mapping[str, Any] | None = None,
    ) -> None:
        shared = SharedState(None if warehouse is None else Path(warehouse), memory_limit, conf or {})
        self._open(shared, getpass.getuser())

    def _open(self, shared: SharedState, user: str) -> None:
        self.state = SessionState(shared, user)
        self.conf = self.state.conf
        self.catalog = self.state.catalog
        self.extensions = shared.extensions

    def newSession(self, user: str | None = None) -> SQLContext:
        """A session with its own settings, current database and temporary views."""
        session = SQLContext.__new__(SQLContext)
        session._open(self.state.shared, user or self.catalog.user)
        return session

    def sql(self, text: str) -> DataFrame:
        """The result of a query, which runs when it is read. A command runs at once."""
        return DataFrame(self.state, self.execute(text))

    def execute(
        self,
        text: str,
        parameters: Mapping[str | int, Expression] | None = None,
        control: QueryControl | None = None,
    ) -> QueryExecution:
        """A statement of which nothing has been done yet, not even parsing."""
        return QueryExecution(self.state, text, parameters, control)

    def serve_path(self, path: str | PathLike[str]) -> str:
        """Make a file or a folder a table that every session sees, and give its name."""
        path = Path(path).absolute()
        name = path.name.split(".")[0] or path.name
        self.state.shared.catalog.serve(name, open_served(str(path), self.state.settings()))
        return name

    def close(self) -> None:
        """End this session: its temporary views go, and what was cached for them."""
        self.catalog.close()

    def stop(self) -> None:
        """End all sessions, and let go of the warehouse."""
        self.close()
        self.state.shared.close()
