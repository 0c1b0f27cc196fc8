"""The conditions that name resolution and its checks raise."""

from catalyst.errors import AnalysisError

# Names


class UnresolvedColumn(AnalysisError):
    condition, sqlstate = "UNRESOLVED_COLUMN", "42703"
    template = "There is no column, field or parameter named {name}.{hint}"


class AmbiguousReference(AnalysisError):
    condition, sqlstate = "AMBIGUOUS_REFERENCE", "42704"
    template = "{name} could mean any of {candidates}."


class AmbiguousLateralAlias(AnalysisError):
    condition, sqlstate = "AMBIGUOUS_LATERAL_COLUMN_ALIAS", "42702"
    template = "More than one earlier item of the select list is named {name}."


class CannotExpandStar(AnalysisError):
    condition, sqlstate = "CANNOT_RESOLVE_STAR_EXPAND", "42704"
    template = "Cannot expand {name}.*: there is no table or struct of that name."


class MisplacedStar(AnalysisError):
    condition, sqlstate = "INVALID_USAGE_OF_STAR_OR_REGEX", "42000"
    template = "`*` stands for several columns, so it cannot be used here."


class QualifiedStarInCount(AnalysisError):
    condition, sqlstate = "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT", "42000"
    template = "count({name}.*) is ambiguous: write count(*), or list the columns."


class OverlappingExcept(AnalysisError):
    condition, sqlstate = "EXCEPT_OVERLAPPING_COLUMNS", "42702"
    template = "EXCEPT names {name} twice, or together with a part of it."


class ExceptInNonStruct(AnalysisError):
    condition, sqlstate = "EXCEPT_NESTED_COLUMN_INVALID_TYPE", "428H2"
    template = "EXCEPT can remove only fields of structs, and {name} is {type}."


class NotAConstantString(AnalysisError):
    condition, sqlstate = "NOT_A_CONSTANT_STRING", "42601"
    template = "The argument of IDENTIFIER must be a constant string that is not NULL."


class UnboundParameter(AnalysisError):
    condition, sqlstate = "UNBOUND_SQL_PARAMETER", "42P02"
    template = "No value was given for the parameter {name}."


# Functions


class UnorderableGroupKey(AnalysisError):
    condition, sqlstate = "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE", "42822"
    template = "Cannot group by {type}. Cast it to the type that it holds."


class UnresolvedRoutine(AnalysisError):
    condition, sqlstate = "UNRESOLVED_ROUTINE", "42883"
    template = "There is no function named {name}."


class UnresolvedTableFunction(AnalysisError):
    condition, sqlstate = "UNRESOLVABLE_TABLE_VALUED_FUNCTION", "42883"
    template = "There is no table function named {name}."


class NotAScalarFunction(AnalysisError):
    condition, sqlstate = "NOT_A_SCALAR_FUNCTION", "42887"
    template = "{name} gives a table: call it in FROM."


class NotATableFunction(AnalysisError):
    condition, sqlstate = "NOT_A_TABLE_FUNCTION", "42887"
    template = "{name} gives a value, not a table, so it cannot be called in FROM."


class UnexpectedInputType(AnalysisError):
    condition, sqlstate = "UNEXPECTED_INPUT_TYPE", "42K09"
    template = "Argument {position} of {name} must be {wanted}, not {type}."


class UnsupportedCallSyntax(AnalysisError):
    condition, sqlstate = "INVALID_SQL_SYNTAX", "42000"
    template = "{name} does not take {clause}."


class InvalidLambda(AnalysisError):
    condition, sqlstate = "INVALID_LAMBDA_FUNCTION_CALL", "42K0D"


class NamedArgumentsUnsupported(AnalysisError):
    condition, sqlstate = "NAMED_PARAMETERS_NOT_SUPPORTED", "4274K"
    template = "{name} takes its arguments by position only."


class PositionalAfterNamed(AnalysisError):
    condition, sqlstate = "UNEXPECTED_POSITIONAL_ARGUMENT", "4274K"
    template = "In a call of {name}, an argument without a name follows a named one."


class UnknownParameterName(AnalysisError):
    condition, sqlstate = "UNRECOGNIZED_PARAMETER_NAME", "4274K"
    template = "{name} has no parameter `{parameter}`. It has {known}."


