"""Whole batches of arrays, in any encoding, give what plain Python gives for each row."""

import random
from functools import cmp_to_key

import pytest

from catalyst.expressions.base import Attribute
from catalyst.expressions.function import bind
from catalyst.settings import Settings
from columnar import Batch, Constant, Dictionary, Vector
from columnar.types import INT, ArrayType
from tests.samples import POOLS, random_values, sql_order

SETTINGS = Settings({})


def models(type):
    """By name: which of two arrays, a value and a position the function takes, and what it gives."""

    def key(value):
        return sql_order(value, type)

    def distinct(values, wanted=lambda _: True):
        first = {}
        for value in values:
            first.setdefault(key(value), value)
        return tuple(value for k, value in first.items() if wanted(k))

    def present(values):
        return [value for value in values if value is not None]

    def insert(a, n, x):
        padding = (None,) * (abs(n) - len(a) - 1)
        full, at = (a + padding, n - 1) if n > 0 else (padding + a, len(padding + a) + n + 1)
        return (*full[:at], x, *full[at:])

    return {
        "array_distinct": ("a", distinct),
        "array_union": ("ab", lambda a, b: distinct(a + b)),
        "array_intersect": ("ab", lambda a, b: distinct(a, lambda k: k in map(key, b))),
        "array_except": ("ab", lambda a, b: distinct(a, lambda k: k not in map(key, b))),
        "array_position": ("ax", lambda a, x: next((i for i, v in enumerate(a, 1) if key(v) == key(x)), 0)),
        "array_remove": ("ax", lambda a, x: tuple(v for v in a if key(v) != key(x))),
        "array_insert": ("anx", insert),
        "array_max": ("a", lambda a: max(present(a), key=key, default=None)),
        "array_compact": ("a", lambda a: tuple(present(a))),
        "sort_array": ("a", lambda a: tuple(sorted(a, key=key))),
        "reverse": ("a", lambda a: a[::-1]),
        "concat": ("aba", lambda a, b, c: a + b + c),
        "try_element_at": ("an", lambda a, n: a[n - (n > 0)] if abs(n) <= len(a) else None),
        "size": ("a", len),
    }


def encoded(chance, type, rows):
    """Some of `rows`' values, as a flat (and sliced), constant or coded vector."""
    flat = Vector.from_list(type, rows)
    picks = [chance.randrange(len(rows)) for _ in range(12)]
    options = [flat.slice(3, 15), Constant(flat.slice(0, 1), 12)]
    if type.dtype is None:
        options.append(Dictionary(Vector.from_list(INT, picks).values % 5, flat.slice(0, 5)))
    return chance.choice(options)


@pytest.mark.parametrize("type", POOLS, ids=str)
def test_functions_agree_with_python(type):
    chance = random.Random(str(type))
    for _ in range(8):
        lists = [
            [
                None if chance.random() < 0.1 else tuple(random_values(chance, type, chance.randrange(5)))
                for _ in range(15)
            ]
            for _ in "ab"
        ]
        columns = {
            "a": encoded(chance, ArrayType(type), lists[0]),
            "b": encoded(chance, ArrayType(type), lists[1]),
            "x": encoded(chance, type, random_values(chance, type, 15)),
            "n": encoded(chance, INT, [chance.choice([None, -6, -2, -1, 1, 2, 6]) for _ in range(15)]),
        }
        for name, (takes, model) in models(type).items():
            vectors = [columns[letter] for letter in takes]
            call = bind(name, [Attribute("c", v.type, id) for id, v in enumerate(vectors)], SETTINGS)
            strict = 2 if name == "array_insert" else 3
            expected = [None if None in row[:strict] else model(*row) for row in Batch.of(vectors).rows()]
            found = call.evaluate(Batch.of(vectors)).to_list()
            assert [sql_order(v, call.type) for v in found] == [sql_order(v, call.type) for v in expected], (
                name
            )


def test_sorting_by_a_lambda_is_stable_and_survives_contradictions(sql):
    chance = random.Random(3)
    arrays = [[chance.randrange(100) for _ in range(length)] for length in (1, 2, 3, 7, 16, 17, 70)]
    source = ", ".join(f"(array({', '.join(map(str, array))}))" for array in arrays)
    by_last_digit = cmp_to_key(lambda x, y: x % 10 - y % 10)
    rows = sql(
        "SELECT array_sort(a, (x, y) -> x % 10 - y % 10), array_sort(a, (x, y) -> hash(x, y) % 2) "
        f"FROM VALUES {source} AS t(a)"
    )
    assert [list(row[0]) for row in rows] == [sorted(array, key=by_last_digit) for array in arrays]
    assert [sorted(row[1]) for row in rows] == list(map(sorted, arrays))
