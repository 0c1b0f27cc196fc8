"""The expressions that random queries are made of, by the kind of their value.

`{int}` stands for any expression of that kind, and `{T}` for one of a kind that is the same throughout the form.
A form after `!` is one that DuckDB lacks, or means otherwise. None may depend on the order of rows, nor tell
apart values that compare as equal (0.0 and -0.0, or 'a' and 'A' without case), since grouping keeps either.
"""


def _forms(text):
    return [form.strip() for line in text.splitlines() for form in line.split(" ; ") if form.strip()]


LITERALS = {
    "int": _forms("0 ; 1 ; 1 ; 2 ; 2 ; 3 ; 5 ; (-1) ; 128 ; 3000000000 ; CAST(NULL AS INT)"),
    "decimal": _forms("0.0 ; 1.0 ; 1.5 ; 2.55 ; (-0.25) ; 1.005 ; CAST(NULL AS DECIMAL(5, 1))"),
    "double": _forms("0e0 ; 1e0 ; 15e-1 ; (-2e0) ; CAST('NaN' AS DOUBLE) ; CAST(NULL AS DOUBLE)"),
    "string": _forms("'a' ; 'A' ; 'ab' ; 'b' ; '' ; 'é' ; '1' ; CAST(NULL AS STRING)"),
    "date": _forms("DATE '2020-02-29' ; DATE '2020-01-31' ; DATE '1970-01-01' ; CAST(NULL AS DATE)"),
    "timestamp": _forms("TIMESTAMP '2020-01-31 00:00:00' ; TIMESTAMP '2020-03-01 00:00:01'"),
    "boolean": _forms("true ; true ; false ; CAST(NULL AS BOOLEAN)"),
    "caseless": _forms("('a' COLLATE UTF8_LCASE) ; ('AB' COLLATE UTF8_LCASE) ; ('B' COLLATE UTF8_LCASE)"),
    "array": _forms("array(1, 2) ; array(3) ; CAST(array() AS ARRAY<INT>) ; CAST(NULL AS ARRAY<INT>)"),
}

OF_ANY_KIND = _forms("""
    coalesce({T}, {T}) ; coalesce({T}, {T}, {T}) ; nullif({T}, {T}) ; greatest({T}, {T}) ; least({T}, {T})
    CASE WHEN {boolean} THEN {T} END ; CASE WHEN {boolean} THEN {T} ELSE {T} END
    CASE WHEN {boolean} THEN {T} WHEN {boolean} THEN {T} ELSE {T} END
    CASE {int} WHEN {int} THEN {T} WHEN 2 THEN {T} END
    !if({boolean}, {T}, {T}) ; !nvl2({int}, {T}, {T}) ; !named_struct('p', {T}, 'q', {int}).p
    !get(array({T}, {T}), 1) ; !try_element_at(map(1, {T}, 2, {T}), CAST({int} % 3 AS INT))
""")

