"""Each function of docs/sql-functions.md against Python, NumPy or pandas."""

import datetime as dt
import hashlib
import itertools
import math
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import cuboiddb
from tests.harness import ROOT, SMALL, Cuboid

NAN, INF = math.nan, math.inf
Reference = Callable[..., Any]


@pytest.fixture(scope="module")
def db(tmp_path_factory: pytest.TempPathFactory) -> Iterator[cuboiddb.Connection]:
    with Cuboid(tmp_path_factory.mktemp("server")) as cuboid:
        server = cuboid.server("db", *SMALL)
        with cuboiddb.connect(server.address) as connection:
            yield connection


def table(rows: Sequence[Sequence[Any]], **types: str) -> str:
    """An item of FROM with those rows, in that order."""

    def cell(value: Any, name: str) -> str:
        text = "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"
        return f"CAST({text} AS {types[name]}) AS {name}"

    return f"({' UNION ALL '.join('SELECT ' + ', '.join(map(cell, row, types)) for row in rows)})"


def column(db: cuboiddb.Connection, sql: str) -> list[Any]:
    result = db.query(sql)
    assert isinstance(result, cuboiddb.Table)
    return [row[0] for row in result.rows]


def close_to(expected: list[Any]) -> Any:
    return pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True)


def of_x(function: Reference, least: int = 1) -> Reference:
    def reference(rows: list[tuple[Any, ...]]) -> Any:
        x = np.array([x for x, _ in rows if x is not None])
        return function(x) if len(x) >= least else None

    return reference


def of_pairs(function: Reference, least: int = 1) -> Reference:
    def reference(rows: list[tuple[Any, ...]]) -> Any:
        pairs = [row for row in rows if None not in row]
        return function(*np.array(pairs).T) if len(pairs) >= least else None

    return reference


def unless_nan(function: Reference) -> Reference:
    return lambda x: NAN if np.isnan(x).any() else function(x)


def quantile(q: float) -> Reference:
    """NumPy's, which loses an infinity to inf - inf, with a huge number in its place."""

    def reference(x: Any) -> Any:
        value = np.quantile(np.clip(x, -1e300, 1e300), q)
        return value * INF if abs(value) > 1e200 else value

    return of_x(reference)


def slope(x: Any, y: Any) -> Any:
    return np.cov(x, y, ddof=0)[0, 1] / np.var(x)


