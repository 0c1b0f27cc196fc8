from contextlib import ExitStack, closing

import pytest

from tests.thriftserver.support import RawClient, connect
from thriftserver.options import Limits, ServerOptions
from thriftserver.server import Server


@pytest.fixture(scope="session", autouse=True)
def private_state_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("warehouse")
    conf = {"spark.sql.session.timeZone": "UTC"}
    with Server(ServerOptions(port=0, http_port=0, warehouse=warehouse, conf=conf)) as running:
        yield running


@pytest.fixture
def serve(tmp_path):
    """Starts a server of the test's own; `limits` is a dict."""
    with ExitStack() as servers:

        def start(limits=None, **options):
            options = {"port": 0, "http_port": 0, "warehouse": tmp_path / "warehouse", **options}
            return servers.enter_context(Server(ServerOptions(limits=Limits(**limits or {}), **options)))

        yield start


@pytest.fixture
def hive(server):
    with closing(connect(server)) as connection:
        yield connection


@pytest.fixture
def raw(server):
    with RawClient(server) as client:
        client.open()
        yield client
