"""Each rule as SQL before and SQL after, and the case that it must leave alone."""

import pytest

from catalyst.cache.canonical import canonical
from catalyst.logical.operators import Aggregate, Expand, Filter, Join, JoinKind, LocalRelation
from catalyst.optimizer.shared_tables import SharedTable

SAME_PLAN = {
    "constants fold": ("SELECT id FROM t WHERE k > 1 + 1 AND true", "SELECT id FROM t WHERE k > 2"),
    "negation moves inward": (
        "SELECT id FROM t WHERE NOT (k > 1 OR id = 2)",
        "SELECT id FROM t WHERE k <= 1 AND id <> 2",
    ),
    "a key is tested before grouping": (
        "SELECT k, count(*) AS n FROM t GROUP BY k HAVING k > 1 AND n > 9",
        "SELECT k, count(*) AS n FROM t WHERE k > 1 GROUP BY k HAVING n > 9",
    ),
    "a filter enters each side of a join": (
        "SELECT id FROM t, u WHERE k = uk AND y > 2 AND id < 9",
        "SELECT id FROM (SELECT * FROM t WHERE id < 9) JOIN (SELECT * FROM u WHERE y > 2) ON k = uk",
    ),
    "a filter that rejects NULL makes an outer join inner": (
        "SELECT id FROM t LEFT JOIN u ON k = uk WHERE y > 2",
        "SELECT id FROM t JOIN u ON k = uk WHERE y > 2",
    ),
    "a term common to all branches becomes the join's key": (
        "SELECT id FROM t, u WHERE (k = uk AND id > y) OR (k = uk AND x > y)",
        "SELECT id FROM t JOIN u ON k = uk AND (id > y OR x > y)",
    ),
    "a filter enters a union": (
        "SELECT * FROM (SELECT uk FROM u UNION ALL SELECT wk FROM w) WHERE uk > 1",
        "SELECT uk FROM u WHERE uk > 1 UNION ALL SELECT wk FROM w WHERE wk > 1",
    ),
    "unread columns go": ("SELECT id FROM (SELECT id, upper(s), k + 1 FROM t)", "SELECT id FROM t"),
}
FILTER_STAYS_ABOVE = {
    "an aggregate without keys": ("SELECT count(*) AS n FROM t HAVING n > 0", Aggregate),
    "an outer join, if it lets NULL pass": ("SELECT id FROM t LEFT JOIN u ON k = uk WHERE y IS NULL", Join),
    "a join, if it can raise": ("SELECT id FROM t LEFT SEMI JOIN u ON k = uk WHERE 1 / k > 0", Join),
}


def optimized(db, query):
    return db.context.execute(query).optimizedPlan


def nodes(db, query, kind):
    return [node for node in optimized(db, query).walk_all() if isinstance(node, kind)]


def assert_same_rows_unoptimized(db, query):
    plain = db("SET spark.sql.optimizer.excludedRules = *", query)
    assert sorted(map(repr, db("RESET spark.sql.optimizer.excludedRules", query))) == sorted(map(repr, plain))


@pytest.mark.parametrize("case", SAME_PLAN)
def test_rewrites(tables, case):
    before, after = (canonical(optimized(tables, query)) for query in SAME_PLAN[case])
    assert before == after


@pytest.mark.parametrize("case", FILTER_STAYS_ABOVE)
def test_a_filter_stays_above(tables, case):
    query, kind = FILTER_STAYS_ABOVE[case]
    (kept,) = nodes(tables, query, Filter)
    assert kept.contains(kind)


@pytest.mark.parametrize("ending", ["WHERE 1 = 0", "LIMIT 0", "JOIN (SELECT * FROM u WHERE false) ON k = uk"])
def test_a_query_without_rows_reads_nothing(tables, ending):
    assert isinstance(optimized(tables, f"SELECT * FROM t {ending}"), LocalRelation)