AGGREGATES: dict[str, Reference] = {
    "count(*)": len,
    "count(x)": of_x(len, 0),
    "count(DISTINCT x)": of_x(lambda x: len(np.unique(x)), 0),
    "count_if(x > 1)": of_x(lambda x: (x > 1).sum(), 0),
    "sum(x)": of_x(np.sum),
    "product(x)": of_x(np.prod),
    "avg(x)": of_x(np.mean),
    "mean(x)": of_x(np.mean),
    "min(x)": of_x(np.min),
    "max(x)": of_x(np.max),
    "any_value(sign(abs(coalesce(x, 1)) + 1))": lambda rows: 1 if rows else None,
    "arg_min(y, x)": of_pairs(lambda x, y: y[np.argmin(x)]),
    "arg_max(y, x)": of_pairs(lambda x, y: y[np.argmax(x)]),
    "bool_and(x > 1)": of_x(lambda x: int((x > 1).all())),
    "bool_or(x > 1)": of_x(lambda x: int((x > 1).any())),
    "median(x)": of_x(np.median),
    "quantile(x, 0.3)": quantile(0.3),
    "quantile_cont(x, 1)": quantile(1),
    "quantile_disc(x, 0.3)": of_x(lambda x: np.quantile(x, 0.3, method="inverted_cdf")),
    "mode(x)": of_x(unless_nan(lambda x: min(statistics.multimode(x)))),
    "variance(x)": of_x(lambda x: np.var(x, ddof=1), 2),
    "var_samp(x + 1e5)": of_x(lambda x: np.var(x, ddof=1), 2),
    "var_pop(x)": of_x(np.var),
    "stddev(x)": of_x(lambda x: np.std(x, ddof=1), 2),
    "stddev_samp(x)": of_x(lambda x: np.std(x, ddof=1), 2),
    "stddev_pop(x)": of_x(np.std),
    "covar_samp(y, x)": of_pairs(lambda x, y: np.cov(x, y)[0, 1], 2),
    "covar_pop(y, x)": of_pairs(lambda x, y: np.cov(x, y, ddof=0)[0, 1]),
    "corr(y, x)": of_pairs(lambda x, y: np.corrcoef(x, y)[0, 1]),
    "regr_r2(y, x)": of_pairs(lambda x, y: np.corrcoef(x, y)[0, 1] ** 2),
    "regr_slope(y, x)": of_pairs(slope),
    "regr_intercept(y, x)": of_pairs(lambda x, y: y.mean() - slope(x, y) * x.mean()),
    "skewness(x + 20)": of_x(lambda x: scipy.stats.skew(x, bias=False), 3),
    "kurtosis(x - 20)": of_x(lambda x: scipy.stats.kurtosis(x, bias=False), 4),
    "string_agg(CAST(y AS integer), 'é')": lambda rows: (
        "é".join(str(y) for _, y in rows if y is not None) or None
    ),
}
GROUPS: list[list[tuple[Any, ...]]] = [
    [(3.5, 1), (None, 7), (-2, 4), (3.5, None), (0.25, 9), (-2, 2), (11, 3), (11, 5), (6, 8)],
    [(2, 5)],
    [(None, 1), (None, None)],
    [(2, 1), (2, 3), (2, 2), (2, 7)],
    [(1, 1), (NAN, 2), (3, 3), (0, 5), (NAN, 4)],
    [(1, 1), (INF, 2), (3, 3), (4, 4)],
    [(-INF, 1), (-INF, 2), (-INF, 6), (5, 3)],
]
NUMBERS = table(
    [(g, *row) for g, rows in enumerate(GROUPS) for row in rows], g="int", x="float", y="float"
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("call", AGGREGATES)
def test_aggregates(db: cuboiddb.Connection, call: str) -> None:
    def check(clauses: str, inputs: list[list[tuple[Any, ...]]], after: str = "") -> None:
        found = column(db, f"SELECT {call} {clauses} FROM {NUMBERS} {after}")
        assert found == close_to([AGGREGATES[call](rows) for rows in inputs]), clauses + after

    check("", GROUPS, "GROUP BY g")
    check("", [[]], "WHERE g < 0")
    odd = [[(x, y) for x, y in rows if y and y % 2] for rows in GROUPS]
    check("FILTER (WHERE y % 2 = 1)", odd, "GROUP BY g")
    frames = [rows[max(0, n - 3) : n + 2] for rows in GROUPS for n in range(len(rows))]
    check("OVER (PARTITION BY g ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING)", frames)
    if not call.startswith("string_agg"):
        check("OVER (PARTITION BY g)", [rows for rows in GROUPS for _ in rows])


WORDS = table(
    [("é", 10), ("b", 9), (None, 9), ("é", 2), ("a", 10), ("b", None)], s="text", n="integer"
)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("string_agg(s)", "é,b,é,a,b"),
        ("string_agg(s, '' ORDER BY n DESC)", "éabéb"),
        ("string_agg(DISTINCT s)", "a,b,é"),
        ("string_agg(DISTINCT s || '!', '' ORDER BY s || '!' DESC)", "é!b!a!"),
        ("string_agg(DISTINCT n, ' ')", "2 9 10"),
        ("mode(s)", "b"),
        ("arg_max(s, n)", "é"),
        ("arg_max(s, n ORDER BY s)", "a"),
        ("arg_min(n, s)", 10),
        ("quantile_disc(s, 0.5)", "b"),
        ("median(DISTINCT n)", 9),
        ("var_pop(DISTINCT n)", np.var([2, 9, 10])),
    ],
)
def test_aggregates_of_other_types(db: cuboiddb.Connection, call: str, expected: Any) -> None:
    assert column(db, f"SELECT {call} FROM {WORDS}") == close_to([expected])


