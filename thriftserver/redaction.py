"""Keeps passwords and keys out of the statements that the log, the page and the admin API show.

Which literal is the secret cannot be told, so a statement that speaks of one loses them all.
"""

from __future__ import annotations

import re

HIDDEN = "'***'"

_MENTION = re.compile(
    r"secret|passw|pwd|token|credential|(?:access|account|private|api)[._-]?key|aes_[de]|://[^/\s@:]*+:[^/\s@]*+@"
)
_SET = re.compile(r"((?:\s|--[^\n]*+|/\*.*?\*/)*+set\s[^=]*+=).*", re.IGNORECASE | re.DOTALL)
# Comments are matched too, since a quote in one would turn the literals after it inside out.
_LITERAL = re.compile(
    r"""(`[^`]*+`)|--[^\n]*+|/\*.*?(?:\*/|\Z)|\b[rR](?:'[^']*+'?|"[^"]*+"?)"""
    r"""|'(?:[^'\\]++|\\.?)*+'?|"(?:[^"\\]++|\\.?)*+"?""",
    re.DOTALL,
)


def mentions_secret(text: str) -> bool:
    return _MENTION.search(text.lower()) is not None


def without_secrets(statement: str) -> str:
    if not mentions_secret(statement):
        return statement
    if setting := _SET.match(statement):
        statement = setting[1] + HIDDEN
    return _LITERAL.sub(lambda found: found[1] or (" " if found[0][0] in "-/" else HIDDEN), statement)
