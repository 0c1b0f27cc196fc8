"""Keeps the server's own files out of the folders that SQL may reach, where no grant would guard them."""

from __future__ import annotations

import os
from pathlib import Path

from thriftserver.options import ServerOptions, StartupError


def exposing_folder(options: ServerOptions, path: Path) -> Path | None:
    """The warehouse, served path or --allow-path folder through which SQL reaches `path`, if any."""
    real = Path(os.path.realpath(path))
    reachable = (
        Path(folder) for folder in (options.warehouse, *options.paths, *options.allowed_paths) if folder
    )
    return next((folder for folder in reachable if real.is_relative_to(os.path.realpath(folder))), None)


def check_private_files(options: ServerOptions) -> None:
    for name in ("users", "tls_key", "init", "log_file"):
        if (file := getattr(options, name)) and (folder := exposing_folder(options, file)):
            flag = f"--{name.replace('_', '-')}"
            raise StartupError(f"Any user's SQL could reach {flag} {file}: move it out of {folder}.")
