"""Changing the files in plain folders whole or not at all, and without failing the queries that read them.

    stage     new files are written under a hidden name, which the journal lists
    swap      the journal lists every move; new files move in, then old ones move under the hidden name
    commit    one transaction strikes the moves from the journal and changes the catalog
    clean up  the hidden folder goes, once no earlier snapshot is left to read the old files in it

After a failure, or at the next start, whatever moves the journal still lists are undone.

An object store cannot move files. There they are staged on the local disk and uploaded, which is undone by
deleting them. The commit puts the old ones in the journal, and they are deleted at once or at the next start.
"""

from __future__ import annotations

import logging
import os
import shutil
import tempfile
import threading
import uuid
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field

from catalyst.catalog.definitions import new_key
from catalyst.catalog.errors import WarehouseError
from catalyst.catalog.store import Store, Transaction
from catalyst.sources import storage
from catalyst.sources.errors import WriteFailed
from catalyst.sources.stores.objects import forget_listings
from catalyst.sources.stores.urls import is_url

log = logging.getLogger(__name__)


@dataclass
class Plan:
    """One entry of the journal."""

    hidden: list[str] = field(default_factory=list)
    moves: list[tuple[str, str]] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """To remove if they are empty in the end, parents first."""
    unwanted: list[str] = field(default_factory=list)
    """Objects: until the commit the new ones, and after it the old ones."""

    def undo(self) -> None:
        if self.unwanted:
            storage.remove(self.unwanted)
        for source, target in reversed(self.moves):
            if os.path.lexists(target) and not os.path.lexists(source):
                os.rename(target, source)

    def sync(self) -> None:
        changed = [*self.folders, *(path for move in self.moves for path in move)]
        for folder in {os.path.dirname(path) for path in changed}:
            with suppress(FileNotFoundError):
                storage.sync(folder)

    def clean_up(self) -> None:
        for folder in self.hidden:
            shutil.rmtree(_on_disk(folder), ignore_errors=True)
        for folder in reversed(self.folders):
            with suppress(OSError):
                os.rmdir(folder)


def _on_disk(hidden: str) -> str:
    """Where a hidden folder really is."""
    if not is_url(hidden):
        return hidden
    return os.path.join(tempfile.gettempdir(), f"firesteel-upload-{uuid.uuid5(uuid.NAMESPACE_URL, hidden)}")


class Era:
    """The time between two swaps in a folder. Holding one keeps the files that all later swaps retire."""

    def __init__(self) -> None:
        self.retired: dict[str, str] = {}
        """Where each file went when this era ended."""
        self.next: Era | None = None
        self.swap: Swap | None = None

    def find(self, path: str) -> str | None:
        era: Era | None = self
        while era and path not in era.retired:
            era = era.next
        return era.retired[path] if era else None


class Location:
    """A table's folder. Listing it and swapping its files exclude each other."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.era = Era()


class Swaps:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._locations: dict[str, Location] = {}
        self._cleanups: dict[str, tuple[weakref.finalize, list[str]]] = {}
        self._half_done: dict[str, Plan] = {}
        for id, entry in store.swaps():
            self.roll_back(id, Plan(**entry))

    def roll_back(self, id: str, plan: Plan) -> None:
        """It never raises, since the disk that failed the write may well fail this too."""
        try:
            plan.undo()
        except OSError as error:
            log.error("Could not undo an unfinished write in %s: %s", plan.hidden[0], error)
            self._half_done[id] = plan
            return
        self._half_done.pop(id, None)
        plan.clean_up()
        with suppress(OSError, WarehouseError):  # undoing it again at the next start does no harm
            plan.sync()
            with self.store.transaction() as transaction:
                transaction.journal(id, None)

    def check_whole(self, path: str) -> None:
        """Refuse a folder with half a write in it. Call it with the location's lock held."""
        for id, plan in list(self._half_done.items()):
            if path in map(os.path.dirname, plan.hidden):
                self.roll_back(id, plan)
                if id in self._half_done:
                    raise WriteFailed(path=path, problem="an unfinished write must first be undone there")

    def location(self, path: str) -> Location:
        return self._locations.get(path) or self._locations.setdefault(path, Location())

    def clean_up_after(self, id: str, swap: Swap, hidden: list[str]) -> weakref.finalize:
        """Remove the hidden folders once nothing holds `swap`, or when the result is called."""
        cleanup = weakref.finalize(swap, Plan(hidden).clean_up)
        self._cleanups[id] = cleanup, hidden
        return cleanup

    def forget_finished(self, transaction: Transaction) -> None:
        """Cleaning up is the garbage collector's doing, which must not start a transaction itself."""
        for id, (cleanup, hidden) in list(self._cleanups.items()):
            # A finalizer is dead from the moment that it starts, and another thread may still be in it.
            if not cleanup.alive and not any(os.path.lexists(_on_disk(folder)) for folder in hidden):
                transaction.journal(id, None)
                del self._cleanups[id]

    def close(self) -> None:
        for cleanup, _ in list(self._cleanups.values()):
            cleanup()


