import pytest

from catalyst.errors import Unsupported


@pytest.fixture
def files(tmp_path, sql):
    (tmp_path / "a b.json").write_text('{"n": 1}\n{"n": 2}\n')
    (tmp_path / "c.json").write_text('{"n": 3}\n')
    sql(f"CREATE TEMPORARY VIEW t AS SELECT * FROM json.`{tmp_path}`")
    return f"file://{tmp_path}/a%20b.json", f"file://{tmp_path}/c.json"


def test_each_row_names_its_file(sql, files):
    a, c = files
    for _ in range(3):  # by then from the automatic cache
        assert sql("SELECT n, input_file_name() FROM t ORDER BY n DESC LIMIT 2") == [(3, c), (2, a)]
    assert sql("SELECT input_file_name() FROM t LIMIT 3") == [(a,), (a,), (c,)]
    assert sql("SELECT n FROM t WHERE input_file_name() LIKE '%c.json'") == [(3,)]
    assert sql("SELECT input_file_name() AS f, count(*) FROM t GROUP BY f ORDER BY f") == [(a, 2), (c, 1)]


def test_names_from_a_subquery_pass_through_a_join(sql, files):
    named = "(SELECT n, input_file_name() AS f FROM t)"
    assert sql(f"SELECT x.f, y.f FROM {named} x JOIN {named} y ON x.n = y.n - 2") == [files]


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT input_file_name() FROM t x JOIN t y USING (n)",
        "SELECT input_file_name(), rank() OVER (ORDER BY n) FROM t",
        "CREATE TABLE copy AS SELECT input_file_name() AS f FROM t WHERE n IN (SELECT n FROM t)",
    ],
)
def test_it_is_refused_where_the_file_is_no_longer_known(sql, files, statement):
    with pytest.raises(Unsupported, match="input_file_name"):
        sql(statement)
