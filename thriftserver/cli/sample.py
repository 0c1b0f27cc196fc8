"""The small made-up tables that `firesteel serve --sample` serves."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from columnar import Vector
from columnar.types import DATE, INT, STRING, DecimalType

QUERY = (
    "SELECT category, count(*) AS orders, sum(quantity * price) AS revenue "
    "FROM sample_orders JOIN sample_products USING (product_id) GROUP BY category ORDER BY revenue DESC"
)

_ORDERS, _PRODUCTS = 100_000, 200
_CATEGORIES = ["axes", "lanterns", "ropes", "stoves", "tents"]
_REGIONS = ["east", "north", "south", "west"]
_FIRST_DAY = int(np.datetime64("2024-01-01").astype(int))


def write_tables(folder: Path) -> tuple[Path, ...]:
    random = np.random.default_rng(0)

    def one_of(choices: list[str], count: int) -> Vector:
        return Vector.from_list(STRING, choices).take(random.integers(len(choices), size=count))

    tables = {
        "sample_products": {
            "product_id": Vector(INT, np.arange(_PRODUCTS)),
            "category": one_of(_CATEGORIES, _PRODUCTS),
            "price": Vector(DecimalType(7, 2), random.integers(199, 29_999, _PRODUCTS)),
        },
        "sample_orders": {
            "order_id": Vector(INT, np.arange(_ORDERS)),
            "product_id": Vector(INT, random.integers(_PRODUCTS, size=_ORDERS)),
            "ordered_on": Vector(DATE, _FIRST_DAY + np.sort(random.integers(731, size=_ORDERS))),
            "region": one_of(_REGIONS, _ORDERS),
            "quantity": Vector(INT, random.integers(1, 10, _ORDERS)),
        },
    }
    paths = tuple(folder / f"{name}.parquet" for name in tables)
    for path, columns in zip(paths, tables.values()):
        table = pa.Table.from_arrays([vector.arrow for vector in columns.values()], list(columns))
        pyarrow.parquet.write_table(table, path)
    return paths
