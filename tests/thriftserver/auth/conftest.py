import subprocess

import pytest
from click.testing import CliRunner

from thriftserver.auth import throttle
from thriftserver.auth import users as accounts
from thriftserver.cli import main


@pytest.fixture(autouse=True)
def quick_logins(monkeypatch):
    monkeypatch.setattr(accounts, "_SCRYPT_COST", (16, 1, 1))
    monkeypatch.setattr(throttle, "FIRST_DELAY", 0.001)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A self-signed certificate for 127.0.0.1, and its key."""
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=127.0.0.1 "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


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
