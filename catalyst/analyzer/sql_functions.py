"""Inlines the functions of CREATE FUNCTION ... RETURN."""

from __future__ import annotations

from collections.abc import Sequence

from catalyst.analyzer import errors
from catalyst.analyzer.arguments import by_position
from catalyst.analyzer.clause import Clause, Place
from catalyst.analyzer.context import Context
from catalyst.analyzer.scope import Resolved, Scope
from catalyst.catalog.definitions import SqlFunction
from catalyst.errors import Unsupported, WrongNumArgs
from catalyst.expressions.base import Alias, Attribute, Expression, Literal
from catalyst.expressions.casts import cast
from catalyst.expressions.coercion import plain
from catalyst.expressions.lambdas import Lambda, PendingLambda
from catalyst.functions.nested.extract import bind_extract
from catalyst.logical import unresolved as u
from catalyst.logical.operators import ONE_ROW_RELATION, Join, Project
from catalyst.logical.plan import ScalarSubquery, Subquery
from catalyst.logical.rewriting import substitute_columns
from catalyst.parser import parse_expression, parse_query
from columnar.types import INT, StructType


def inline_scalar(function: SqlFunction, node: u.FunctionCall, clause: Clause) -> Expression:
    if function.is_table:
        raise errors.NotAScalarFunction(name=function.full_name)
    inner, arguments = _enter(function, node.args, clause)
    text, settings = function.text or "", inner.settings
    written = ScalarSubquery(parse_query(text)) if function.is_query else parse_expression(text)
    body = Clause(inner, Place.EXPRESSION).resolve(written)
    if (
        isinstance(body, ScalarSubquery)
        and isinstance(body.plan, Project)
        and body.plan.child is ONE_ROW_RELATION
    ):
        body = body.plan.columns[0].children[0]
    if clause.variables and body.contains(Subquery):
        raise Unsupported(
            sub="LAMBDA_FUNCTION_WITH_SQL_UDF", feature="A function with a query inside a lambda"
        )
    body = cast(body, plain(function.returns), settings)
    for parameter, value in arguments.items():
        repeatable = value.deterministic and not value.contains(Subquery)
        if repeatable or _reads_once(body, parameter):
            body = substitute_columns(body, {parameter.id: value})
        else:
            body = _evaluating_once(body, parameter, value, clause)
    return body


def _reads_once(body: Expression, parameter: Attribute) -> bool:
    return not body.contains((Subquery, Lambda)) and sum(part == parameter for part in body.walk()) <= 1


def _evaluating_once(body: Expression, parameter: Attribute, value: Expression, clause: Clause) -> Expression:
    """`transform(array(value), parameter -> body)[0]`, so that every use of a random argument agrees."""
    if body.contains(Subquery):
        lookup = Project(
            (Alias.fresh(body, "result"),), Project((Alias.to(parameter, value),), ONE_ROW_RELATION)
        )
        return ScalarSubquery(lookup) if value.deterministic else _refuse_random()
    applied = clause.bind(
        "transform", clause.bind("array", value), PendingLambda(1, lambda _: Lambda((parameter,), body))
    )
    return bind_extract(applied, Literal(0, INT), clause.settings, None)


def _refuse_random() -> Expression:
    raise Unsupported(feature="A random argument for a function that has a query in it")


def inline_table(function: SqlFunction, node: u.TableFunction, clause: Clause) -> Resolved:
    inner, arguments = _enter(function, node.args, clause)
    plan = inner.resolve(parse_query(function.text or "")).finished()
    repeatable = {p.id: v for p, v in arguments.items() if v.deterministic and not v.contains(Subquery)}
    once = tuple(Alias.to(p, value) for p, value in arguments.items() if p.id not in repeatable)
    assert isinstance(function.returns, StructType)
    columns = tuple(
        Alias.fresh(cast(column, plain(field.type), inner.settings), field.name)
        for column, field in zip(plan.output, function.returns.fields)
    )
    plan = substitute_columns(plan, repeatable)
    if once:
        plan = Join(Project(once, ONE_ROW_RELATION), plan)
    return Resolved.of(Project(columns, plan), (function.name,))


def _enter(
    function: SqlFunction, written: Sequence[Expression], clause: Clause
) -> tuple[Context, dict[Attribute, Expression]]:
    """The context of the function's body, and the value of each of the parameters that it sees."""
    declared = function.parameters
    parameters = [Attribute.fresh(parameter.name, plain(parameter.type)) for parameter in declared]
    inner = clause.context.inside(function, Scope.of(parameters, (function.name,)))
    inner.statement.used.append(function)
    placed = by_position(function.name, written, [parameter.name for parameter in declared])
    by_name = any(isinstance(arg, u.NamedArgument) for arg in written)
    required = sum(parameter.default is None for parameter in declared)
    if len(placed) > len(declared) or (len(placed) < required and not by_name):
        facts = {"function": function.name, "expected": len(declared), "actual": len(written)}
        raise WrongNumArgs(sub="WITHOUT_SUGGESTION", **facts)
    placed += [None] * (len(declared) - len(placed))
    arguments = {}
    for parameter, definition, arg in zip(parameters, declared, placed):
        if arg is not None:
            value = clause.resolve(arg)
        elif definition.default is not None:
            default = parse_expression(definition.default)
            value = Clause(inner.but(arguments=None), Place.EXPRESSION).resolve(default)
        else:
            raise errors.MissingArgument(name=function.full_name, parameter=definition.name)
        arguments[parameter] = cast(value, parameter.type, inner.settings)
    return inner, arguments
