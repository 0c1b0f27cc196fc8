"""What a join's build side tells the scans on its probe side: which keys can match at all."""

from __future__ import annotations

from catalyst.expressions.base import Attribute


class RuntimeFilter:
    column: Attribute
