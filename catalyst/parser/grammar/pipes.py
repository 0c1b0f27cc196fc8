"""The `|>` operators. Set operations among them are in `queries`."""

from __future__ import annotations

from catalyst.errors import ParseError, Unsupported
from catalyst.expressions.base import Expression
from catalyst.logical.unresolved import Aliased, As, ColumnName, GroupBy, GroupingSets, Name, Pipe
from catalyst.parser.errors import SqlSyntaxError
from catalyst.parser.grammar.calls import Windows
from catalyst.parser.grammar.expressions import Expressions
from catalyst.parser.grammar.queries import Clauses, Head, Suffix, organized
from catalyst.parser.notation import GREEDY, plain_rule, rule


class SeveralClauses(ParseError):
    condition, sqlstate = "MULTIPLE_QUERY_RESULT_CLAUSES_WITH_PIPE_OPERATORS", "42000"
    template = "{first} and {second} each need a |> of their own."


plain_rule("query_step : '|>' (pipe|join|pivot|unpivot|sample)")


@rule("pipe : head [pipe_grouping] [windows]", GREEDY)
def select(head: Head, group_by: GroupBy | None, windows: Windows | None) -> Suffix:
    return lambda child: Pipe("select", child, head.items, group_by, windows or (), head.distinct)


@rule("pipe : EXTEND named_expression,+")
def extend(items: Expressions) -> Suffix:
    return lambda child: Pipe("extend", child, items)


@rule("pipe : SET (dotted '=' expression),+")
def assign(assignments: tuple[tuple[Name, Expression], ...]) -> Suffix:
    if any(len(name) > 1 for name, _ in assignments):
        raise SqlSyntaxError(problem="|> SET takes the bare names of columns")
    return lambda child: Pipe("set", child, tuple(As(value, name) for name, value in assignments))


@rule("pipe : DROP dotted,+")
def drop(names: tuple[Name, ...]) -> Suffix:
    return lambda child: Pipe("drop", child, tuple(map(ColumnName, names)))


@rule("pipe : AS name")
def rename(name: str) -> Suffix:
    return lambda child: Aliased(child, name)


@rule("pipe : WHERE expression [windows]", GREEDY)
def where(condition: Expression, windows: Windows | None) -> Suffix:
    if windows:
        raise Unsupported(sub="CLAUSE_WITH_PIPE_OPERATORS", feature="WINDOW in |> WHERE")
    return lambda child: Pipe("where", child, (condition,))


@rule("pipe : ending+", GREEDY)
def organize(clauses: Clauses) -> Suffix:
    words = [keywords for keywords, _ in clauses]
    if "WINDOW" in words:
        raise Unsupported(sub="CLAUSE_WITH_PIPE_OPERATORS", feature="|> WINDOW")
    if len(words) > 1 and words not in (["LIMIT", "OFFSET"], ["DISTRIBUTE BY", "SORT BY"]):
        raise SeveralClauses(first=words[0], second=words[1])
    return lambda child: organized(child, clauses)


@rule("pipe : AGGREGATE [named_expression,+] [pipe_grouping]", GREEDY)
def aggregate(items: Expressions | None, group_by: GroupBy | None) -> Suffix:
    if not items and not group_by:
        raise SqlSyntaxError(problem="|> AGGREGATE needs an aggregate or a GROUP BY")
    return lambda child: Pipe("aggregate", child, items or (), group_by)


@rule("pipe_grouping : GROUP BY (named_expression|grouping),+ [WITH ROLLUP|WITH CUBE|grouping_sets]", GREEDY)
def grouping(items: Expressions, suffix: object) -> GroupBy:
    if suffix or any(isinstance(item, GroupingSets) for item in items):
        feature = "ROLLUP, CUBE or GROUPING SETS after |>"
        raise Unsupported(sub="PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE", feature=feature)
    return GroupBy(items)
