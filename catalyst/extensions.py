"""The places where a program can add its own rules to the pipeline."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from catalyst.logical.plan import LogicalPlan
from catalyst.planner import Strategy
from catalyst.trees.rules import Rule


@dataclass
class Extensions:
    """Shared by all sessions. Append to the lists before the first query."""

    resolution_rules: list[Callable[[Any], Any]] = field(default_factory=list)
    """Offered a node that the analyzer cannot resolve. They give another node, or None."""
    check_rules: list[Callable[[LogicalPlan], None]] = field(default_factory=list)
    """See each analyzed plan, and raise to refuse it."""
    optimizer_rules: list[Rule] = field(default_factory=list)
    planner_strategies: list[Strategy] = field(default_factory=list)
    """Asked before the built-in ones."""
