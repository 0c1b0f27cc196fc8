"""Answers that differ from Spark's on purpose, and so cannot be recorded from it. docs/sql.md lists them."""

import pytest


@pytest.mark.parametrize(
    "taken", ["map_keys(m)[0]", "map_values(m)[0]", "try_element_at(map(1, 'AB' COLLATE UTF8_LCASE), 1)"]
)
def test_a_string_taken_from_a_map_is_compared_by_its_collation(sql, taken):
    maps = "SELECT map('AB' COLLATE UTF8_LCASE, 'Ab' COLLATE UTF8_LCASE) AS m"
    assert sql(f"SELECT {taken} = 'ab' FROM ({maps})") == [(True,)]