# Of a partition's rows, which are sorted by k and then as they came.
WINDOWS: dict[str, Reference] = {
    "row_number()": lambda p: p.k.rank(method="first"),
    "rank()": lambda p: p.k.rank(method="min"),
    "dense_rank()": lambda p: p.k.rank(method="dense"),
    "percent_rank()": lambda p: (p.k.rank(method="min") - 1) / max(1, len(p) - 1),
    "cume_dist()": lambda p: p.k.rank(method="max", pct=True),
    "ntile(3)": lambda p: [
        n + 1 for n, rows in enumerate(np.array_split(p.index, 3)) for _ in rows
    ],
    "lag(s)": lambda p: [None, *p.s][:-1],
    "lead(s, 2, '…')": lambda p: [*p.s, "…", "…"][2:],
    "first_value(s)": lambda p: [p.s.iloc[0]] * len(p),
    "last_value(s)": lambda p: [p.s[p.k <= k].iloc[-1] for k in p.k],
    "nth_value(s, 2)": lambda p: [[*p.s[p.k <= k], None][1] for k in p.k],
}


@pytest.mark.parametrize("call", WINDOWS)
def test_windows(db: cuboiddb.Connection, call: str) -> None:
    rows = [(0, 2, "z"), (0, 1, "é"), (1, 5, "x"), (0, 2, None), (0, 1, "a"), (0, 2, "c")]
    rows += [(2, 3, "q"), (2, 0, "r"), (0, 7, "d")]
    frame = pd.DataFrame(rows, columns=["g", "k", "s"], dtype=object).astype({"k": int})
    expected: dict[int, Any] = {}
    for _, part in frame.sort_values("k", kind="stable").groupby("g"):
        expected.update(zip(part.index, WINDOWS[call](part), strict=True))
    source = table(rows, g="int", k="int", s="text")
    query = f"SELECT {call} OVER (PARTITION BY g ORDER BY k) FROM {source}"
    assert column(db, query) == close_to([expected[n] for n in frame.index])
    assert column(db, f"{query} WHERE g < 0") == []


def pad(s: str, n: int, fill: str) -> str:
    return (fill * n)[: max(0, n - len(s))]


def part(parts: list[str], n: int) -> str:
    return parts[n - (n > 0)] if 0 < abs(n) <= len(parts) else ""


def digest(value: Any) -> int:
    return int.from_bytes(hashlib.md5(str(value).encode()).digest(), "little") % 2**53


# A function's parameters name the columns that it reads. NULL in one of them gives NULL.
TEXT: dict[str, Reference] = {
    "length(s)": lambda s: len(s),
    "lower(s)": lambda s: s.lower(),
    "upper(s)": lambda s: s.upper(),
    "reverse(s)": lambda s: s[::-1],
    "trim(s) || ltrim(s) || rtrim(s)": lambda s: s.strip() + s.lstrip() + s.rstrip(),
    "trim(s, t) || ltrim(s, t) || rtrim(s, t)": lambda s, t: s.strip(t) + s.lstrip(t) + s.rstrip(t),
    "substr(s, abs(n) + 1)": lambda s, n: s[abs(n) :],
    "substring(s, 2, abs(n)) || substr(s, -1)": lambda s, n: s[1 : 1 + abs(n)] + s[-1:],
    "left(s, n)": lambda s, n: s[:n],
    "right(s, n)": lambda s, n: s[-n:] if n else "",
    "lpad(s, n, t)": lambda s, n, t: pad(s, n, t) + s[: max(n, 0)],
    "rpad(s, n)": lambda s, n: s[: max(n, 0)].ljust(n),
    "s || n + 1 || t": lambda s, n, t: f"{s}{n + 1}{t}",
    "replace(s, t, '→')": lambda s, t: s.replace(t, "→") if t else s,
    "split_part(s, t, n)": lambda s, t, n: part(s.split(t) if t else [s], n),
    "starts_with(s, t)": lambda s, t: s.startswith(t),
    "ends_with(s, t)": lambda s, t: s.endswith(t),
    "contains(s, t)": lambda s, t: t in s,
    "strpos(s, t)": lambda s, t: s.find(t) + 1,
    "regexp_matches(s, '^.Ü', 'i')": lambda s: bool(re.search("^.Ü", s, re.IGNORECASE)),
    "regexp_extract(s, ',(.)', 1)": lambda s: [*re.findall(",(.)", s), ""][0],
    "regexp_extract(s, '[^a,]+')": lambda s: [*re.findall("[^a,]+", s), ""][0],
    r"regexp_replace(s, '(.),', '<\1>')": lambda s: re.sub("(.),", r"<\1>", s, count=1),
    "regexp_replace(s, '[aé]', '', 'g')": lambda s: re.sub("[aé]", "", s),
    "hash(s)": lambda s: digest(s),
    "hash(n)": lambda n: digest(n),
    "greatest(s, t, 'b') || least(s, t)": lambda s, t: max(s, t, "b") + min(s, t),
}
# These are given the NULLs.
TEXT_WITH_NULLS: dict[str, Reference] = {
    "concat(s, n, t)": lambda *row: "".join(str(x) for x in row if x is not None),
    "concat_ws(t, s, n, 'é')": lambda s, n, t: (
        None if t is None else t.join(str(x) for x in (s, n, "é") if x is not None)
    ),
    "nullif(s, t)": lambda s, n, t: None if s == t else s,
    "nullif(n, 2)": lambda s, n, t: None if n == 2 else n,
}
TEXTS = ["", " a b  ", "Züé,日本,,a😀é", "a,a,", "'); DROP --", None]
COUNTS = [-2, 0, 2, 14, None]
SHORT_TEXTS = ["", ",", "é", "a,", None]


