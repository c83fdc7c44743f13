"""Random queries over a `Database`.

SQLite is told the order that Cuboid promises: its form of a query has a column n that gives it.
"""

import itertools
import random
from dataclasses import dataclass, field, replace

from tests.property.database import VALUES, Database, Relation
from tests.property.sql_expressions import Expressions, Term, either, ours, sorted_by, theirs

TYPES = *VALUES, "integer", "integer", "float64", "float64", "text"
JOINS = *["JOIN"] * 4, "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN", ","


@dataclass
class Body:
    """FROM and the clauses after it, and what the outputs can be made of."""

    text: str
    terms: list[Term]
    order: list[str]  # the natural one
    columns: list[Term] = field(default_factory=list)  # those of the terms that a subquery can read
    is_grouped: bool = False


def ascending(keys: list[str]) -> list[str]:
    return [f"{key} NULLS LAST" for key in keys]


def in_order(query: Relation) -> str:
    """With only the columns that Cuboid's has."""
    return either(query.ours, f"SELECT {', '.join(query.columns)} FROM ({query.theirs}) ORDER BY n")


class Queries:
    def __init__(self, rng: random.Random, database: Database) -> None:
        self.rng, self.database = rng, database
        self.numbers = itertools.count()
        self.named: list[Relation] = []

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def types(self) -> list[str]:
        return self.rng.choices(TYPES, k=self.rng.randint(1, 3))

    def statement(self) -> str:
        self.named, prefix = [], ""
        if self.rng.random() < 0.15:
            name, query = self.name("v"), self.query(self.types(), 0, [])
            prefix = f"WITH {name} AS ({either(query.ours, query.theirs)}) "
            self.named = [replace(query, ours=name, theirs=name)] * 6
        return prefix + in_order(self.query(self.types(), self.rng.choice([0, 1, 1, 2]), []))

    def axis_join(self) -> str:
        """A matrix with tables on its axes, filtered and grouped by their columns."""
        rng = self.rng
        body = self.source(rng.choice(self.database.matrices))
        row, col, value, *_ = body.terms
        joined: list[Term] = []
        for axis in rng.sample([row, col, row, col], rng.choice([1, 1, 2])):
            table = self.source(rng.choice(self.database.tables))
            key = table.terms[axis.type == "text" or rng.random() < 0.1]
            on = self.equality(axis, key) + self.perhaps(0.2, f" AND {self.condition(table.terms)}")
            join = rng.choice(["JOIN"] * 5 + ["LEFT JOIN"] * 2 + ["RIGHT JOIN", "FULL JOIN"])
            sides = [body, table] if joined or rng.random() < 0.7 else [table, body]
            text = f"{sides[0].text} {join} {sides[1].text} ON {on}"
            body = Body(text, body.terms + table.terms, sides[0].order + sides[1].order)
            joined += table.terms
        among = self.subquery(row.type, False, 0, [])
        filters = [self.condition(joined), self.condition(joined), self.condition([value])]
        filters += [self.condition([col]), self.condition(body.terms), f"{row.text} IN ({among})"]
        if chosen := rng.sample(filters, rng.choice([0, 1, 1, 2])):
            body.text += f" WHERE {' AND '.join(chosen)}"
        if rng.random() < 0.3:
            return in_order(self.select(body, self.types(), 0))
        keys = rng.sample([*joined, row, col], rng.choice([0, 1, 1, 1, 2]))
        x = rng.choice([value.text] * 3 + [f"{value.text} * {value.text}", f"abs({value.text})"])
        totals = [Term(f"{name}({x})", "float64") for name in ("sum", "avg", "min", "max")]
        totals += [
            Term("count(*)", "integer"),
            Term(f"count({rng.choice(joined).text})", "integer"),
        ]
        totals += [Term(f"sum({x} * {joined[4].text})", "float64")]
        totals += [Expressions(rng, body.terms, body.order).aggregate(rng.choice(TYPES))]
        body = self.grouped(body, keys, rng.sample(totals, 2))
        return in_order(self.finish(body, body.terms, Expressions(rng, body.terms, body.order)))

    def perhaps(self, chance: float, text: str) -> str:
        return text * (self.rng.random() < chance)

    def condition(self, terms: list[Term]) -> str:
        return Expressions(self.rng, terms, []).condition(1)

    def equality(self, a: Term, b: Term) -> str:
        """Ids of which one is text match if they are spelled alike."""
        if (a.type == "text") == (b.type == "text"):
            return " = ".join(self.rng.sample([a.text, b.text], 2))
        return either(f"{a.text} = {b.text}", f"{a.text} || '' = {b.text} || ''")

    def link(self, left: list[Term], right: list[Term]) -> str:
        """A condition between two sets of columns, mostly that their ids are equal."""
        numeric = {"integer", "float64"}
        pairs = [
            (a, b)
            for a, b in itertools.product(left, right)
            if a.type == b.type or {a.type, b.type} == numeric
        ]
        if not pairs or self.rng.random() < 0.1:
            return self.condition(left + right)
        a, b = self.rng.choice(pairs)
        return self.rng.choice([self.equality(a, b)] * 5 + [f"{a.text} < {b.text}"])

    def source(self, relation: Relation) -> Body:
        alias = self.name("s")
        terms = [
            Term(f"{alias}.{name}", of, f"{alias}.{relation.keys.get(name, name)}")
            for name, of in relation.columns.items()
        ]
        text = f"{either(relation.ours, relation.theirs)} {self.perhaps(0.5, 'AS ')}{alias}"
        return Body(text, terms, ascending([f"{alias}.n"]), terms)

    def any_source(self, depth: int, outer: list[Term]) -> Body:
        if depth > 0 and self.rng.random() < 0.25:
            query = self.query(self.types(), depth - 1, outer)
            return self.source(replace(query, ours=f"({query.ours})", theirs=f"({query.theirs})"))
        return self.source(
            self.rng.choice(self.database.matrices + self.database.tables * 4 + self.named)
        )

    def joined(self, depth: int, outer: list[Term]) -> Body:
        rng = self.rng
        joins = rng.choices(JOINS, k=rng.choice([0, 0, 0, 1, 1, 2]))
        outer = outer if "FULL JOIN" not in joins else []
        body = self.any_source(depth, outer)
        for join in joins:
            other = self.any_source(depth, outer)
            names = [(term.text.partition(".")[2], term.type) for term in body.terms]
            own = [(term.text.partition(".")[2], term.type) for term in other.terms]
            shared = [name for name, of in own if [t for n, t in names if n == name] == [of]]
            terms = body.terms + other.terms
            if join in (",", "CROSS JOIN"):
                how = ""
            elif shared and rng.random() < 0.3:
                how = f"USING ({rng.choice(shared)})"
            else:
                how = f"ON {self.link(body.terms, other.terms)}"
                how += self.perhaps(0.2, f" AND {self.condition(terms + outer * (join == 'JOIN'))}")
                side = self.expressions(rng.choice([body, other]), depth)
                how += self.perhaps(0.2, f" AND {side.condition()}")
            body = Body(
                f"{body.text} {join} {other.text} {how}", terms, body.order + other.order, terms
            )
        return body

    def expressions(self, body: Body, depth: int) -> Expressions:
        def subquery(of: str, is_value: bool) -> str:
            outer = body.columns if self.rng.random() < 0.7 else []
            return self.subquery(of, is_value, depth - 1, outer)

        return Expressions(self.rng, body.terms, body.order, subquery if depth > 0 else None)

    def filtered(self, depth: int, outer: list[Term]) -> Body:
        body = self.joined(depth, outer)
        filters = [self.expressions(body, depth).condition()] if self.rng.random() < 0.5 else []
        filters += [self.link(body.terms, outer)] if outer else []
        return replace(body, text=body.text + f" WHERE {' AND '.join(filters)}" * bool(filters))

    def grouped(self, body: Body, keys: list[Term], totals: list[Term], depth: int = 0) -> Body:
        clause = f" GROUP BY {', '.join(key.text for key in keys)}" * bool(keys)
        order = ascending([key.key for key in keys])
        columns = [key for key in keys if key in body.columns]
        groups = Body(body.text + clause, keys + totals, order, columns, is_grouped=True)
        if self.rng.random() < 0.3:
            groups.text += f" HAVING {self.expressions(groups, depth).condition(1)}"
        return groups

    def subquery(self, of: str, is_value: bool, depth: int, outer: list[Term]) -> str:
        if not is_value:
            return in_order(self.query([of], depth, outer))
        body = self.filtered(depth, outer)
        if self.rng.random() < 0.5:
            return in_order(self.select(body, [of], depth, limits=("LIMIT 1", "LIMIT 1 OFFSET 1")))
        total = Expressions(self.rng, body.terms, body.order).aggregate(of)
        return f"SELECT {total.text} FROM {body.text}"

    def query(self, types: list[str], depth: int, outer: list[Term]) -> Relation:
        if self.rng.random() < 0.12:
            return self.compound(types, depth, outer)
        return self.select(self.filtered(depth, outer), types, depth)

    def select(
        self, body: Body, types: list[str], depth: int, limits: tuple[str, ...] | None = None
    ) -> Relation:
        rng = self.rng
        if rng.random() < 0.35:
            rows = Expressions(rng, body.terms, body.order)
            keys = [rows.value(depth=1) for _ in range(rng.choice([0, 1, 1, 2]))]
            body = self.grouped(body, keys, [rows.aggregate(of) for of in types], depth)
        make, plain = self.expressions(body, depth), Expressions(rng, body.terms, body.order)
        outputs = [plain.window(of) if rng.random() < 0.12 else make.value(of) for of in types]
        if body.is_grouped and not body.order:
            outputs[0] = body.terms[0]  # without keys, it takes an aggregate to make a group
        qualify = plain.test(plain.window("integer")) if rng.random() < 0.08 else ""
        return self.finish(body, outputs, plain, qualify, limits)

    def finish(
        self,
        body: Body,
        outputs: list[Term],
        make: Expressions,
        qualify: str = "",
        limits: tuple[str, ...] | None = None,
    ) -> Relation:
        """Adds DISTINCT and, unless `limits` is empty, ORDER BY and LIMIT."""
        rng = self.rng
        names = [self.name("c") for _ in outputs]
        distinct = self.perhaps(0.15, "DISTINCT ")
        items = [
            f"{x.text} {self.perhaps(0.5, 'AS ')}{c}" for x, c in zip(outputs, names, strict=True)
        ]
        hidden = {f"k{name}": output.key for name, output in zip(names, outputs, strict=True)}
        kept = [*names, *hidden]
        hidden["q"] = qualify or "1"
        keys = []
        for _ in range(rng.choice([0, 0, 1, 1, 2]) if limits != () else 0):
            n, name, term = rng.randrange(len(names)), self.name("o"), make.term()
            if distinct or rng.random() < 0.6:
                keys.append(make.sort_key(either(rng.choice([names[n], str(n + 1)]), names[n])))
            else:
                hidden[name] = term.text
                keys.append(make.sort_key(either(term.text, name)))
        hidden["place"] = f"row_number() OVER ({sorted_by(body.order)})"
        if body.is_grouped:
            hidden["size"] = "count(*)"  # or SQLite might not see that there are groups
        natural = ascending(kept[len(names) :]) if distinct else ["place"]
        limit = self.limit(limits)
        for_cuboid = f"SELECT {distinct}{', '.join(items)} FROM {body.text}"
        for_cuboid += f" QUALIFY {qualify}" * bool(qualify) + f" {sorted_by(keys)} {limit}"
        items += [f"{text} AS {name}" for name, text in hidden.items()]
        rows = f"SELECT {', '.join(items)} FROM {body.text}"
        rows = f"SELECT {distinct}{', '.join(kept) if distinct else '*'} FROM ({rows}) WHERE q"
        return Relation(
            ours(for_cuboid),
            self.numbered(kept, rows, keys + natural, limit),
            {name: output.type for name, output in zip(names, outputs, strict=True)},
            {name: f"k{name}" for name in names},
        )

    def limit(self, limits: tuple[str, ...] | None = None) -> str:
        usual = *[""] * 6, "LIMIT 1", "LIMIT 3", "LIMIT 2 OFFSET 1"
        return self.rng.choice(usual if limits is None else limits or ("",))

    @staticmethod
    def numbered(columns: list[str], rows: str, keys: list[str], limit: str) -> str:
        number = f"row_number() OVER ({sorted_by(keys)}) AS n"
        return theirs(f"SELECT {', '.join(columns)}, {number} FROM ({rows}) ORDER BY n {limit}")

    def compound(self, types: list[str], depth: int, outer: list[Term]) -> Relation:
        rng = self.rng
        operator = rng.choice(["UNION", "UNION ALL", "UNION ALL", "EXCEPT", "INTERSECT"])
        first = self.select(self.filtered(depth, outer), types, 0, limits=())
        others = [self.select(self.filtered(0, []), types, 0) for _ in range(rng.randint(1, 2))]
        names, appends = list(first.columns), operator == "UNION ALL"
        rows = f" {operator} ".join(
            f"SELECT {', '.join(part.columns)}{f', {n} AS part, n AS place' * appends} "
            f"FROM ({part.theirs})"
            for n, part in enumerate([first, *others])
        )
        keys = [Expressions(rng, [], []).sort_key(rng.choice(names))] * rng.randint(0, 1)
        natural, limit = ["part", "place"] if appends else ascending(names), self.limit()
        text = f" {operator} ".join([first.ours, *(f"({part.ours})" for part in others)])
        return Relation(
            ours(f"{text} {sorted_by(keys)} {limit}"),
            self.numbered(names, rows, keys + natural, limit),
            first.columns,
            {},
        )
