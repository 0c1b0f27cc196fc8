import pytest

from tests.catalyst.sessions import Session


@pytest.fixture(scope="package")
def tables():
    """A fact table `t` and two small ones, all cached."""
    with Session.start() as db:
        db(
            "CACHE TABLE t AS SELECT id, nullif(id % 5, 4) AS k, CAST(id % 7 AS STRING) AS s,"
            " CAST(nullif(id % 11, 0) / 4 AS DECIMAL(9, 2)) AS x FROM range(12000)",
            "CACHE TABLE u AS SELECT id AS uk, id * 2 AS y FROM range(4)",
            "CACHE TABLE w AS SELECT id AS wk, id % 3 AS z FROM range(300)",
        )
        yield db
