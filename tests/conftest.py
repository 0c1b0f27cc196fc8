import os

# A stray index in a kernel would corrupt memory silently. This must be set before numba is imported.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

import pytest

from catalyst import SQLContext


@pytest.fixture
def session():
    context = SQLContext(conf={"spark.sql.session.timeZone": "UTC"})
    yield context
    context.stop()


@pytest.fixture
def sql(session):
    """Runs a statement, and gives its rows as Python values in internal form."""
    return lambda text: [row for batch in session.execute(text).batches() for row in batch.rows()]
