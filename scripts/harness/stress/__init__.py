"""The sections of `scripts/stress`. A check is a function of a `Target` that returns what it measured."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

Check = Callable[[Any], str]

SECTIONS: dict[str, dict[str, Check]] = defaultdict(dict)


class Failed(Exception):
    pass


def check(section: str, name: str) -> Callable[[Check], Check]:
    def register(function: Check) -> Check:
        SECTIONS[section][name] = function
        return function

    return register


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise Failed(problem)
