"""Copies the warehouse while it is in use. The copy is itself a warehouse: serving it is the restore."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from catalyst.catalog.folder import CATALOG_FILE, DATA_FOLDER, LAKE_FOLDER
from catalyst.catalog.store import Store
from thriftserver.errors import BadRequest


def back_up(store: Store, target: Path) -> dict[str, Any]:
    """`target` appears whole or not at all, with the tables as they were at one moment."""
    try:
        target = target.resolve()
        if store.folder.path and target.is_relative_to(store.folder.path):
            raise BadRequest(problem="A backup cannot be put inside the warehouse.")
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise BadRequest(problem=f"{target} exists already. A backup needs a new or empty folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as staging:
            copy = Path(staging, "warehouse")
            copy.mkdir(mode=0o700)
            summary = _copy(store, copy)
            for path in [*copy.rglob("*"), copy]:
                _sync(path)
            copy.rename(target)
        _sync(target.parent)
    except (OSError, ValueError) as error:
        raise BadRequest(problem=f"Cannot write the backup to {target}: {error}") from None
    return {"path": str(target), **summary}


def _copy(store: Store, folder: Path) -> dict[str, Any]:
    with store.copied_to(folder / CATALOG_FILE) as commits:
        for commit in commits:
            for file in commit.files:
                copied = folder / DATA_FOLDER / commit.table.key / file.name
                copied.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(store.folder.of_table(commit.table.key) / file.name, copied)
            if commit.table.is_lake and not commit.table.location:
                name = f"{LAKE_FOLDER}/{commit.table.format}-{commit.table.key}"
                _copy_lake_table(store.folder.root / name, folder / name)
        external = sorted(f"{c.table.database}.{c.table.name}" for c in commits if c.table.location)
        return {
            "tables": len(commits),
            "files": sum(len(commit.files) for commit in commits),
            "bytes": sum(file.size for commit in commits for file in commit.files),
            "external_tables": external,
        }


def _copy_lake_table(source: Path, target: Path) -> None:
    """The log goes first, so that every file that the copied log names is there to be copied next."""
    hidden = shutil.ignore_patterns(".*")
    log = "_delta_log" if (source / "_delta_log").is_dir() else "metadata"
    shutil.copytree(source / log, target / log, ignore=hidden)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*", log), dirs_exist_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
