import pytest


@pytest.fixture
def path(tmp_path):
    """Where a table may be put."""
    return str(tmp_path / "a table")
