"""Work and results several times the size of the memory limit."""

import os
import resource
import signal
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from scripts.harness.server import serving
from scripts.harness.stress import check, expect
from scripts.harness.stress.target import Client, Target, values_of, wait_for

_PEAK_MB = 2000
_ROW_BYTES = 256
_PAD = f"lpad(string(k), {_ROW_BYTES - 8}, 'x')"
_SORT = "SELECT k, pad FROM big ORDER BY k"


def _big_table(target: Target, client: Client) -> int:
    """Makes `big`: 3 GB whose keys are 0 to n - 1, shuffled. Returns n."""
    n = int(3e9 * target.scale) // _ROW_BYTES // 2000 * 2000
    client.rows(
        f"CREATE TABLE IF NOT EXISTS big AS SELECT k, {_PAD} AS pad "
        f"FROM (SELECT id * 15485863 % {n} AS k FROM range({n}))"
    )
    return n


def _within_limit(work: Callable[[Client, int], None], target: Target) -> str:
    with target.client() as client:
        n = _big_table(target, client)
        target.forget_peak()
        work(client, n)
    expect(target.peak() < _PEAK_MB, f"resident memory reached {target.peak():.0f} MB")
    wait_for(lambda: not target.temporary_files(), "spill files stayed behind")
    return f"{n:,} rows, peak {target.peak():.0f} MB"


def _sort(client: Client, n: int) -> None:
    seen = 0
    for keys, pads in (map(values_of, page) for page in client.pages(client.start(_SORT))):
        expect(np.array_equal(keys, np.arange(seen, seen + len(keys))), f"out of order after row {seen}")
        expect(pads[-1].lstrip("x") == str(keys[-1]), f"a row was torn after row {seen}")
        seen += len(keys)
    expect(seen == n, f"{seen} rows of {n}")


def _answers(sql: str, expected: Callable[[int], tuple[int, ...]]) -> Callable[[Client, int], None]:
    return lambda client, n: client.answers(sql, [expected(n)])


def _total(n: int) -> int:
    return n * (n - 1) // 2