def check_rows(
    db: cuboiddb.Connection, call: str, reference: Reference, **columns: tuple[str, list[Any]]
) -> None:
    names = reference.__code__.co_varnames[: reference.__code__.co_argcount]
    sources = [table([[x] for x in columns[name][1]], **{name: columns[name][0]}) for name in names]
    rows = list(itertools.product(*(columns[name][1] for name in names)))
    found = column(db, f"SELECT {call} FROM {', '.join(sources)}")
    for row, value in zip(rows, found, strict=True):
        assert value == (None if None in row else reference(*row)), row
    assert column(db, f"SELECT {call} FROM {', '.join(sources)} WHERE FALSE") == []


@pytest.mark.parametrize("call", TEXT)
def test_text(db: cuboiddb.Connection, call: str) -> None:
    check_rows(db, call, TEXT[call], s=("text", TEXTS), n=("int", COUNTS), t=("text", SHORT_TEXTS))


@pytest.mark.parametrize("call", TEXT_WITH_NULLS)
def test_text_with_nulls(db: cuboiddb.Connection, call: str) -> None:
    rows = list(itertools.product(["", "é", None], [2, -7, None], ["é", None]))
    found = column(db, f"SELECT {call} FROM {table(rows, s='text', n='int', t='text')}")
    assert found == [TEXT_WITH_NULLS[call](*row) for row in rows]


def spelled(time: Any) -> str:
    return str(time).rstrip("0") if "." in str(time) else str(time)


def periods(a: Any, b: Any, unit: str) -> int:
    return int(pd.Period(b, unit).ordinal - pd.Period(a, unit).ordinal)


def start_of(time: Any, unit: str) -> Any:
    return pd.Period(time, unit).start_time