def test_joins_are_ordered_without_a_cross_product(tables):
    joins = nodes(tables, "SELECT id FROM u, w, t WHERE k = uk AND id = wk", Join)
    assert [len(join.condition.references) for join in joins] == [2, 2]
    assert "wk" in str(joins[-1].condition)


def test_a_correlated_subquery_becomes_a_join(tables):
    query = "SELECT uk FROM u WHERE EXISTS (SELECT 1 FROM t WHERE k = uk AND x > y)"
    assert [join.kind for join in nodes(tables, query, Join)] == [JoinKind.SEMI]


def test_a_repeated_aggregate_runs_once(tables):
    totals = "(SELECT k, sum({}) AS total FROM t GROUP BY k)"
    query = f"SELECT k FROM {totals} WHERE total = (SELECT max(total) FROM {totals})"
    assert len({use.key for use in nodes(tables, query.format("x", "x"), SharedTable)}) == 1
    assert_same_rows_unoptimized(tables, query.format("x", "x"))
    assert not nodes(tables, query.format("x", "id"), SharedTable)
    assert not nodes(
        tables, query.format("x", "x").replace("FROM t", "FROM t WHERE rand(1) < 0.5"), SharedTable
    )


@pytest.mark.parametrize(("second", "filtered"), [("b.k = 2 AND b.n > 0", True), ("b.n > 0", False)])
def test_a_shared_table_holds_only_the_rows_that_some_use_wants(tables, second, filtered):
    query = f"""WITH c AS (SELECT k, s, count(*) AS n FROM t GROUP BY k, s)
        SELECT * FROM c AS a JOIN c AS b USING (s) WHERE a.k = 1 AND {second}"""
    (aggregate,) = nodes(tables, query, Aggregate)
    assert aggregate.contains(Filter) == filtered
    assert_same_rows_unoptimized(tables, query)


@pytest.mark.parametrize(
    "sets", ["ROLLUP (k, s, id % 2)", "CUBE (k, s)", "GROUPING SETS ((k), (s), (k), ())"]
)
@pytest.mark.parametrize("where", ["true", "id % 2 = 5 OR id < 0 OR s > '9' OR rand() < 0"])
def test_grouping_sets_come_from_finer_ones(tables, sets, where):
    calls = "count(*), count(x), sum(id), avg(x), min(s), max(x) FILTER (WHERE k = 1)"
    query = f"SELECT k, s, grouping_id(), {calls} FROM t WHERE {where} GROUP BY {sets}"
    assert where != "true" or not nodes(tables, query, Expand)
    assert_same_rows_unoptimized(tables, query)


def test_distinct_counts_cannot_come_from_finer_ones(tables):
    assert nodes(tables, "SELECT count(DISTINCT x) FROM t GROUP BY ROLLUP (k, s)", Expand)


@pytest.mark.parametrize(
    ("call", "steps"), [("sum(x), count(*), max(id)", 2), ("sum(id * 2)", 1), ("sum(n)", 1)]
)
def test_facts_are_grouped_before_a_large_table_names_them(tables, call, steps):
    tables("CACHE TABLE names AS SELECT id % 20000 AS n, 'name' || id % 7 AS name FROM range(21000)")
    tables("CACHE TABLE facts AS SELECT a.id, x, a.id % 900 AS f FROM t AS a, range(3)")
    query = f"SELECT name, {call} FROM facts JOIN names ON f = n GROUP BY name"
    assert len(nodes(tables, query, Aggregate)) == steps
    assert_same_rows_unoptimized(tables, query)
    tables("DROP VIEW names", "DROP VIEW facts")


def test_an_inner_join_above_makes_an_outer_join_inner(tables):
    query = "SELECT id FROM t LEFT JOIN u ON k = uk JOIN w ON y {} wk"
    assert {join.kind for join in nodes(tables, query.format("="), Join)} == {JoinKind.INNER}
    assert JoinKind.LEFT in {join.kind for join in nodes(tables, query.format("<=>"), Join)}
