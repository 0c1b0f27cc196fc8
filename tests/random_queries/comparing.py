"""Asks two engines the same random queries, and shrinks each query on which they differ."""

import contextlib
from collections import Counter
from itertools import islice
from typing import NamedTuple

from tests.random_queries.engines import VARIANTS, DuckDB, Failure, Firesteel, Rows, Spark
from tests.random_queries.queries import Generator

QUERIES_PER_SEED = 200
_SHRINKING_STEPS = 400


class Difference(NamedTuple):
    seed: int
    peer: str
    sql: str
    ours: Rows | Failure
    theirs: Rows | Failure

    def __str__(self):
        ours, theirs = self.ours, self.theirs
        if isinstance(ours, Rows) and isinstance(theirs, Rows):
            ours, theirs = (
                f"{a.types} {len(a.rows)} rows, only here: {list((Counter(a.rows) - Counter(b.rows)).items())[:4]}"
                for a, b in ((ours, theirs), (theirs, ours))
            )
        return f"seed {self.seed}: {self.sql}\n  Firesteel: {ours!s:.300}\n  {self.peer}: {theirs!s:.300}"


def verdict(ours, theirs, peer):
    """ "equal", "skipped" if there is nothing to compare, or else the kind of difference."""
    if isinstance(ours, Rows) and isinstance(theirs, Rows):
        if ours.rows != theirs.rows:
            return "rows"
        return "equal" if theirs.types in (None, ours.types) else "types"
    for answer in (ours, theirs) if peer in VARIANTS else (ours,):
        if isinstance(answer, Failure) and answer.message.startswith("[INTERNAL_ERROR"):
            return answer.message[:50]
    if isinstance(ours, Failure) and isinstance(theirs, Rows):
        # Engines may skip different values, but optimizing must not run into one that the plain plan avoids.
        return "skipped" if ours.is_of_data and peer != "unoptimized" else ours.message[:30]
    if isinstance(ours, Rows) and peer in VARIANTS and not theirs.is_of_data:
        return theirs.message[:30]
    return "skipped"


def _open(peer, seed, mode, port):
    if peer == "spark":
        return Spark(seed, mode, port)
    return DuckDB(seed) if peer == "duckdb" else Firesteel(seed, VARIANTS[peer] | mode)


def compare(seed, peers, tally, count=QUERIES_PER_SEED, port=None):
    """The differences on one seed's tables. The peers take turns, and `tally` counts the verdicts of each."""
    mode = {"spark.sql.ansi.enabled": "false"} if seed % 4 == 3 else {}
    peers = [peer for peer in peers if peer != "duckdb" or not mode]  # DuckDB has no lenient mode
    with contextlib.ExitStack() as stack:
        firesteel = stack.enter_context(contextlib.closing(Firesteel(seed, mode)))
        engines = {
            peer: stack.enter_context(contextlib.closing(_open(peer, seed, mode, port))) for peer in peers
        }
        for number in range(count if peers else 0):
            peer = peers[number % len(peers)]

            def ask(query, peer=peer):
                return firesteel.answer(str(query)), engines[peer].answer(str(query))

            query = Generator(f"{seed} {number}", portable=peer == "duckdb").statement()
            found = verdict(*ask(query), peer)
            tally[peer, found if found in ("equal", "skipped") else "different"] += 1
            if found not in ("equal", "skipped"):
                query = _shrunk(query, lambda other: verdict(*ask(other), peer) == found)  # noqa: B023
                yield Difference(seed, peer, str(query), *ask(query))


def _shrunk(query, still_differs):
    tried = set()
    while len(tried) < _SHRINKING_STEPS:
        for candidate in islice(query.simpler(), _SHRINKING_STEPS):
            if str(candidate) not in tried and (tried.add(str(candidate)) or still_differs(candidate)):
                query = candidate
                break
        else:
            break
    return query
