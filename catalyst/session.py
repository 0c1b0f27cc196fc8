"""What all sessions share, and what each has for itself."""

from __future__ import annotations

import gc
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from catalyst.cache.manager import CacheManager
from catalyst.catalog import Catalog
from catalyst.catalog.session import SessionCatalog
from catalyst.execution.scheduler import ThreadPool
from catalyst.extensions import Extensions
from catalyst.plan_cache import PlanCache
from catalyst.settings import RuntimeConfig, Settings
from columnar import memory

_SWITCH_SECONDS = 0.0002
_RECURSION_LIMIT = 20_000
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class SharedState:
    def __init__(self, warehouse: Path | None, memory_limit: int | None, conf: Mapping[str, Any]) -> None:
        _tune_process()
        self.conf = dict(RuntimeConfig(conf).items())
        self.budget = memory.MemoryBudget(memory_limit or memory.default_limit())
        memory.open_budgets.append(self.budget)
        self.cache = CacheManager(self.budget)
        self.pool = ThreadPool()
        self.extensions = Extensions()
        self.catalog = Catalog(warehouse)
        self.plans = PlanCache()
        self.catalog.on_drop(self.cache.dropped)
        self.catalog.on_drop(self.plans.dropped)

    def close(self) -> None:
        self.cache.clear()
        self.pool.close()
        if self.budget in memory.open_budgets:
            memory.open_budgets.remove(self.budget)
        self.catalog.close()


class SessionState:
    def __init__(self, shared: SharedState, user: str) -> None:
        self.shared = shared
        self.conf = RuntimeConfig(shared.conf)
        self.catalog = SessionCatalog(shared.catalog, user)

    def settings(self) -> Settings:
        return self.conf.snapshot(self.catalog.user, self.catalog.current_database)


def _tune_process() -> None:
    # A kernel that returns waits this long for the GIL while another thread is planning.
    sys.setswitchinterval(min(sys.getswitchinterval(), _SWITCH_SECONDS))
    # Planning makes many objects and few cycles; at Python's threshold a third of its time goes on collecting.
    young, *older = gc.get_threshold()
    gc.set_threshold(max(young, _OBJECTS_BETWEEN_COLLECTIONS), *older)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    # Overflow and division by zero in numpy are expected: kernels check for them, or they lie under a NULL.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module="(catalyst|columnar)")
    memory.keep_freed_memory()