EPOCH = dt.datetime(1970, 1, 1)
FORMAT = "%a %A %d %b %B %y %Y-%m é %H %I:%M:%S %p %%"
PERIODS = {"year": "Y", "quarter": "Q", "month": "M", "week": "W", "day": "D"}
PERIODS |= {"hour": "h", "minute": "min", "second": "s"}
TIMES: dict[str, Reference] = {
    "year(t) || month(t) || day(t)": lambda t: f"{t.year}{t.month}{t.day}",
    "hour(t) || minute(t) || second(t)": lambda t: f"{t.hour}{t.minute}{t.second}",
    "quarter(d) || ' ' || week(d)": lambda d: f"{pd.Timestamp(d).quarter} {d.isocalendar().week}",
    "dayofweek(d) || ' ' || dayofyear(d)": lambda d: d.strftime("%w %-j"),
    "EXTRACT(YEAR FROM d) + extract('dow' FROM d)": lambda d: d.year + d.isoweekday() % 7,
    "epoch(t)": lambda t: (t - EPOCH).total_seconds(),
    "epoch(d)": lambda d: (d - EPOCH.date()).total_seconds(),
    "'' || to_timestamp(n * 1e8 / 64)": lambda n: str(EPOCH + dt.timedelta(0, n * 1e8 / 64)),
    "'' || to_timestamp(epoch(t))": lambda t: spelled(t),
    "'' || make_date(2024, abs(n) % 12 + 1, 29)": lambda n: str(dt.date(2024, abs(n) % 12 + 1, 29)),
    "'' || date_trunc('MONTHS', d)": lambda d: str(d.replace(day=1)),
    "'' || date_add('month', n, d)": lambda n, d: str((d + pd.DateOffset(months=n)).date()),
    "'' || date_add('hour', n, d)": lambda n, d: str(pd.Timestamp(d) + pd.Timedelta(hours=n)),
    "'' || t - INTERVAL '1 year -2 weeks'": lambda t: spelled(t - pd.DateOffset(years=1, weeks=-2)),
    "'' || INTERVAL 3 DAY + d - INTERVAL '1' DAY": lambda d: str(d + dt.timedelta(2)),
    "d + n || d - n": lambda d, n: f"{d + dt.timedelta(n)}{d - dt.timedelta(n)}",
    "d - DATE '2000-03-01'": lambda d: (d - dt.date(2000, 3, 1)).days,
    "'' || greatest(t, d)": lambda t, d: spelled(max(t, dt.datetime.combine(d, dt.time()))),
    f"strftime(t, '{FORMAT} %j %f')": lambda t: t.strftime(f"{FORMAT} %j %f"),
    f"'' || strptime(strftime(t, '{FORMAT}') || '+0130', '{FORMAT}%z')": lambda t: str(
        t.replace(microsecond=0) - dt.timedelta(minutes=90)
    ),
}
for name, code in PERIODS.items():
    TIMES[f"date_diff('{name}', d, t)"] = lambda d, t, *, code=code: periods(d, t, code)
    TIMES[f"'' || date_trunc('{name}', t)"] = lambda t, *, code=code: str(start_of(t, code))
MOMENTS = [
    dt.datetime(2024, 2, 29, 23, 59, 58, 250000),
    dt.datetime(1969, 12, 28, 13, 5, 1, 500000),
    dt.datetime(2021, 1, 3),
    dt.datetime(1900, 3, 31, 0, 30),
]


@pytest.mark.parametrize("call", TIMES)
def test_times(db: cuboiddb.Connection, call: str) -> None:
    dates = [*(moment.date() for moment in MOMENTS), None]
    times = [*MOMENTS, None]
    check_rows(db, call, TIMES[call], t=("timestamp", times), d=("date", dates), n=("int", COUNTS))


def test_the_time_stands_still_in_a_query(db: cuboiddb.Connection) -> None:
    before = dt.datetime.now(dt.UTC).timestamp()
    [seconds] = column(
        db,
        "SELECT DISTINCT epoch(now()) FROM ones(100, 100) WHERE current_timestamp = "
        "(SELECT max(now()) FROM ones(9, 9)) AND current_date = date_trunc('day', now())",
    )
    assert before <= seconds <= dt.datetime.now(dt.UTC).timestamp()


def test_every_function_is_documented_and_checked(db: cuboiddb.Connection) -> None:
    listed = set(column(db, "SHOW SQL_FUNCTIONS"))
    page = (ROOT / "docs/sql-functions.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", page, re.MULTILINE))
    assert set(re.findall(r"`(\w+)\(", first_cells)) == listed
    calls = " ".join([*AGGREGATES, *WINDOWS, *TEXT, *TEXT_WITH_NULLS, *TIMES])
    assert listed - set(re.findall(r"(\w+)\(", calls)) == {"now"}
