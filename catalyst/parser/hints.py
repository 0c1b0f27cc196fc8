"""`SELECT /*+ BROADCAST(t) */`: marks the relations that a join hint names. Other hints stay comments."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from catalyst.logical import unresolved as u
from catalyst.logical.hints import JoinHint, UnresolvedHint
from catalyst.logical.plan import LogicalPlan
from catalyst.logical.rewriting import map_parts

_HINTS = {
    **dict.fromkeys(("BROADCAST", "BROADCASTJOIN", "MAPJOIN"), JoinHint.BROADCAST),
    **dict.fromkeys(("SHUFFLE_HASH", "MERGE", "SHUFFLE_MERGE", "MERGEJOIN"), JoinHint.SHUFFLE),
}


def with_hints(node: Any, comments: Mapping[Any, list[str]]) -> Any:
    """`comments` has the text of the hints after each SELECT, by its origin."""
    node = map_parts(node, lambda part: with_hints(part, comments))
    if not isinstance(node, u.Select) or node.origin not in comments:
        return node
    by_name = {
        name.strip().rpartition(".")[2].strip("`").lower(): _HINTS[word.upper()]
        for word, names in reversed(re.findall(r"\b(\w++)\s*+\(([^()]*+)\)", " ".join(comments[node.origin])))
        if word.upper() in _HINTS
        for name in names.split(",")
    }
    return node.replace(child=_marked(node.child, by_name))


def _marked(relation: LogicalPlan, by_name: Mapping[str, JoinHint]) -> LogicalPlan:
    match relation:
        case u.UnresolvedJoin():
            right = relation.right if relation.lateral else _marked(relation.right, by_name)
            return relation.replace(left=_marked(relation.left, by_name), right=right)
        case u.Aliased(name=str(name)) | u.TableName(name=(*_, str(name))) if name.lower() in by_name:
            return UnresolvedHint(by_name[name.lower()], relation)
    return relation
