"""Random queries that have one right answer, as trees that know how to become simpler."""

import random
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.random_queries import forms, tables

_COMMON_KINDS = ["int"] * 6 + ["string"] * 2 + ["decimal"] * 2 + ["double", "date", "timestamp", "boolean"]
_JOINS = ["JOIN"] * 4 + ["LEFT JOIN"] * 3 + ["RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN"]
_SET_OPERATORS = ["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL"]


@dataclass(frozen=True)
class Text:
    parts: tuple
    """Strings, and other `Text`s."""
    kind: str | None = None
    """Any text inside it of the same kind could stand in its place."""
    simplest: str | None = None
    """So could this."""

    def __str__(self):
        return "".join(map(str, self.parts))

    def inner(self):
        for part in self.parts:
            if isinstance(part, Text):
                yield part
                yield from part.inner()

    def simpler(self):
        """Each text that one step of simplifying gives, the largest steps first."""
        if self.simplest is not None and len(self.simplest) < len(str(self)):
            yield Text((self.simplest,), self.kind)
        yield from (text for text in self.inner() if self.kind and text.kind == self.kind)
        for place, part in enumerate(self.parts):
            for other in part.simpler() if isinstance(part, Text) else ():
                yield replace(self, parts=(*self.parts[:place], other, *self.parts[place + 1 :]))


def text(*parts):
    return Text(parts)


def optional(*parts):
    return Text(parts, simplest="")


def listed(items):
    return text(*[part for item in items for part in (", ", item)][1:])


class Name(NamedTuple):
    """Something that an expression may read."""

    sql: str | Text
    kind: str
    is_outer: bool = False


def seen_from_inside(names):
    """A subquery sees the query around it, and none further out."""
    return [name._replace(is_outer=True) for name in names if not name.is_outer]


