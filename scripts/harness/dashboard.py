"""The made-up shop that the dashboard queries read: five million sales over three years, in time order."""

from pathlib import Path

import duckdb

QUERIES = Path(__file__).parent.parent / "dashboard"

_WORDS = "['red', 'steel', 'light', 'folding', 'winter', 'trail', 'compact', 'spare', 'river', 'late', 'gift', 'torn']"
_TABLES = {
    "products": """
        SELECT range::INT AS product_id, 'category ' || pick(range, 1, 24) AS category,
            'brand ' || pick(range, 2, 400) AS brand,
            word(range, 3) || ' ' || word(range, 4) || ' no. ' || range AS title
        FROM range(20000)""",
    "stores": """
        SELECT range::INT AS store_id, 'region ' || range % 8 AS region, 'city ' || range % 120 AS city
        FROM range(500)""",
    "customers": """
        SELECT range::INT AS customer_id, 'buyer' || pick(range, 1, 1000000000) || '@example.com' AS email,
            ['home', 'club', 'trade', 'school'][1 + pick(range, 2, 4)] AS segment, 18 + pick(range, 3, 60) AS age
        FROM range(300000)""",
    "sales": """
        SELECT range AS sale_id, TIMESTAMP '2022-01-01' + to_seconds(range * 19) AS sold_at, sold_at::DATE AS sold_on,
            pick(range, 1, 300000) AS customer_id, pick(range, 2, 1 + pick(range, 3, 20000)) AS product_id,
            pick(range, 4, 500) AS store_id, ['web', 'app', 'shop', 'phone'][1 + pick(range, 5, 4)] AS channel,
            1 + pick(range, 6, 9) AS quantity, (pick(range, 7, 50000) / 100)::DECIMAL(10, 2) AS amount,
            CASE WHEN pick(range, 8, 4) = 0 THEN pick(range, 9, 30) END AS discount,
            CASE WHEN pick(range, 10, 5) = 0
                THEN word(range, 11) || ' ' || word(range, 12) || ' ticket ' || pick(range, 13, 1000000) END AS note
        FROM range(5000000)""",
}


def write_tables(folder: Path) -> None:
    duck = duckdb.connect()
    duck.execute(
        "CREATE MACRO pick(n, salt, size) AS (hash(n * 31 + salt * 1000000007::BIGINT) % size::UBIGINT)::INT"
    )
    duck.execute(f"CREATE MACRO word(n, salt) AS {_WORDS}[1 + pick(n, salt, 12)]")
    for name, query in _TABLES.items():
        duck.sql(query).write_parquet(str(folder / f"{name}.parquet"))
