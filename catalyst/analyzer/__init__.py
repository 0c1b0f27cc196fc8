"""Unresolved plans to resolved ones, in one bottom-up pass with a stack of scopes."""

from catalyst.analyzer.analyzer import Analyzer
from catalyst.analyzer.scope import Resolved

__all__ = ["Analyzer", "Resolved"]