class Swap:
    """One statement's changes to plain folders."""

    def __init__(self, swaps: Swaps) -> None:
        self._swaps = swaps
        self._id = new_key()
        self._plan = Plan()
        self._retired: dict[str, str] = {}
        self._uploads: list[tuple[str, str]] = []
        self._old_objects: set[str] = set()
        self._emptied: list[str] = []
        self._locations: set[str] = set()

    def staging(self, folder: str) -> str:
        """A hidden folder in `folder`, and so on its file system."""
        hidden = f"{folder}/_firesteel-{self._id}"
        if hidden not in self._plan.hidden:
            self._plan.hidden.append(hidden)
            self._note_missing(folder)
            self._record()
            os.makedirs(_on_disk(hidden), 0o700 if is_url(hidden) else 0o777)
            forget_listings()
        return _on_disk(hidden)

    def touch(self, location: str) -> None:
        self._locations.add(location)

    def add(self, staged: str, target: str) -> None:
        if is_url(target):
            self._uploads.append((staged, target))
            self._plan.unwanted.append(target)
            return
        self._note_missing(os.path.dirname(target))
        self._plan.moves.append((staged, target))

    def retire(self, files: Iterable[str], root: str) -> None:
        for path in files:
            if is_url(path):
                self.staging(root)  # by which the journal knows the folder
                self._old_objects.add(path)
            elif path not in self._retired:
                # Without its extension, so that not even a recursive glob takes it for data.
                codec = os.path.splitext(path)[1] if path.endswith((".gz", ".bz2", ".zst")) else ""
                self._retired[path] = f"{self.staging(root)}/{len(self._retired)}.old{codec}"
                folder = os.path.dirname(path)
                while folder.startswith(f"{root}/"):
                    self._emptied.append(folder)
                    folder = os.path.dirname(folder)

    @contextmanager
    def committing(self) -> Iterator[Transaction]:
        """Make the moves, and yield the transaction that makes them last."""
        locations = [self._swaps.location(path) for path in sorted(self._locations)]
        for location in locations:
            location.lock.acquire()
        try:
            for path in self._locations:
                self._swaps.check_whole(path)
            self._move()
            with self._swaps.store.transaction() as transaction:
                yield transaction
                if self._plan.hidden:
                    transaction.journal(
                        self._id, asdict(Plan(self._plan.hidden, unwanted=[*self._old_objects]))
                    )
            self._finish(locations)
        except BaseException:
            self.abandon()  # before anyone lists the folders again
            raise
        finally:
            for location in locations:
                location.lock.release()

    def abandon(self) -> None:
        plan, self._plan = self._plan, Plan()
        if plan.hidden:
            self._swaps.roll_back(self._id, plan)

    def _move(self) -> None:
        self._plan.moves += self._retired.items()
        if self._plan.moves or self._uploads:
            self._record()
            storage.put(self._uploads)
            for source, target in self._plan.moves:
                os.makedirs(os.path.dirname(target), exist_ok=True)
                os.rename(source, target)
        self._plan.sync()

    def _finish(self, locations: list[Location]) -> None:
        plan, self._plan = self._plan, Plan()
        if not plan.hidden:
            return
        if self._old_objects:
            self._swaps.roll_back(self._id, Plan(plan.hidden, unwanted=[*self._old_objects]))
            for path in self._locations:
                self._swaps.check_whole(path)
        Plan(folders=sorted(set(self._emptied))).clean_up()
        cleanup = self._swaps.clean_up_after(self._id, self, plan.hidden)
        if not self._retired:
            cleanup()
            return
        for location in locations:
            ended, location.era = location.era, Era()
            ended.retired, ended.next, ended.swap = self._retired, location.era, self

    def _note_missing(self, folder: str) -> None:
        missing = []
        while not is_url(folder) and not os.path.exists(folder):
            missing.append(folder)
            folder = os.path.dirname(folder)
        self._plan.folders += reversed(missing)

    def _record(self) -> None:
        with self._swaps.store.transaction() as transaction:
            self._swaps.forget_finished(transaction)
            transaction.journal(self._id, asdict(self._plan))
