"""What a command's handler is given, and the table that finds the handler."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from catalyst.analyzer import Analyzer
from catalyst.cache.generation import Builder
from catalyst.cache.manager import CacheManager
from catalyst.catalog.session import SessionCatalog
from catalyst.control import QueryControl
from catalyst.logical.plan import LogicalPlan
from catalyst.settings import RuntimeConfig, Settings
from catalyst.sources.writer import QueryRows, WriteTo, WrittenFile
from columnar import Batch


class Execution(Protocol):
    """The part of `QueryExecution` that commands use."""

    def batches(self) -> Iterator[Batch]: ...

    def write_on_workers(self, write: WriteTo, folder: str) -> list[WrittenFile] | None: ...

    def running(self) -> AbstractContextManager[Builder]: ...

    def explain(self, mode: str) -> str: ...


@dataclass(frozen=True)
class Environment:
    catalog: SessionCatalog
    cache: CacheManager
    conf: RuntimeConfig
    settings: Settings
    control: QueryControl
    analyzer: Analyzer
    execution: Callable[[LogicalPlan], Execution]
    """Starts on a plan, resolved or not, as part of this statement."""

    def run(self, plan: LogicalPlan) -> Iterable[Batch]:
        """The plan's rows, in batches keyed by position."""
        execution = self.execution(plan)
        return QueryRows(execution.batches, execution.write_on_workers)


Handler = Callable[[Any, Environment], LogicalPlan | None]
"""Carries out a command. It returns a resolved plan of the rows to show, if there are any."""

H = TypeVar("H", bound=Handler)

HANDLERS: dict[type, Handler] = {}


def handles(command: type) -> Callable[[H], H]:
    def register(handler: H) -> H:
        HANDLERS[command] = handler
        return handler

    return register
