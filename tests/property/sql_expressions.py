"""Random expressions in two dialects: one text holds both Cuboid's and SQLite's."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass

from tests.property.database import VALUES

COMPARISONS = "=", "<>", "<", "<=", ">", ">="
DIFFERENCE = re.compile("«(.*?)¦(.*?)»")


def ours(text: str) -> str:
    return DIFFERENCE.sub(r"\1", text)


def theirs(text: str) -> str:
    return DIFFERENCE.sub(r"\2", text)


def either(for_cuboid: str, for_sqlite: str) -> str:
    return f"«{ours(for_cuboid)}¦{theirs(for_sqlite)}»"


def sorted_by(keys: list[str]) -> str:
    return f"ORDER BY {', '.join(keys)}" if keys else ""


@dataclass
class Term:
    text: str
    type: str
    position: str = ""  # of a label, by which groups and distinct rows come

    @property
    def key(self) -> str:
        return self.position or self.text


@dataclass
class Expressions:
    """Makes expressions of the terms. Each reads at least one, and is exact."""

    rng: random.Random
    terms: list[Term]
    natural_order: list[str]
    # Gives a query of one column of that type, which has at most one row if it is to be a value.
    subquery: Callable[[str, bool], str] | None = None

    def constant(self, of: str) -> str:
        value = self.rng.choice(VALUES[of])
        if not isinstance(value, str):
            return f"({value})" if value < 0 else str(value).upper()
        return either("DATE ", "") * (of == "date") + "'" + value.replace("'", "''") + "'"

    def term(self, of: str | None = None) -> Term:
        if fitting := [term for term in self.terms if of in (None, term.type)]:
            return self.rng.choice(fitting)
        assert of
        first, second = self.constant(of), self.constant(of)
        return Term(f"CASE WHEN {self.test()} THEN {first} ELSE {second} END", of)

    def value(self, of: str | None = None, depth: int = 2) -> Term:
        rng, term = self.rng, self.term(of)
        if depth == 0 or rng.random() < 0.6:
            return term
        of = term.type
        if self.subquery and rng.random() < 0.25:
            return Term(f"({self.subquery(of, True)})", of)
        a, b, c = term.text, self.value(of, depth - 1).text, self.constant(of)
        integer = self.term("integer").text
        choices = [
            f"coalesce({a}, {rng.choice([b, c])})",
            f"nullif({a}, {c})",
            f"CASE WHEN {self.condition(depth - 1)} THEN {a} {rng.choice(['', f'ELSE {b}'])} END",
            f"CASE {a} WHEN {c} THEN {b} ELSE {c} END",
        ]
        if of != "boolean":
            choices += [f"{either('greatest', 'max')}({a}, {b})"]
        if of in ("integer", "float64"):
            choices += [f"({a} + {b})", f"({a} - {integer})", f"({a} * 2)", f"(-{a})", f"abs({b})"]
        if of == "integer":
            day = self.term("date").text
            choices += [f"(abs({a}) % 3)", f"length({self.term('text').text})"]
            choices += [either(f"year({day})", f"CAST(substr({day}, 1, 4) AS integer)")]
        if of == "float64":
            choices += [f"({a} / 2.0)", f"CAST({integer} AS real)"]
        if of == "text":
            choices += [f"({a} || {b})", f"upper({a})", f"substr({a}, 2)"]
            choices += [f"CAST({integer} AS text)"]
        return Term(rng.choice(choices), of)

    def test(self, term: Term | None = None) -> str:
        """Of one term against constants."""
        rng, term = self.rng, term or self.term()
        a, negation = term.text, rng.choice(["", "", "NOT "])
        b, c = self.constant(term.type), self.constant(term.type)
        many = [self.constant(term.type) for _ in range(rng.choice([1, 2, 2, 17]))]
        choices = [
            f"{a} = {b}",
            f"{a} {rng.choice(COMPARISONS)} {b}",
            f"{b} {rng.choice(COMPARISONS)} {a}",
            f"{a} {negation}IN ({', '.join(many + ['NULL'] * (rng.random() < 0.2))})",
            f"{a} {negation}BETWEEN {b} AND {c}",
        ]
        if not a.endswith("value"):  # a cell is never NULL, and asking is an error
            choices += [f"{a} IS {negation}NULL"]
        if term.type == "text":
            pattern = rng.choice(["'%b'", "'_'", "'B%'"])
            choices += [f"{a} {negation}LIKE {pattern}"]
            choices += [either(f"{a} ILIKE {pattern}", f"lower({a}) LIKE lower({pattern})")]
        return rng.choice(choices + [a] * 3 * (term.type == "boolean"))

    def condition(self, depth: int = 2) -> str:
        rng, chance = self.rng, self.rng.random()
        if depth > 0 and chance < 0.3:
            a, b = self.condition(depth - 1), self.condition(depth - 1)
            return rng.choice([f"{a} AND {b}", f"({a} OR {b})", f"NOT ({a})"])
        term = self.value(depth=min(depth, 1))
        if self.subquery and chance > 0.8:
            negation, operator = rng.choice(["", "NOT "]), rng.choice(COMPARISONS)
            if rng.random() < 0.3:
                return f"{term.text} {operator} ({self.subquery(term.type, True)})"
            query = self.subquery(term.type, False)
            return rng.choice(
                [f"{term.text} {negation}IN ({query})", f"{negation}EXISTS ({query})"]
            )
        if chance > 0.65:
            return f"{term.text} {rng.choice(COMPARISONS)} {self.value(term.type, 0).text}"
        return self.test(term)

    def sort_key(self, text: str) -> str:
        direction = self.rng.choice(["", " DESC"])
        return text + direction + self.rng.choice([" NULLS FIRST", either("", " NULLS LAST")])

    def order(self, keys: list[str]) -> str:
        """SQLite must be told the order that Cuboid promises for ties."""
        return either(sorted_by(keys), sorted_by(keys + self.natural_order))

    def aggregate(self, of: str, is_window: bool = False) -> Term:
        rng = self.rng
        x = self.value(of, 1).text
        distinct = "DISTINCT " * (not is_window and rng.random() < 0.2)
        choices = [f"min({x})", f"max({x})"]
        if of in ("integer", "float64"):
            choices += [f"sum({distinct}{x})"] * 3
        if of == "integer":
            choices += ["count(*)", "count(*)", f"count({distinct}{self.value(depth=1).text})"]
        if of == "text" and not is_window:
            keys = [self.sort_key(self.term().text)] * rng.randint(0, 1)
            choices += [f"string_agg({x}, '-' {self.order(keys)})"]
        picking = f" FILTER (WHERE {self.condition(1)})" * (rng.random() < 0.15)
        return Term(rng.choice(choices) + picking, of)

    def frame(self, unit: str) -> str:
        bounds = ["UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW"]
        bounds += ["1 FOLLOWING", "3 FOLLOWING", "UNBOUNDED FOLLOWING"]
        first = self.rng.randrange(len(bounds) - 1)
        return f"{unit} BETWEEN {bounds[first]} AND {self.rng.choice(bounds[max(first, 1) :])}"

    def window(self, of: str) -> Term:
        rng, x = self.rng, self.term(of).text
        keys = [self.sort_key(self.term().text) for _ in range(rng.randint(0, 2))]
        measured = self.sort_key(self.term(rng.choice(["integer", "float64"])).text)
        with_peers, in_order, rows = sorted_by(keys), self.order(keys), self.frame("ROWS")
        total = self.aggregate(of, is_window=True).text
        choices = [
            (total, with_peers),
            (total, f"{in_order} {rows}"),
            (total, f"ORDER BY {measured} {self.frame('RANGE')}"),
            (rng.choice([f"lag({x})", f"lead({x}, 2, {self.constant(of)})"]), in_order),
            (f"first_value({x})", in_order),
            (rng.choice([f"last_value({x})", f"nth_value({x}, 2)"]), f"{in_order} {rows}"),
        ]
        if of == "integer":
            choices += [("row_number()", in_order), ("ntile(3)", in_order)]
            choices += [("rank()", f"{with_peers} {rows}"), ("dense_rank()", with_peers)]
        call, order = rng.choice(choices)
        partition = f"PARTITION BY {self.term().text} " * rng.randint(0, 1)
        return Term(f"{call} OVER ({partition}{order})", of)
