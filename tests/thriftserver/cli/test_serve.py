import re
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from pyhive import hive

from tests.thriftserver.support import ENDLESS, HOST, rows

ROOT = Path(__file__).parents[3]
SERVE = [sys.executable, "-m", "thriftserver", "serve", "--port", "0", "--http-port", "0"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_it_serves_the_sample_query_and_stops_cleanly(stop, tmp_path):
    command = [*SERVE, "--sample", "--warehouse", tmp_path, "--memory-limit", "1GB"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        try:
            port = int(re.search(r":(\d+)$", process.stdout.readline())[1])
            query = next(line for line in process.stdout if "Try" in line).split(None, 1)[1]
            with closing(hive.connect(HOST, port)) as connection:
                assert sum(row[1] for row in rows(connection, query)) == 100_000
            hive.connect(HOST, port).cursor().execute(ENDLESS, async_=True)
            process.send_signal(stop)
            assert process.wait(60) == 0
            assert all(" INFO statement {" in line for line in process.stderr)
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--port {busy}", "Address already in use"),
        ("--http-port {busy}", "Choose another --http-port"),
        ("/no/such/file.parquet", "Cannot serve /no/such/file.parquet"),
        ("--memory-limit lots", "expected a size"),
        ("--conf novalue", "KEY=VALUE"),
        ("--conf spark.sql.ansi.enabled=perhaps", "expected true or false"),
        ("--limit sessions=0", "above zero"),
        ("--users /no/such/users.json", "Cannot read the users file"),
        ("--tls-cert setup.cfg", "not a PEM certificate"),
    ],
)
def test_a_mistake_is_one_line(arguments, words, tmp_path):
    with socket.create_server((HOST, 0)) as busy:
        command = [*SERVE, "--warehouse", tmp_path, *arguments.format(busy=busy.getsockname()[1]).split()]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert words in line
