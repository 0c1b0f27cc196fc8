"""What the HTTP port serves beside Thrift and /health."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flask import Flask

if TYPE_CHECKING:
    from thriftserver.server import Server


def create_app(server: Server) -> Flask:
    app = Flask(__name__)

    @app.get("/")
    def index() -> tuple[str, dict[str, str]]:
        return "Firesteel serves Thrift at /cliservice, and /health.\n", {"Content-Type": "text/plain"}

    return app
