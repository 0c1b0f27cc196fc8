"""Operators and predicates, from the loosest to the tightest: expression, predicate, value, primary."""

from __future__ import annotations

from catalyst.errors import ParseError
from catalyst.expressions.base import Expression, SortOrder
from catalyst.logical.plan import Exists, InSubquery, LogicalPlan, ScalarSubquery
from catalyst.logical.unresolved import (
    As,
    Case,
    ColumnName,
    Extract,
    FunctionCall,
    Name,
    Star,
    UnresolvedCast,
    operator,
)
from catalyst.parser.errors import InvalidSyntax
from catalyst.parser.grammar.constants import text_literal, truth_value
from catalyst.parser.notation import GREEDY, LAST_RESORT, plain_rule, rule
from columnar.types import DataType

Expressions = tuple[Expression, ...]

OPERATOR_PRECEDENCE = (
    ("'='", "'=='", "'<=>'", "'<>'", "'!='", "'<'", "'<='", "'!>'", "'>'", "'>='", "'!<'"),
    ("'|'",),
    ("'^'",),
    ("'&'",),
    ("'<<'", "'>>'"),
    ("'+'", "'-'", "'||'"),
    ("'*'", "'/'", "'%'", "DIV"),
)
_SPELLINGS = {"==": "=", "<>": "!=", "!>": "<=", "!<": ">=", "||": "concat", "DIV": "div"}
_SPELLINGS |= {">> >": ">>", ">> >> >": ">>>"}
_SIGNS = {"-": "negative", "+": "positive", "~": "~"}


class InvalidEscape(ParseError):
    condition, sqlstate = "INVALID_ESC", "42604"
    template = "The ESCAPE of a pattern is one character, not '{text}'."


plain_rule("named_expression : expression", GREEDY)
plain_rule("expression : conjunction")
plain_rule("conjunction : predicate", GREEDY)
plain_rule("predicate : value", GREEDY)
plain_rule("value : primary", GREEDY)
plain_rule("primary : constant | call")
plain_rule("subquery : '(query' query ')'")


@rule("named_expression : expression {AS|} (name|name_list)")
def aliased(child: Expression, names: str | tuple[str, ...]) -> Expression:
    return As(child, (names,) if isinstance(names, str) else names)


@rule("sort_item : expression [ASC|DESC] [NULLS FIRST|NULLS LAST]")
def sort_item(child: Expression, direction: str | None, nulls: str | None) -> SortOrder:
    ascending = direction != "DESC"
    return SortOrder(child, ascending, ascending if nulls is None else nulls == "NULLS FIRST")


@rule("expression : conjunction (OR conjunction)+")
def disjunction(first: Expression, rest: Expressions) -> Expression:
    return operator("or", first, *rest)


@rule("conjunction : predicate (AND predicate)+")
def conjunction(first: Expression, rest: Expressions) -> Expression:
    return operator("and", first, *rest)


@rule("predicate : {NOT|'!'} predicate")
def negation(child: Expression) -> Expression:
    return operator("not", child)


def _negated_if(negated: object, test: Expression) -> Expression:
    return negation(test.replace(origin=test.children[0].origin)) if negated else test


@rule("predicate : value [NOT] BETWEEN value AND value", GREEDY)
def between(child: Expression, negated: str | None, low: Expression, high: Expression) -> Expression:
    return _negated_if(negated, operator("between", child, low, high))


@rule("predicate : value [NOT] IN '(' [expression,+] ')'")
def in_list(child: Expression, negated: str | None, options: Expressions | None) -> Expression:
    if not options:
        raise InvalidSyntax(sub="EMPTY_IN_PREDICATE", problem="IN needs at least one value.")
    return _negated_if(negated, operator("in", child, *options))


@rule("predicate : value [NOT] IN subquery")
def in_subquery(child: Expression, negated: str | None, plan: LogicalPlan) -> Expression:
    return _negated_if(negated, InSubquery(plan, row_values(child)))


@rule("predicate : value [NOT] (LIKE|ILIKE) value [ESCAPE string]", GREEDY)
def like(
    child: Expression, negated: str | None, word: str, pattern: Expression, escape: str | None
) -> Expression:
    if escape is not None and len(escape) != 1:
        raise InvalidEscape(text=escape)
    escapes = () if escape is None else (text_literal(escape),)
    return _negated_if(negated, operator(word.lower(), child, pattern, *escapes))


