"""How many rows go into a cached batch.

Each batch costs a scan some Python under the GIL, so a large table scans much faster, and on more cores, in few
large batches. But every thread needs several, a batch must be small beside the memory limit, and its bounds
rule out less the more rows it has.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby

from catalyst.sources.base import Split
from columnar import Batch
from columnar.cache.batch import CacheOptions

MOST_ROWS = 1 << 19
_BATCHES_PER_THREAD = 3
_BATCHES_IN_MEMORY = 64
"""For each thread, so many stored batches fit in the memory limit."""


def is_worth_joining(options: CacheOptions, splits: Sequence[Split]) -> bool:
    """A small table keeps its splits apart."""
    return options.may_grow and sum(split.rows or 0 for split in splits) > 2 * options.batch_rows


def grown_rows(options: CacheOptions, rows: int, size: int, threads: int, memory_limit: int) -> int:
    """For a table of `rows` that take `size` bytes when compressed."""
    if not options.may_grow:
        return options.batch_rows
    fitting = memory_limit * rows // (_BATCHES_IN_MEMORY * threads * max(size, 1))
    return max(min(-(-rows // (_BATCHES_PER_THREAD * threads)), fitting, MOST_ROWS), options.batch_rows)


def neighbours(splits: Sequence[Split], rows: int) -> Iterator[list[Split]]:
    """Runs of about `rows` each, and as even as they can be. A run stays within one partition's folder."""
    for _, same_folder in groupby(splits, lambda split: posixpath.dirname(split.path)):
        members = list(same_folder)
        lengths = [rows if split.rows is None else split.rows for split in members]
        total = max(sum(lengths), 1)
        count = -(-total // rows)
        runs: dict[int, list[Split]] = {}
        for split, length, end in zip(members, lengths, accumulate(lengths)):
            runs.setdefault((end - length // 2) * count // (total + 1), []).append(split)
        yield from runs.values()


def joined(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    """Neighbours together until they have `rows`. A column is put together only when it is read."""
    pending: list[Batch] = []
    length = 0
    for batch in batches:
        pending.append(batch)
        if (length := length + batch.length) >= rows:
            yield Batch.lazily_joined(pending)
            pending, length = [], 0
    if pending:
        yield Batch.lazily_joined(pending)
