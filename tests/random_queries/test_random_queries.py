"""A quick run of what `scripts/compare` does at length."""

from collections import Counter

import pytest

from tests.random_queries.comparing import compare
from tests.random_queries.engines import VARIANTS


@pytest.mark.parametrize("peer", ["duckdb", *VARIANTS])
def test_random_queries_have_the_same_answers(peer):
    tally = Counter()
    differences = list(compare(len(peer) * 4, [peer], tally, count=60))
    assert not differences, "\n".join(map(str, differences))
    assert tally[peer, "equal"] > 30
