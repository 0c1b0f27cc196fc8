"""The functions that tell which grouping set a row belongs to.

Their binders only check a call and give its type: the analyzer supplies the value, from the query's sets.
"""

from catalyst.expressions.base import Expression, Literal
from catalyst.expressions.function import Invocation, Kind, function
from columnar.types import BIGINT, TINYINT


@function("grouping", arity=1, kind=Kind.AGGREGATE)
def grouping(call: Invocation) -> Expression:
    """1 in the rows whose grouping set leaves out this key, and 0 in the others.

    > SELECT k, grouping(k) FROM VALUES ('x') AS t(k) GROUP BY ROLLUP (k) ORDER BY 2
    x | 0
    NULL | 1
    """
    return Literal(None, TINYINT)


@function("grouping_id", arity=(0, None), kind=Kind.AGGREGATE)
def grouping_id(call: Invocation) -> Expression:
    """A bit for each grouping key, set where the row's grouping set leaves it out. The last key is the lowest bit.

    > SELECT a, b, grouping_id() FROM VALUES (1, 2) AS t(a, b) GROUP BY ROLLUP (a, b) ORDER BY 3
    1 | 2 | 0
    1 | NULL | 1
    NULL | NULL | 3
    """
    return Literal(None, BIGINT)