@rule("predicate : value [NOT] (LIKE|ILIKE) (ANY|SOME|ALL) '(' [expression,+] ')'")
def like_several(
    child: Expression, negated: str | None, word: str, quantifier: str, patterns: Expressions | None
) -> Expression:
    if not patterns:
        raise InvalidSyntax(sub="EMPTY_QUANTIFIED_PATTERN", problem=f"{word} {quantifier} needs a pattern.")
    args = [operator("lower", arg) if word == "ILIKE" else arg for arg in (child, *patterns)]
    return operator(f"{'not' if negated else ''}like{'all' if quantifier == 'ALL' else 'any'}", *args)


@rule("predicate : value [NOT] {RLIKE|REGEXP} value", GREEDY)
def rlike(child: Expression, negated: str | None, pattern: Expression) -> Expression:
    return _negated_if(negated, operator("rlike", child, pattern))


@rule("predicate : value IS [NOT] (NULL|UNKNOWN|TRUE|FALSE)")
def is_value(child: Expression, negated: str | None, word: str) -> Expression:
    if word in ("TRUE", "FALSE"):
        return _negated_if(negated, operator("<=>", child, truth_value(word)))
    return operator("isnotnull" if negated else "isnull", child)


@rule("predicate : value IS [NOT] DISTINCT FROM value", GREEDY)
def is_distinct(left: Expression, negated: str | None, right: Expression) -> Expression:
    return _negated_if(not negated, operator("<=>", left, right))


def binary(left: Expression, sign: str, right: Expression) -> Expression:
    return operator(_SPELLINGS.get(sign, sign), left, right)


for _level, _signs in enumerate(OPERATOR_PRECEDENCE, 1):
    _choices = "|".join(_signs).replace("'>>'", "'>>' '>'|'>>' '>>' '>'")  # see the tokens' second readings
    rule(f"value : value ({_choices}) value", _level)(binary)


@rule("value : ('-'|'+'|'~') value", len(OPERATOR_PRECEDENCE) + 1)
def unary(sign: str, child: Expression) -> Expression:
    return operator(_SIGNS[sign], child)


rule("primary : dotted", GREEDY)(ColumnName)
rule("primary : subquery", LAST_RESORT)(ScalarSubquery)
rule("primary : EXISTS subquery")(Exists)
rule("primary : primary '[' value ']'")(Extract)
rule("primary : primary '::' type")(UnresolvedCast)
rule("primary : CASE [expression] (WHEN expression THEN expression)+ [ELSE expression] END")(Case)


@rule("primary : [dotted '.'] '*' [EXCEPT '(' dotted,+ ')']", GREEDY)
def star(qualifier: Name | None, excluded: tuple[Name, ...] | None) -> Expression:
    return Star(qualifier or (), excluded or ())


@rule("primary : primary '.' name")
def field(child: Expression, name: str) -> Expression:
    if isinstance(child, ColumnName):
        return ColumnName((*child.parts, name))
    return Extract(child, text_literal(name), dotted=True)


@rule("primary : primary COLLATE dotted", GREEDY)
def collate(child: Expression, collation: Name) -> Expression:
    return operator("collate", child, text_literal(".".join(collation)))


@rule("primary : (CAST|TRY_CAST) '(' expression AS type ')'")
def cast(word: str, child: Expression, target: DataType) -> Expression:
    return UnresolvedCast(child, target, word == "TRY_CAST")


@rule("primary : '(' named_expression,+ ')'")
def parenthesized(items: Expressions) -> Expression:
    return items[0] if len(items) == 1 and not isinstance(items[0], As) else operator("struct", *items)


@rule("primary : STRUCT '(' [named_expression,+] ')'")
def struct(items: Expressions | None) -> Expression:
    return FunctionCall(("struct",), items or ())


def row_values(row: Expression) -> Expressions:
    """The members of `(a, b)`, or else the one value."""
    if isinstance(row, FunctionCall) and row.name == ("struct",):
        return tuple(arg.child if isinstance(arg, As) else arg for arg in row.args)
    return (row,)


@rule("primary : primary ':' (path_field|path_index) ('.' path_field|path_index)*", GREEDY)
def variant_path(child: Expression, first: str, rest: tuple[str, ...]) -> Expression:
    keys = [step[1:] if step[0] == "." else step[2:-2] for step in (first, *rest) if not step[1].isdigit()]
    value = operator(":", child, text_literal("".join(("$", first, *rest))))
    return As(value, (keys[-1],)) if keys else value


@rule("path_field : name")
@rule("path_index : '[' string ']'")
def path_field(name: str) -> str:
    return f"['{name}']" if not name.isidentifier() else f".{name}"


@rule("path_index : '[' count ']'")
def path_index(index: int) -> str:
    return f"[{index}]"
