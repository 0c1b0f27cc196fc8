"""Logical plans to physical ones."""

from catalyst.planner.planner import Planner, Strategy, prepare
from catalyst.planner.strategies import STRATEGIES

__all__ = ["STRATEGIES", "Planner", "Strategy", "prepare"]
