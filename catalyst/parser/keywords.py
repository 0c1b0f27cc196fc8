"""The words that have a meaning in the grammar, for completion and highlighting."""

from __future__ import annotations

import re

from catalyst.parser import grammar as _grammar  # noqa: F401  (importing it registers the rules)
from catalyst.parser.notation import RULES

KEYWORDS = frozenset(re.findall(r"\b[A-Z][A-Z_]+\b", " ".join(rule.text for rule in RULES))) | {"RESET"}
