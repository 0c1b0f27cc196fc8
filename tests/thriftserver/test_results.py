import random
import tempfile

import pytest

from columnar.memory import MemoryBudget
from thriftserver.errors import CannotRewind
from thriftserver.options import Limits
from thriftserver.results import ResultBuffer
from thriftserver.wire.rowsets import Chunk

NO_CAP = 1 << 40


def buffer_of(sizes, row_bytes=1000, pulled=None, budget=None, **limits):
    def chunks():
        start = 0
        for size in sizes:
            if pulled is not None:
                pulled.append(size)
            yield Chunk(list(range(start, start + size)), size, size * row_bytes)
            start += size

    return ResultBuffer(chunks(), Limits(**limits), budget or MemoryBudget(NO_CAP))


def read(buffer, start, count, max_bytes=NO_CAP):
    return [row for chunk, a, b in buffer.page(start, count, max_bytes).pieces for row in chunk.content[a:b]]


@pytest.mark.parametrize("seed", range(20))
def test_any_walk_through_a_result_reads_the_right_rows(seed):
    chance = random.Random(seed)
    sizes = [chance.randint(1, 300) for _ in range(chance.randint(0, 30))]
    buffer, expected = buffer_of(sizes), list(range(sum(sizes)))
    for _ in range(60):
        start = buffer.position if chance.random() < 0.8 else chance.randint(0, buffer.position)
        count = chance.randint(1, 500)
        assert read(buffer, start, count) == expected[start : start + count]
    buffer.close()


def test_chunks_are_pulled_only_as_pages_need_them():
    pulled = []
    buffer = buffer_of([100] * 50, pulled=pulled)
    read(buffer, 0, 150)
    assert len(pulled) == 2


def test_only_unread_rows_and_a_small_result_count_against_the_memory_limit():
    budget = MemoryBudget(450_000)
    buffer = buffer_of([100] * 50, budget=budget)
    buffer.prefetch(5000)
    assert (buffer.produced, budget.used) == (500, 400_000)
    assert read(buffer, 0, 5000) == list(range(5000))
    assert budget.used == 200_000
    buffer.close()
    assert budget.used == 0


def test_a_page_is_cut_at_its_size_but_never_to_nothing():
    buffer = buffer_of([100])
    assert len(read(buffer, 0, 100, max_bytes=10_500)) == 10
    assert read(buffer, 10, 100, max_bytes=1) == [10]


@pytest.mark.parametrize("cause", ["limit", "full disk"])
def test_without_the_spool_only_rewinding_fails(cause, monkeypatch):
    if cause == "full disk":
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b"))  # noqa: SIM115
    buffer = buffer_of([100] * 20, rewind_bytes=500_000 if cause == "limit" else NO_CAP)
    assert read(buffer, 0, 1250) == list(range(1250))
    with pytest.raises(CannotRewind):
        read(buffer, 0, 10)
    assert read(buffer, buffer.position, 5000) == list(range(1250, 2000))
    assert buffer.at_end
    assert read(buffer, buffer.position, 10) == []
    with pytest.raises(CannotRewind):
        read(buffer, 0, 10)
