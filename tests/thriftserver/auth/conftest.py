import pytest
from click.testing import CliRunner

from thriftserver.cli import main


@pytest.fixture
def users(tmp_path):
    """Runs `firesteel admin users`, on a file that starts with ann, bob and the proxy `hub`."""

    def run(*words, password=None, fails=False):
        result = CliRunner().invoke(
            main, ["admin", "users", *words, "--users", str(run.path)], input=password
        )
        assert (result.exit_code != 0) == fails, result.output
        return result.output.strip()

    run.path = tmp_path / "users.json"
    run("add", "Ann", password="pass:wörd\n")
    run("add", "bob", password="builder\n")
    run("add", "hub", "--proxy", password="spoke\n")
    return run


@pytest.fixture
def guarded(serve, users):
    return serve(users=users.path)
