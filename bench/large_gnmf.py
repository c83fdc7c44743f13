"""GNMF on stored ratings of the papers' sizes, in little memory."""

import shutil
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from bench import gnmf
from bench.measure import CORES, Timing, alternate, check
from bench.session import Session
from bench.skewed_ratings import NETFLIX, RANK, Size
from bench.table import Entry, Findings

YAHOO_MUSIC = Size(1_823_179, 136_736, 718_000_000)
SLOWDOWN_LIMIT = 1.2
SPEED_UP = 2
# For an iteration at that size, on two cores of a Zen 3.
RELEASE_0_1_SECONDS = 65
CHECKED_ROWS = 5


def _scaled(size: Size, scale: float) -> Size:
    """Fewer users and films, and as many ratings for each user."""
    users, films, cells = (round(count * scale) for count in (size.users, size.films, size.cells))
    return Size(users, films, min(cells, users * films // 10), skew=0)


def _open(folder: Path, size: Size, gigabytes: float | None) -> Session:
    """Generates and stores V, and opens the database again with the first factors."""
    folder.mkdir()
    flags = ["--data", "db", "--threads", str(CORES)]
    if gigabytes:
        flags += ["--memory", f"{gigabytes * 1e3:.0f}MB"]
    density = size.cells / (size.users * size.films)
    stars = (
        f"rand({size.users}, {size.films}, seed => 3, density => {density}, low => 1, high => 6)"
    )
    with Session(folder, *flags) as session:
        session.execute(f"CREATE MATRIX V AS floor({stars});")
    session = Session(folder, *flags)
    session.execute(f"""
        LET W = rand(nrow(V), {RANK}, seed => 1);
        LET H = rand({RANK}, ncol(V), seed => 2);""")
    return session


def _iterate_and_check(session: Session) -> None:
    """Against NumPy, on W's first rows and H's first column."""
    v, w = (session.fetch(f"(dense({name}[:{CHECKED_ROWS}, :]))") for name in "VW")
    h = session.fetch("H")
    session.execute(gnmf.loop(1))
    expected = w * (v @ h.T) / (w @ h @ h.T + 1e-12)
    check("W", session.fetch(f"(W[:{CHECKED_ROWS}, :])"), expected, 1e-11, quietly=True)

    column, gram = session.fetch("(dense(V[:, 0]))"), session.fetch("(W.T @ W)")
    w = session.fetch("(keep(W, rows => V[:, 0]))")
    expected = h[:, :1] * (w.T @ column[np.flatnonzero(column)]) / (gram @ h[:, :1] + 1e-12)
    check("H", session.fetch("(H[:, 0])"), expected, 1e-11, quietly=True)


def _time(scratch: Path, size: Size, budgets: list[float | None], runs: int) -> list[Entry]:
    """An entry for each budget, in GB. The iteration that is checked warms it up."""
    folders = [scratch / str(gigabytes) for gigabytes in budgets]
    with ExitStack() as cleanup:
        sessions = [
            cleanup.enter_context(_open(folder, size, gigabytes))
            for folder, gigabytes in zip(folders, budgets, strict=True)
        ]
        for session in sessions:
            _iterate_and_check(session)
        iterations = (partial(session.execute, gnmf.loop(1)) for session in sessions)
        timings = alternate(*iterations, runs=runs, warm_ups=0)
        names = [
            f"in {gigabytes:g} GB ({session.peak_memory_gb():.2f} resident)"
            if gigabytes
            else "ample memory"
            for gigabytes, session in zip(budgets, sessions, strict=True)
        ]
    for folder in folders:
        shutil.rmtree(folder)
    return list(map(partial(Entry, f"a GNMF iteration at rank {RANK}, {size}"), names, timings))


def run(scratch: Path, scale: float = 1) -> Findings:
    ample, tight = _time(scratch, _scaled(NETFLIX, scale), [None, 1 * scale], runs=3)
    yield tight.takes_at_most(SLOWDOWN_LIMIT, ample)
    [ours] = _time(scratch, _scaled(YAHOO_MUSIC, scale), [8 * scale], runs=2)
    name = f"release 0.1, {'as recorded' if scale == 1 else 'in proportion'}"
    recorded = Timing([RELEASE_0_1_SECONDS * scale])
    yield ours.is_faster(SPEED_UP, Entry(ours.work, name, recorded))
