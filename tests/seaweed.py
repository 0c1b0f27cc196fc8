"""A real S3 server on loopback: SeaweedFS, whose `weed` has to be on PATH."""

import contextlib
import json
import os
import re
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path

from pyarrow import fs

KEY, SECRET, REGION, BUCKET = "firesteel", "not-a-real-secret", "us-east-1", "lake"
_SERVICES = ("master", "volume", "filer", "s3")


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


class S3Server:
    """`endpoint` is a relay in front of it, which notes each request's method, target and range size in `requests`."""

    def __init__(self, folder: Path):
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        identity = {
            "name": "test",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{service}.port{suffix}" for service in _SERVICES for suffix in ("", ".grpc")]
        ports = dict(zip(names, _free_ports(len(names))))
        flags = {
            **ports,
            **dict.fromkeys(("ip", "ip.bind", "s3.ip.bind"), "127.0.0.1"),
            **{f"{service}.localSocket": f"{service}.sock" for service in ("filer", "s3")},
            "dir": ".",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
            "master.telemetry": "false",
            "master.raftHashicorp": "true",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 64,
            "volume.minFreeSpace": 0,
        }
        command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
        with open(folder / "log", "w") as log:
            self._process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        self.requests = []
        self._relay = _Relay(ports["s3.port"], self.requests)
        self.endpoint = f"http://127.0.0.1:{self._relay.server_address[1]}"
        self.files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )
        self._wait_until_writable(folder / "log")

    @property
    def conf(self):
        """As Spark and Firesteel take it."""
        values = {
            "endpoint": self.endpoint,
            "endpoint.region": REGION,
            "access.key": KEY,
            "secret.key": SECRET,
        }
        return {
            f"spark.hadoop.fs.s3a.{key}": value
            for key, value in (values | {"path.style.access": "true"}).items()
        }

    @property
    def delta_options(self):
        values = {
            "ENDPOINT_URL": self.endpoint,
            "REGION": REGION,
            "ACCESS_KEY_ID": KEY,
            "SECRET_ACCESS_KEY": SECRET,
        }
        return {f"AWS_{key}": value for key, value in (values | {"ALLOW_HTTP": "true"}).items()}

    @property
    def iceberg_options(self):
        values = {
            "endpoint": self.endpoint,
            "region": REGION,
            "access-key-id": KEY,
            "secret-access-key": SECRET,
        }
        return {f"s3.{key}": value for key, value in values.items()}

    def stop(self):
        self._relay.shutdown()
        self._relay.server_close()
        self._process.kill()
        self._process.wait()

    def _wait_until_writable(self, log):
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline and self._process.poll() is None:
            with contextlib.suppress(OSError):
                self.files.create_dir(BUCKET)
                with self.files.open_output_stream(f"{BUCKET}/ready") as stream:
                    stream.write(b"yes")
                return
            time.sleep(0.2)
        self.stop()
        raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")


class _Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port, requests):
        super().__init__(("127.0.0.1", 0), None)
        self._port, self._requests = port, requests
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as server:
            threading.Thread(target=self._copy, args=(server, client), daemon=True).start()
            self._copy(client, server)

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if line := re.match(rb"([A-Z]+) (/\S*) HTTP/1", data):
                    asked = re.search(rb"(?i)\r\nrange: bytes=(\d+)-(\d+)", data)
                    size = int(asked[2]) - int(asked[1]) + 1 if asked else 0
                    self._requests.append((line[1].decode(), line[2].decode(), size))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
