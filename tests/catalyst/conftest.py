import pytest

from tests.catalyst.sessions import Session


@pytest.fixture
def db(tmp_path):
    """A session on a warehouse in `tmp_path`."""
    with Session.start(tmp_path / "warehouse") as session:
        yield session