class Generator:
    """With `portable`, it keeps to what DuckDB reads as Spark does."""

    def __init__(self, seed, portable):
        self._rng = random.Random(seed)
        self._portable = portable
        self._kinds = _COMMON_KINDS + ([] if portable else ["caseless", "array"])
        self._aliases = 0
        self._ctes = {}
        self._subqueries_left = 3
        self._is_large = self._owes_large_table = self._chance(0.1)

    def statement(self):
        head = []
        while not self._is_large and self._chance(0.15):
            kinds, name = self._some_kinds(), self._alias("w")
            head += [", " if head else "WITH ", f"{name} AS (", self._query(kinds, 1), ") "]
            self._ctes[name] = kinds
        kinds = self._some_kinds()
        query = self._query(kinds, 1 if self._is_large else 2)
        if not self._is_large and not {"caseless", "array"} & set(kinds):
            return text(*head, query)
        shown = {"caseless": "lower(c{}) COLLATE UTF8_BINARY", "array": "CAST(c{} AS STRING)"}
        items = ", ".join(shown.get(kind, "c{}").format(place) for place, kind in enumerate(kinds))
        if self._is_large:  # fewer rows to compare
            return text(*head, f"SELECT {items}, count(*) FROM (", query, ") shown GROUP BY ALL")
        return text(*head, f"SELECT {items} FROM (", query, ") shown")

    def _chance(self, probability):
        return self._rng.random() < probability

    def _alias(self, prefix):
        self._aliases += 1
        return f"{prefix}{self._aliases}"

    def _some_kinds(self):
        return self._rng.choices(self._kinds, k=self._rng.randint(1, 4))

    # Queries. Their columns are named c0, c1 and so on.

    def _query(self, kinds, depth, outer=()):
        if depth and self._chance(0.12):
            left, right = (Text((self._query(kinds, depth - 1, outer),), f"query {kinds}") for _ in range(2))
            operator = self._rng.choice(_SET_OPERATORS)
            query = Text(("(", left, f") {operator} (", right, ")"), f"query {kinds}")
            if operator != "UNION ALL":
                return query
        else:
            query = self._select(kinds, depth, outer)
        if self._chance(0.15):
            offset = f" OFFSET {self._rng.randint(0, 3)}" if self._chance(0.3) else ""
            order = self._order([f"c{place}" for place in range(len(kinds))])
            query = text(query, optional(" ORDER BY ", order, f" LIMIT {self._rng.randint(0, 9)}{offset}"))
        return query

    def _order(self, keys):
        directions = [f" {way} NULLS {end}" for way in ("ASC", "DESC") for end in ("FIRST", "LAST")]
        return listed(text(key, self._rng.choice(directions)) for key in keys)

    def _select(self, kinds, depth, outer):
        source, names = self._from(depth, outer)
        where = self._where(names, depth, outer)
        if self._chance(0.35):
            items, ending = self._grouped(kinds, names, depth)
        elif self._chance(0.2):
            items, ending = self._windowed(kinds, names), ""
        else:
            readable = [*names, *outer] if self._chance(0.2) else names
            items, ending = [self._value(kind, readable, 2, depth) for kind in kinds], ""
        named = listed(text(item, f" AS c{place}") for place, item in enumerate(items))
        distinct = optional("DISTINCT ") if self._chance(0.1) else ""
        return text("SELECT ", distinct, named, " FROM ", source, where, ending)

    def _where(self, names, depth, outer):
        terms = [self._relating(names, outer)] if outer and self._chance(0.8) else []
        while self._chance(0.4):
            terms.append(self._value("boolean", [*names, *outer] if self._chance(0.3) else names, 2, depth))
        if depth and self._subqueries_left > 0 and self._chance(0.15):
            terms.append(self._subquery("boolean", names, depth, is_condition=True))
        self._rng.shuffle(terms)
        more = [optional(" AND ", term) for term in terms[1:]]
        return optional(" WHERE ", terms[0], *more) if terms else ""

    def _relating(self, left, right):
        """A condition between two sides, most often an equality."""
        shared = [kind for kind in self._kinds if all(any(n.kind == kind for n in s) for s in (left, right))]
        if not shared or self._chance(0.1):
            return self._value("boolean", [*left, *right], 2)
        kind, depth = self._rng.choice(shared), int(self._chance(0.2))
        operator = self._rng.choice(["="] * 8 + ["<", ">=", "<>", "IS NOT DISTINCT FROM"])
        a, b = (self._value(kind, side, depth, literals=0) for side in (left, right))
        condition = Text(("(", a, f" {operator} ", b, ")"), "boolean", "true")
        if self._chance(0.25):
            more = (
                self._relating(left, right)
                if self._chance(0.5)
                else self._value("boolean", [*left, *right], 1)
            )
            return Text(("(", condition, self._rng.choice([" AND "] * 3 + [" OR "]), more, ")"), "boolean")
        return condition

    def _from(self, depth, outer):
        source, names = self._table(depth, outer)
        for _ in range(self._rng.choice([0, 0, 0, 1, 1, 2] if depth else [0, 0, 0, 0, 1])):
            if depth and self._chance(0.08):
                right, more = self._derived(depth, seen_from_inside(names))
                join = (" CROSS JOIN LATERAL ", right)
                if self._chance(0.5):
                    join = (" LEFT JOIN LATERAL ", right, " ON true")
            else:
                right, more = self._table(depth, outer)
                word = self._rng.choice(_JOINS)
                join = (f" {word} ", right, " ON ", self._relating(names, more))
                more = [] if word in ("SEMI JOIN", "ANTI JOIN") else more
            source, names = text(source, optional(*join)), [*names, *more]
        if not self._portable and self._chance(0.05):
            alias, word = self._alias("v"), self._rng.choice(["", "OUTER "])
            view = optional(
                f" LATERAL VIEW {word}explode(", self._value("array", names, 1), f") {alias} AS e"
            )
            source, names = text(source, view), [*names, Name(f"{alias}.e", "int")]
        return source, names

    def _table(self, depth, outer):
        if depth and self._chance(0.3):
            return self._derived(depth, outer if self._chance(0.3) else ())
        alias = self._alias("a")
        if self._ctes and self._chance(0.6):
            name = self._rng.choice(list(self._ctes))
            return f"{name} {alias}", [Name(f"{alias}.c{i}", kind) for i, kind in enumerate(self._ctes[name])]
        table = self._rng.choices(list(tables.SIZES), [1, 5, 5, 0 if self._is_large else 4])[0]
        if self._owes_large_table and self._chance(0.7):
            table, self._owes_large_table = tables.LARGE, False
        columns = tables.columns(self._portable).items()
        return f"{table} {alias}", [Name(f"{alias}.{name}", column.kind) for name, column in columns]

    def _derived(self, depth, outer):
        kinds, alias = ["int", *self._some_kinds()], self._alias("a")
        names = [Name(f"{alias}.c{place}", kind) for place, kind in enumerate(kinds)]
        return text("(", self._query(kinds, depth - 1, outer), f") {alias}"), names

    def _grouped(self, kinds, names, depth):
        keys = self._rng.sample(names, min(len(names), self._rng.choice([0, 1, 1, 1, 2, 2, 3])))
        ending, form = "", self._rng.choice(["{}"] * 8 + ["ROLLUP ({})", "CUBE ({})"])
        results = [Name(self._narrowed(self._aggregate(kind, names), kind), kind) for kind in (*kinds, "int")]
        if keys:
            ending = " GROUP BY " + form.format(", ".join(key.sql for key in keys))
        if keys and form != "{}":
            results.append(Name(f"grouping({keys[0].sql})", "int"))
        items = [self._value(kind, [*keys, *keys, *results], self._rng.randint(0, 1)) for kind in kinds]
        if not keys:
            items[0] = results[0].sql
        if self._chance(0.25):
            ending = text(ending, optional(" HAVING ", self._value("boolean", [*keys, *results], 1)))
        if keys and form != "{}" and self._portable:  # without input, only DuckDB has a grand total
            ending = text(ending, " AND " if isinstance(ending, Text) else " HAVING ", "count(*) > 0")
        return items, ending

    def _narrowed(self, aggregate, kind):
        """DuckDB gives a sum 38 digits, and then rounds whatever meets it to its scale."""
        return (
            text("CAST(", aggregate, " AS DECIMAL(30, 4))")
            if self._portable and kind == "decimal"
            else aggregate
        )

    def _aggregate(self, kind, names, framed=False):
        if not framed and kind in forms.UNFRAMED_AGGREGATES and self._chance(0.2):
            return self._filled(forms.UNFRAMED_AGGREGATES[kind], kind, names, 1)
        if kind in forms.AGGREGATES and self._chance(0.7):
            call = self._filled(forms.AGGREGATES[kind], None, names, 1)
        else:
            call = self._filled(forms.AGGREGATES_OF_ANY_KIND, None, names, 1, same=kind)
        if not framed and self._chance(0.15):
            return text(call, optional(" FILTER (WHERE ", self._value("boolean", names, 1), ")"))
        return call

    def _windowed(self, kinds, names):
        """At most one call tells rows apart by position, in an order under which only equal rows tie."""
        results = [
            Name(self._narrowed(self._window(k, names, by_position=not place), k), k)
            for place, k in enumerate(kinds[:2])
        ]
        self._rng.shuffle(results)
        return [self._value(kind, [*names[:6], *results * 4], self._rng.randint(0, 1)) for kind in kinds]

    def _window(self, kind, names, by_position):
        keys = [name.sql for name in self._rng.sample(names, len(names))]
        partition = optional(f"PARTITION BY {keys[-1]} ") if self._chance(0.7) else ""
        if by_position and self._chance(0.6):
            frame = f" ROWS BETWEEN {self._rng.choice(forms.ROW_FRAMES)}"
            if kind == "int" and self._chance(0.3):
                call, frame = self._rng.choice(forms.NUMBERINGS), ""
            elif self._chance(0.3):
                call, frame = self._filled(forms.NEIGHBOURS, None, names, 0, same=kind), ""
            elif self._chance(0.3):
                call = self._filled(forms.PICKS, None, names, 1, same=kind)
            else:
                call = self._aggregate(kind, names, framed=True)
            return text(call, " OVER (", partition, "ORDER BY ", self._order(keys), frame, ")")
        order = text("ORDER BY ", self._order(keys[: self._rng.randint(1, 2)]))
        if kind == "int" and self._chance(0.4):
            return text(self._rng.choice(forms.RANKINGS), " OVER (", partition, order, ")")
        if self._chance(0.3):
            key = text("coalesce(", self._value("int", names, 0, literals=0), ", NULL) % 50")
            order = text("ORDER BY ", self._order([key]), " RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING")
        call = self._aggregate(kind, names, framed=True)
        return text(call, " OVER (", partition, order if self._chance(0.7) else "", ")")

    # Expressions

    def _value(self, kind, names, height, depth=0, literals=0.2):
        """An expression at most `height` operators high, with subqueries nested at most `depth` deep."""
        if depth and self._subqueries_left > 0 and self._chance(0.08):
            return self._subquery(kind, names, depth)
        if height and self._chance(0.9 if kind == "boolean" else 0.5):
            if self._chance(0.05 if kind == "boolean" else 0.3):
                return self._filled(forms.OF_ANY_KIND, kind, names, height - 1, depth, same=kind)
            return self._filled(forms.SCALARS[kind], kind, names, height - 1, depth)
        fitting = [name.sql for name in names if name.kind == kind]
        if kind == "boolean" and names and height >= 0 and self._chance(0.7):
            operand = self._rng.choice(names)
            other = self._value(operand.kind, names, 0, literals=0.7) if operand.kind != kind else "true"
            operator = self._rng.choice(["=", "<>", "<", "<=", ">", ">="])
            return Text(("(", operand.sql, f" {operator} ", other, ")"), kind, "true")
        choices = fitting if fitting and not self._chance(literals) else forms.LITERALS[kind]
        return Text((self._rng.choice(choices),), kind, forms.LITERALS[kind][0])

    def _filled(self, choices, kind, names, height, depth=0, same=None):
        form = self._rng.choice([form for form in choices if not (self._portable and form[0] == "!")])
        same = same or self._rng.choice(self._kinds)
        parts = re.split(r"\{(\w+)\}", form.removeprefix("!"))
        if "->" in form:  # a lambda cannot hold a subquery
            depth = 0
        parts[1::2] = [
            self._value(same if hole == "T" else hole, names, height, depth) for hole in parts[1::2]
        ]
        return Text(tuple(parts), kind, kind and forms.LITERALS[kind][0])

    def _subquery(self, kind, names, depth, is_condition=False):
        self._subqueries_left -= 1
        outer = seen_from_inside(names) if self._chance(0.75) else ()
        negated, other = self._rng.choice(["", "NOT "]), self._rng.choice(self._kinds)
        if kind == "boolean" and self._chance(0.5):
            parts = (f"({negated}EXISTS (", self._query([other], depth - 1, outer), "))")
        elif kind == "boolean":
            query = self._query([other], depth - 1, outer)
            parts = ("(", self._value(other, names, 1), f" {negated}IN (SELECT c0 FROM (", query, ") i))")
            if self._portable and not is_condition:  # as a value, Spark's is false where DuckDB's is NULL
                parts = ("coalesce(", *parts, ", false)")
        elif self._chance(0.7):
            source, inner = self._from(depth - 1, outer)
            result = self._narrowed(self._aggregate(kind, inner), kind)
            if self._chance(0.2):
                result = text("coalesce(", result, ", ", self._value(kind, (), 0), ")")
            parts = ("(SELECT ", result, " FROM ", source, self._where(inner, depth - 1, outer), ")")
        else:
            parts = (
                "(",
                self._select([kind], depth - 1, outer),
                " ORDER BY ",
                self._order(["c0"]),
                " LIMIT 1)",
            )
        return Text(parts, kind, forms.LITERALS[kind][0])