class RepeatedArgument(AnalysisError):
    condition, sqlstate = "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", "4274K"
    template = "The parameter `{parameter}` of {name} is given twice."


class MissingArgument(AnalysisError):
    condition, sqlstate = "REQUIRED_PARAMETER_NOT_FOUND", "4274K"
    template = "{name} needs a value for its parameter `{parameter}`."


class UnsupportedGenerator(AnalysisError):
    condition, sqlstate = "UNSUPPORTED_GENERATOR", "42K0E"


class GeneratorAliasCount(AnalysisError):
    condition, sqlstate = "UDTF_ALIAS_NUMBER_MISMATCH", "42802"
    template = "The function gives {expected} column(s), but {actual} are named."


class TableFunctionAliasCount(AnalysisError):
    condition, sqlstate = "NUM_TABLE_VALUE_ALIASES_MISMATCH", "42826"
    template = "The function gives {expected} column(s), but {actual} are named."


class MultipleAliases(AnalysisError):
    condition, sqlstate = "MULTI_ALIAS_WITHOUT_GENERATOR", "42K0E"
    template = "Only a generator, such as explode, can be given several names."


# Clauses


class MisplacedExpression(AnalysisError):
    condition, sqlstate = "UNSUPPORTED_EXPR_FOR_OPERATOR", "42K0E"
    template = "{what} cannot be used in {clause}."


class InvalidWhere(AnalysisError):
    condition, sqlstate = "INVALID_WHERE_CONDITION", "42903"
    template = "WHERE tests single rows, so it cannot use an aggregate. HAVING can."


class NondeterministicHere(AnalysisError):
    condition, sqlstate = "INVALID_NON_DETERMINISTIC_EXPRESSIONS", "42K0E"
    template = "{clause} needs expressions that are deterministic."


class OrderByPositionOutOfRange(AnalysisError):
    condition, sqlstate = "ORDER_BY_POS_OUT_OF_RANGE", "42805"
    template = "Cannot sort by column {index}: choose a position from 1 to {size}."


class InvalidLimit(AnalysisError):
    condition, sqlstate = "INVALID_LIMIT_LIKE_EXPRESSION", "42K0E"
    template = "{clause} must be a constant INT that is not negative or NULL."


class LimitOverflow(AnalysisError):
    condition, sqlstate = "SUM_OF_LIMIT_AND_OFFSET_EXCEEDS_MAX_INT", "22003"
    template = "LIMIT and OFFSET together must fit in an INT."


class PipeHasAggregate(AnalysisError):
    condition, sqlstate = "PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION", "0A000"
    template = "{clause} cannot use an aggregate. |> AGGREGATE can."


class PipeLacksAggregate(AnalysisError):
    condition, sqlstate = "PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION", "0A000"
    template = "An item of |> AGGREGATE has no aggregate in it. Move it to GROUP BY."


# Grouping


class MissingAggregation(AnalysisError):
    condition, sqlstate = "MISSING_AGGREGATION", "42803"
    template = "{name} is neither grouped nor aggregated. Add it to GROUP BY, or use any_value({name})."


class MissingGroupBy(AnalysisError):
    condition, sqlstate = "MISSING_GROUP_BY", "42803"
    template = "{name} stands beside an aggregate, so the query needs GROUP BY, or the aggregate OVER."


class GroupByAggregate(AnalysisError):
    condition, sqlstate = "GROUP_BY_AGGREGATE", "42903"
    template = "Cannot group by an aggregate."


class GroupByPositionOfAggregate(AnalysisError):
    condition, sqlstate = "GROUP_BY_POS_AGGREGATE", "42903"
    template = "Cannot group by column {index}, which has an aggregate in it."


class GroupByPositionOutOfRange(AnalysisError):
    condition, sqlstate = "GROUP_BY_POS_OUT_OF_RANGE", "42805"
    template = "Cannot group by column {index}: choose a position from 1 to {size}."


class StarWithGroupByPosition(AnalysisError):
    condition, sqlstate = "STAR_GROUP_BY_POS", "0A000"
    template = "GROUP BY cannot use positions while the select list has `*`."


class CannotInferGrouping(AnalysisError):
    condition, sqlstate = "UNRESOLVED_ALL_IN_GROUP_BY", "42803"
    template = "GROUP BY ALL finds no item without an aggregate. List the keys."