SCALARS = {
    "int": _forms("""
        ({int} + {int}) ; ({int} - {int}) ; ({int} * {int}) ; (- {int}) ; abs({int}) ; ({int} % 3)
        ({int} % nullif({int}, 0)) ; length({string}) ; year({date}) ; month({date}) ; hour({timestamp})
        CAST({boolean} AS INT) ; CAST({int} AS BIGINT) ; TRY_CAST({int} AS TINYINT) ; instr({string}, {string})
        CAST(floor({decimal}) AS BIGINT) ; ({int} & {int})
        !({int} div {int}) ; !pmod({int}, 3) ; !try_add({int}, {int}) ; !datediff({date}, {date})
        !TRY_CAST({string} AS INT) ; !TRY_CAST({double} AS INT) ; !CAST({decimal} AS INT) ; !size({array})
        !try_element_at({array}, 1) ; !array_max({array}) ; !hash({int}, {string}) ; !dayofweek({date})
        !aggregate({array}, 0L, (p, q) -> p + q) ; !CAST({int} AS SMALLINT)
    """),
    "decimal": _forms("""
        ({decimal} + {decimal}) ; ({decimal} - {int}) ; ({decimal} * 3) ; (- {decimal}) ; abs({decimal})
        CAST({int} AS DECIMAL(22, 1)) ; round({decimal}, 1) ; TRY_CAST({decimal} AS DECIMAL(4, 2))
        !({decimal} * {decimal}) ; !({decimal} * {int}) ; !try_divide({decimal}, {decimal}) ; !({decimal} / 3)
        !({decimal} % 1.5) ; !ceil({decimal}) ; !bround({decimal}, 1) ; !coalesce({decimal}, {int})
    """),
    "double": _forms("""
        ({double} + {double}) ; ({double} * {double}) ; ({double} - 1) ; (- {double}) ; abs({double})
        CAST({int} % 1000 AS DOUBLE) ; ({int} % 100 / 4) ; !try_divide({double}, 2) ; !nanvl({double}, {double})
        !CAST(CAST({double} AS FLOAT) AS DOUBLE) ; !TRY_CAST({string} AS DOUBLE) ; !sign({double})
    """),
    "string": _forms("""
        ({string} || {string}) ; upper({string}) ; lower({string}) ; trim({string}) ; substr({string}, 2)
        substr({string}, 1, 1) ; replace({string}, 'a', 'bb') ; reverse({string}) ; CAST({int} AS STRING)
        CAST({date} AS STRING) ; CAST({boolean} AS STRING) ; concat_ws('-', {string}, {string})
        !CAST({decimal} AS STRING) ; !CAST({timestamp} AS STRING) ; !CAST({array} AS STRING)
        !lpad({string}, 3, '*') ; !date_format({timestamp}, 'yyyy-MM') ; !regexp_replace({string}, 'a+', '_')
    """),
    "date": _forms("""
        ({date} + 1) ; ({date} - 30) ; CAST({timestamp} AS DATE) ; last_day({date})
        !add_months({date}, 1) ; !trunc({date}, 'MM') ; !date_add({date}, CAST({int} % 9 AS INT))
    """),
    "timestamp": _forms("""
        CAST({date} AS TIMESTAMP) ; ({timestamp} + INTERVAL 1 HOUR) ; date_trunc('hour', {timestamp})
        !({timestamp} - INTERVAL 1 MONTH) ; !coalesce({timestamp}, {date})
    """),
    "boolean": _forms("""
        ({boolean} AND {boolean}) ; ({boolean} AND {boolean}) ; ({boolean} OR {boolean}) ; (NOT {boolean})
        ({boolean} OR {boolean}) ; ({boolean} OR {boolean} AND {boolean})
        ({T} = {T}) ; ({T} = {T}) ; ({T} <> {T}) ; ({T} < {T}) ; ({T} <= {T}) ; ({T} > {T}) ; ({T} >= {T})
        ({int} = {int}) ; ({int} < {int}) ; ({int} >= {int}) ; ({int} <= {decimal}) ; ({decimal} = {int})
        ({int} > {double}) ; ({date} < {timestamp}) ; ({timestamp} = {date})
        ({T} IS NULL) ; ({T} IS NOT NULL) ; ({T} IS DISTINCT FROM {T}) ; ({T} IS NOT DISTINCT FROM {T})
        ({T} BETWEEN {T} AND {T}) ; ({T} IN ({T}, {T})) ; ({T} NOT IN ({T}, {T}, {T})) ; ({boolean} IS NOT TRUE)
        ({int} IN (1, 2, 5, 128)) ; ({int} NOT IN (0, 3, NULL)) ; ({string} IN ('a', 'ab', ''))
        ({string} LIKE 'a%') ; ({string} LIKE '%b') ; ({string} NOT LIKE '_b%') ; contains({string}, {string})
        !({decimal} < {double}) ; !({date} >= '2020-02-29') ; !({int} = '2') ; !({string} RLIKE '^a.')
        !array_contains({array}, 2) ; !exists({array}, p -> p > {int}) ; !startswith({caseless}, 'A')
        !({caseless} = 'ab') ; !({caseless} IN ('A', 'ba')) ; !({caseless} > 'a') ; !({caseless} LIKE 'a%')
        !(struct({int}, {string}) IS NULL) ; !isnan({double})
    """),
    "caseless": _forms("upper({caseless}) ; ({caseless} || 'a') ; substr({caseless}, 1, 1)"),
    "array": _forms("""
        sort_array({array}) ; array_distinct({array}) ; concat({array}, {array}) ; slice({array}, 1, 2)
        array(CAST({int} % 5 AS INT), 1) ; filter({array}, p -> p <> {int}) ; transform({array}, p -> p + 1)
    """),
}

AGGREGATES_OF_ANY_KIND = _forms("min({T}) ; max({T})")
AGGREGATES = {
    "int": _forms(
        "count(*) ; count(*) ; count({T}) ; sum({int}) ; sum({int}) ; bit_or({int}) ; !count_if({boolean})"
    ),
    "decimal": _forms("sum({decimal}) ; sum({decimal}) ; !avg({decimal}) ; !try_sum({decimal})"),
    "double": _forms("sum({double})"),
    "boolean": _forms("bool_and({boolean}) ; bool_or({boolean})"),
}
UNFRAMED_AGGREGATES = {
    "int": _forms("count(DISTINCT {T}) ; sum(DISTINCT {int}) ; !count(DISTINCT {int}, {string})"),
    "decimal": _forms("sum(DISTINCT {decimal})"),
    "double": _forms("floor(avg({int} % 100) * 4e0 + 1e-3) * 1e0 ; !median({int} % 100)"),
    "array": _forms("sort_array(collect_set(CAST({int} % 5 AS INT)))"),
}
"""Those that take no OVER, and no FILTER at their end."""

RANKINGS = _forms("rank() ; dense_rank()")
NUMBERINGS = _forms("row_number() ; ntile(3)")
NEIGHBOURS = _forms("lag({T}) ; lead({T}, 2) ; lag({T}, 1, {T})")
PICKS = _forms("first_value({T}) ; last_value({T}) ; nth_value({T}, 2) ; !last_value({T}) IGNORE NULLS")
ROW_FRAMES = _forms("""
    UNBOUNDED PRECEDING AND CURRENT ROW ; 1 PRECEDING AND 1 FOLLOWING ; 3 PRECEDING AND 2 PRECEDING
    CURRENT ROW AND UNBOUNDED FOLLOWING ; 1 FOLLOWING AND 4 FOLLOWING ; UNBOUNDED PRECEDING AND 1 PRECEDING
""")