_WORK = {
    "3 GB sort": _sort,
    "3 GB grouping": _answers(
        "SELECT count(*), sum(least), max(n) FROM (SELECT min(k) AS least, count(*) AS n FROM big GROUP BY pad)",
        lambda n: (n, _total(n), 1),
    ),
    "3 GB distinct": _answers("SELECT count(DISTINCT pad) FROM big", lambda n: (n,)),
    "3 GB join": _answers(
        "SELECT count(*), count_if(a.pad = b.pad), sum(b.k) FROM big a JOIN big b ON a.k = b.k",
        lambda n: (n, n, _total(n)),
    ),
    "3 GB join, half of it on one key": _answers(
        "SELECT count(*), count_if(a.pad = b.pad) FROM big a JOIN big b ON a.k = if(b.k % 2 = 0, 0, b.k)",
        lambda n: (n, n // 2 + 1),
    ),
    "3 GB window": _answers(
        "SELECT count_if(place = k DIV 1000 + 1), sum(length(pad)) "
        "FROM (SELECT *, row_number() OVER (PARTITION BY k % 1000 ORDER BY k) AS place FROM big)",
        lambda n: (n, n * (_ROW_BYTES - 8)),
    ),
    "3 GB window over one partition": _answers(
        "SELECT count_if(place = k + 1), sum(length(pad)) "
        "FROM (SELECT *, row_number() OVER (ORDER BY k) AS place FROM big)",
        lambda n: (n, n * (_ROW_BYTES - 8)),
    ),
}
for _name, _work in _WORK.items():
    check("memory", _name)(partial(_within_limit, _work))


@check("memory", "a client that stops reading a sort does not keep its memory")
def _idle_reader(target: Target) -> str:
    def work(client: Client, n: int) -> None:
        with target.client() as idle:
            part = min(n, 1_500_000)
            pages = idle.pages(idle.start(f"SELECT k, pad FROM big WHERE k < {part} ORDER BY k"))
            seen = len(values_of(next(pages)[0]))
            _WORK["3 GB distinct"](client, n)
            expect(seen + sum(len(values_of(page[0])) for page in pages) == part, "the idle result lost rows")

    return _within_limit(work, target)


@check("memory", "what cannot spill fails alone")
def _too_large(target: Target) -> str:
    statements = [
        "SELECT length(repeat('abc', 1000000000 + int(id))) FROM range(2)",
        "SELECT sequence(1, 2000000000 + id) FROM range(2)",
        "SELECT hash(collect_list(id)) FROM range(1000000000)",
        f"SELECT hash(collect_list({_PAD})) FROM range(20000000) AS r(k)",
    ]
    target.forget_peak()
    with target.client() as client:
        conditions = {client.refusal(sql).partition("]")[0][1:] for sql in statements}
        # Each of these rows fits, though a batch of them does not.
        client.answers(
            "SELECT sum(length(repeat(string(id), 1000000))) FROM range(1000, 1500)", [(2 * 10**9,)]
        )
    expect(target.peak() < _PEAK_MB, f"resident memory reached {target.peak():.0f} MB")
    return f"{', '.join(sorted(conditions))}; peak {target.peak():.0f} MB"


@check("memory", "a disk that takes no more fails the statement alone")
def _full_disk(target: Target) -> str:
    """A limit on the size of the server's files stands in for the full disk."""
    with target.client() as client:
        usual = resource.prlimit(target.server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(target.server.pid, resource.RLIMIT_FSIZE, (1 << 20, usual[1]))
        try:
            refusal = client.refusal("SELECT uuid() AS u FROM range(60000000) ORDER BY u")
        finally:
            resource.prlimit(target.server.pid, resource.RLIMIT_FSIZE, usual)
        client.answers("SELECT 1", [(1,)])
    wait_for(lambda: not target.temporary_files(), "spill files stayed behind")
    return refusal[:100]


@check("memory", "a killed server leaves no spill files past the next start")
def _crash(target: Target) -> str:
    with serving("--memory-limit", "200MB") as victim:
        doomed = Target(victim, target.temporary)
        with doomed.client() as client:
            client.start("SELECT uuid() AS u FROM range(60000000) ORDER BY u", runAsync=True)
            wait_for(doomed.temporary_files, "it never spilled", 300)
            os.kill(victim.pid, signal.SIGKILL)
    with serving() as successor:
        wait_for(
            lambda: not Target(successor, target.temporary).temporary_files(), "spill files stayed behind"
        )
    return "none left"


@check("streaming", "a 4 GB result streams in flat memory")
def _large_result(target: Target) -> str:
    n, seen, levels = int(4e9 * target.scale) // _ROW_BYTES, 0, []
    with target.client() as client:
        client.rows(f"SELECT k, {_PAD} FROM range(200000) AS r(k)")
        started = time.monotonic()
        for page in client.pages(client.start(f"SELECT k, {_PAD} FROM range({n}) AS r(k)")):
            if not seen:
                first_page = time.monotonic() - started
            keys = values_of(page[0])
            expect((keys[0], keys[-1]) == (seen, seen + len(keys) - 1), f"out of order after row {seen}")
            seen += len(keys)
            levels.append(target.resident())
    early, late = max(levels[: len(levels) // 4 + 1]), max(levels)
    expect(seen == n, f"{seen} rows of {n}")
    expect(late - early < 150 and late < 1000, f"resident memory went from {early:.0f} to {late:.0f} MB")
    expect(first_page < 2 * target.patience, f"the first page took {first_page:.1f} s")
    wait_for(lambda: not target.temporary_files(), "its spool stayed behind")
    return (
        f"first page in {first_page:.2f} s; at most {early:.0f} MB in the first quarter, {late:.0f} MB in all"
    )


@check("streaming", "clients that stop reading hold no worker, and stay within the limit")
def _unread_results(target: Target) -> str:
    target.forget_peak()
    with target.client() as idle, target.client() as other:
        sql = f"SELECT k, {_PAD} FROM range(1000000000) AS r(k)"
        results = [idle.pages(idle.start(sql), 1000) for _ in range(40)]
        for pages in results:
            next(pages)
        target.server.wait_until_idle()
        other.answers("SELECT sum(id % 7) FROM range(70000000)", [(210_000_000,)])
        expect(all(values_of(next(pages)[0])[0] == 1000 for pages in results), "a result did not go on")
    expect(target.peak() < _PEAK_MB, f"resident memory reached {target.peak():.0f} MB")
    return f"40 results left unread, peak {target.peak():.0f} MB"