class NestedAggregate(AnalysisError):
    condition, sqlstate = "NESTED_AGGREGATE_FUNCTION", "42607"
    template = "An aggregate cannot be the argument of another. Compute the inner one in a subquery."


class NondeterministicAggregate(AnalysisError):
    condition, sqlstate = "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION", "42845"
    template = "The arguments of an aggregate must be deterministic. Compute them in a subquery."


class InvalidAggregateFilter(AnalysisError):
    condition, sqlstate = "INVALID_AGGREGATE_FILTER", "42903"
    template = "FILTER needs a deterministic BOOLEAN without aggregates and window functions."


class GroupingWithoutSets(AnalysisError):
    condition, sqlstate = "UNSUPPORTED_GROUPING_EXPRESSION", "42K0E"
    template = "grouping() and grouping_id() need GROUPING SETS, CUBE or ROLLUP."


class GroupingColumnMismatch(AnalysisError):
    condition, sqlstate = "GROUPING_COLUMN_MISMATCH", "42803"
    template = "The argument of grouping() must be one of the grouping keys."


class GroupingIdMismatch(AnalysisError):
    condition, sqlstate = "GROUPING_ID_COLUMN_MISMATCH", "42803"
    template = "grouping_id() takes all the grouping keys in their order, or none."


class TooManyGroupingKeys(AnalysisError):
    condition, sqlstate = "GROUPING_SIZE_LIMIT_EXCEEDED", "54000"
    template = "{subject} exceeds the limit of {limit}."


class UngroupedInSubquery(AnalysisError):
    condition, sqlstate = "SCALAR_SUBQUERY_IS_IN_GROUP_BY_OR_AGGREGATE_FUNCTION", "0A000"
    template = "A subquery reads {name}, which is neither grouped nor aggregated."


# Windows


class MissingWindow(AnalysisError):
    condition, sqlstate = "MISSING_WINDOW_SPECIFICATION", "42P20"
    template = "No WINDOW clause defines {name}."


class WindowWithoutOver(AnalysisError):
    condition, sqlstate = "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", "42601"
    template = "{name} needs an OVER clause."


class NotAWindowFunction(AnalysisError):
    condition, sqlstate = "UNSUPPORTED_EXPR_FOR_WINDOW", "42P20"
    template = "{name} is neither an aggregate nor a window function, so it takes no OVER."


class DistinctOverWindow(AnalysisError):
    condition, sqlstate = "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", "0A000"
    template = "An aggregate with OVER cannot take DISTINCT."


class WindowNotOrdered(AnalysisError):
    condition, sqlstate = "WINDOW_FUNCTION_FRAME_NOT_ORDERED", "42601"
    template = "{name} needs ORDER BY in its window."


class WindowFrameMismatch(AnalysisError):
    condition, sqlstate = "WINDOW_FUNCTION_AND_FRAME_MISMATCH", "42K0E"
    template = "{name} has a frame of its own, and takes no other."


class UnorderablePartition(AnalysisError):
    condition, sqlstate = "EXPRESSION_TYPE_IS_NOT_ORDERABLE", "42822"
    template = "Cannot partition a window by a value of type {type}."


class OrderedSetOverFrame(AnalysisError):
    condition, sqlstate = "INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC", "42601"
    template = "The window of {name} takes neither ORDER BY nor a frame."


class MisplacedWindow(AnalysisError):
    condition, sqlstate = "WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE", "42601"
    template = "{clause} cannot use a window function. QUALIFY can."


class WindowInAggregate(AnalysisError):
    condition, sqlstate = "UNSUPPORTED_FEATURE", "0A000"
    template = "An aggregate cannot take a window function. Compute it in a subquery."


class QualifyWithoutWindow(AnalysisError):
    condition, sqlstate = "QUALIFY_REQUIRES_WINDOW_FUNCTION", "42903"
    template = "QUALIFY needs a window function, in itself or in the select list."


class QualifyWithAggregate(AnalysisError):
    condition, sqlstate = "QUALIFY_AGGREGATE_NOT_ALLOWED", "42903"
    template = "QUALIFY cannot use an aggregate. Name it in the select list, or use HAVING."


# Subqueries


