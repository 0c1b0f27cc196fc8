import subprocess

import pytest

from thriftserver.auth import throttle, users


@pytest.fixture(autouse=True)
def quick_logins(monkeypatch):
    monkeypatch.setattr(users, "_SCRYPT_COST", (16, 1, 1))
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
