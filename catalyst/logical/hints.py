"""Join hints. They change no result, and matter only on a cluster, where a join has rows to move."""

from __future__ import annotations

import enum
from dataclasses import field

from catalyst.logical.operators import View
from catalyst.logical.plan import LogicalPlan
from catalyst.logical.unresolved import UnresolvedPlan


class JoinHint(enum.Enum):
    BROADCAST = "broadcast"
    SHUFFLE = "shuffle"


class UnresolvedHint(UnresolvedPlan):
    hint: JoinHint
    child: LogicalPlan


class ResolvedHint(View):
    """Like a view, it is nothing to the cache, and is gone before the plan is optimized."""

    hint: JoinHint = field(default=JoinHint.BROADCAST, kw_only=True)

    def describe(self) -> str:
        return f"ResolvedHint {self.hint.value}"


class JoinHints:
    """Knows the hinted relations of an analyzed plan by their columns, wherever the optimizer has moved them."""

    def __init__(self, analyzed: LogicalPlan) -> None:
        self._hinted = [
            (node.hint, {id for below in node.walk() for id in below.ids})
            for node in analyzed.walk_all()
            if isinstance(node, ResolvedHint)
        ]

    def of(self, side: LogicalPlan) -> JoinHint | None:
        if not self._hinted:
            return None
        read = {id for node in side.walk() if not node.children for id in node.ids}
        return next(
            (hint for hint, ids in self._hinted if any(own and own <= ids for own in (read, side.id_set))),
            None,
        )