class ScalarSubqueryWidth(AnalysisError):
    condition, sqlstate = "INVALID_SUBQUERY_EXPRESSION", "42823"
    template = "A subquery that is used as a value must have one column, not {count}."


class UnsupportedSubquery(AnalysisError):
    condition, sqlstate = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY", "0A000"
    template = "This subquery is not supported: {problem}."


class InvalidRecursion(AnalysisError):
    condition, sqlstate = "INVALID_RECURSIVE_CTE", "42836"
    template = "A recursive query must be a first part, UNION ALL, and a part that reads the query itself."


class MisplacedRecursiveReference(AnalysisError):
    condition, sqlstate = "INVALID_RECURSIVE_REFERENCE", "42836"
    template = "A recursive query cannot read itself {place}."


class RecursiveUnionDistinct(AnalysisError):
    condition, sqlstate = "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", "42836"
    template = "A recursive query needs UNION ALL, not UNION."


class CannotMergeTypes(AnalysisError):
    condition, sqlstate = "CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", "42825"
    template = "A column is {left} in the first part of a recursive query and {right} in the second."


# Relations


class AliasCountMismatch(AnalysisError):
    condition, sqlstate = "ASSIGNMENT_ARITY_MISMATCH", "42802"
    template = "There are {expected} column(s), but {actual} name(s) for them."


class InvalidInlineTable(AnalysisError):
    condition, sqlstate = "INVALID_INLINE_TABLE", "42000"
    template = "Invalid VALUES: {problem}."


class ViewTooDeep(AnalysisError):
    condition, sqlstate = "VIEW_EXCEED_MAX_NESTED_DEPTH", "54K00"
    template = "{name} nests views and functions deeper than the limit of {limit}."


class ViewSchemaChanged(AnalysisError):
    condition, sqlstate = "INCOMPATIBLE_VIEW_SCHEMA_CHANGE", "51024"
    template = "The query of the view {name} no longer has its column {column}. Create the view again."


class CannotUpCast(AnalysisError):
    condition, sqlstate = "CANNOT_UP_CAST_DATATYPE", "42846"
    template = "{name} is now {given}, which cannot safely become {wanted}."


class UnresolvedUsingColumn(AnalysisError):
    condition, sqlstate = "UNRESOLVED_USING_COLUMN_FOR_JOIN", "42703"
    template = "The {side} side of the join has no column {name} for USING."


class JoinConditionNotBoolean(AnalysisError):
    condition, sqlstate = "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", "42K0E"
    template = "The condition of a join must be BOOLEAN, not {type}."


class ColumnCountMismatch(AnalysisError):
    condition, sqlstate = "NUM_COLUMNS_MISMATCH", "42826"
    template = "The inputs of {operator} have {first} and {other} columns."


class IncompatibleColumnType(AnalysisError):
    condition, sqlstate = "INCOMPATIBLE_COLUMN_TYPE", "42825"
    template = "Column {position} of the inputs of {operator} has no common type: {types}."


class IncomparablePivotColumn(AnalysisError):
    condition, sqlstate = "INCOMPARABLE_PIVOT_COLUMN", "42818"
    template = "Cannot pivot on a value of type {type}."


class NonLiteralPivotValue(AnalysisError):
    condition, sqlstate = "NON_LITERAL_PIVOT_VALUES", "42K08"
    template = "The values of PIVOT must be constants."


class PivotValueTypeMismatch(AnalysisError):
    condition, sqlstate = "PIVOT_VALUE_DATA_TYPE_MISMATCH", "42K09"
    template = "A value of type {given} cannot match a pivot column of type {wanted}."


class PivotWithoutAggregate(AnalysisError):
    condition, sqlstate = "MISSING_AGGREGATION", "42803"
    template = "PIVOT must aggregate each column that its expressions read."


class UnpivotSizeMismatch(AnalysisError):
    condition, sqlstate = "UNPIVOT_VALUE_SIZE_MISMATCH", "428C4"
    template = "Each group of UNPIVOT must have {count} column(s), one for each name."


class UnpivotTypeMismatch(AnalysisError):
    condition, sqlstate = "UNPIVOT_VALUE_DATA_TYPE_MISMATCH", "42K09"
    template = "The columns to unpivot have no common type: {types}."
