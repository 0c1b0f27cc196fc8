"""Random tables, with NULLs, repeats and edge values, as statements that every engine takes."""

import random
from typing import NamedTuple


class Column(NamedTuple):
    kind: str
    """Which expressions of the generator can read it."""
    type: str
    usual: list[str]
    edges: list[str]
    portable: bool = True
    """Whether DuckDB has it."""


def _quoted(*texts):
    return [f"'{text}'" for text in texts]


_SMALL = [str(number) for number in range(-2, 7)]
_WORDS = _quoted("a", "A", "ab", "Ab", "b", "ba", "abc", "c", "")

COLUMNS = {
    "k": Column("int", "INT", _SMALL, []),
    "n": Column("int", "INT", _SMALL, ["127", "128", "-129", "32768", "2147483647", "-2147483648"]),
    "b": Column("int", "BIGINT", _SMALL, ["4294967296", "9223372036854775807", "-9223372036854775808"]),
    "y": Column("int", "SMALLINT", _SMALL, ["255", "32767", "-32768"]),
    "m": Column("decimal", "DECIMAL(9, 2)", ["0", "1", "1.5", "-0.25", "2", "2.55", "10.05"], ["9999999.99"]),
    "w": Column(
        "decimal", "DECIMAL(28, 4)", ["0", "1", "1.5", "-2", "0.0001"], _quoted("-123456789012345678901.5")
    ),
    # Sums of these are exact, so the order of adding does not show.
    "f": Column(
        "double",
        "DOUBLE",
        ["0", "1", "1.5", "-2", "0.25", "3"],
        _quoted("NaN", "Infinity", "-Infinity", "-0.0"),
    ),
    "s": Column("string", "STRING", _WORDS, _quoted("a ", " a", "é", "日本", "a%", "1", "-2", "a" * 40)),
    "u": Column("string", "STRING", _WORDS[:4], []),
    "d": Column(
        "date",
        "DATE",
        _quoted("2020-01-31", "2020-02-29", "2020-03-01", "2021-12-31"),
        _quoted("1969-12-31", "1970-01-01", "1900-03-01", "8999-12-31"),
    ),
    "t": Column(
        "timestamp",
        "TIMESTAMP",
        _quoted("2020-01-31 00:00:00", "2020-02-29 23:59:59", "2020-03-01 12:30:00.5"),
        _quoted("1969-12-31 23:59:59.999999", "2038-01-19 03:14:08"),
    ),
    "z": Column("boolean", "BOOLEAN", ["true", "false"], []),
    "c": Column("caseless", "STRING COLLATE UTF8_LCASE", _WORDS, _quoted("É", "é", "B"), portable=False),
    "l": Column(
        "array",
        "ARRAY<INT>",
        ["array(1)", "array(1, 2)", "array(2, 1, 2)", "array(3)"],
        ["array()", "array(NULL)", "array(1, NULL)"],
        portable=False,
    ),
}
SIZES = {"t0": (0, 2), "t1": (3, 8), "t2": (8, 16), "t3": (20, 40)}

LARGE = "t4"
"""Thousands of rows, with many distinct values: each row of t3 with each `id` of a range."""
_SPREAD = {
    "n": "CAST(nullif(id * 31 % 101, 7) - 50 AS INT)",
    "b": "id * 1000003 + k",
    "m": "CAST(id * 0.25 - 3 AS DECIMAL(9, 2))",
    "s": "s || CAST(id % 40 AS STRING)",
    "d": "d + CAST(id AS INT)",
}


def columns(portable):
    return {name: column for name, column in COLUMNS.items() if column.portable or not portable}


def statements(seed, portable=False):
    """They make the tables. The same seed gives the same rows, with the portable columns or with all."""
    rng, wanted = random.Random(seed), columns(portable)
    for table, sizes in SIZES.items():
        count = rng.randint(*sizes)
        cells = {name: _cells(column, count, rng) for name, column in COLUMNS.items()}
        rows = [f"({', '.join(row)})" for row in zip(*[cells[name] for name in wanted])]
        schema = ", ".join(f"{name} {column.type}" for name, column in wanted.items())
        yield f"CREATE TABLE {table} ({schema})" + ("" if portable else " USING parquet")
        for start in range(0, count, 12):  # a file each, so that there is something to prune
            yield f"INSERT INTO {table} VALUES {', '.join(rows[start : start + 12])}"
    items = ", ".join(f"{_SPREAD.get(name, name)} AS {name}" for name in wanted)
    yield f"CREATE TABLE {LARGE} {'' if portable else 'USING parquet '}AS SELECT {items} FROM range(120) r(id), t3"


def _cells(column, count, rng):
    nulls, edges = rng.choice([0, 0, 0.1, 0.2, 0.2, 0.5, 0.9]), rng.choice([0, 0, 0.2])
    values = [
        "NULL"
        if rng.random() < nulls
        else rng.choice(column.edges if column.edges and rng.random() < edges else column.usual)
        for _ in range(count)
    ]
    if rng.random() < 0.4:
        values.sort()
    return [f"CAST({value} AS {column.type})" for value in values]
