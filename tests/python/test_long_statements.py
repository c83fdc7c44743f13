"""Cancelling, and progress."""

import os
import pty
import signal
import sys
import termios
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pyte
import pytest

import cuboiddb
from tests.harness import TIMEOUT_SECONDS
from tests.python.programs import ENDLESS, python

LONG = "FOR i IN 1..1e12 LOOP END LOOP"


def interrupt(*_):
    raise KeyboardInterrupt


def test_ctrl_c_cancels_the_statement_and_keeps_the_connection():
    source = f"""
        import cuboiddb, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        db = cuboiddb.connect(threads=1, on_notice=print)
        try:
            db.execute("LET kept = 1; RAISE NOTICE 'running'; {ENDLESS}")
        except KeyboardInterrupt:
            print(db.names())
    """
    with python(source) as job:
        assert job.stdout.readline() == "running\n"
        os.killpg(job.pid, signal.SIGINT)
        assert job.communicate(timeout=TIMEOUT_SECONDS) == ("['kept']\n", "")


@pytest.mark.parametrize("transfer", ["SELECT A", "LET B = $cells", "COPY A TO 'a.npy'"])
def test_an_interrupt_during_transfers_keeps_the_connection(db, folder, transfer):
    cells = np.ones((1000, 1000))
    db.let("A", cells)
    db.on_notice = interrupt
    with pytest.raises(KeyboardInterrupt):
        db.execute(f"WHILE TRUE LOOP {transfer}; RAISE NOTICE ''; END LOOP", cells=cells)
    assert db.query("SELECT sum(A + $cells)", cells=cells).item() == 2e6
    assert not list(folder.glob(".*"))


def test_an_interrupt_in_a_script_of_many_pieces_drops_the_rest(db):
    db.on_notice = interrupt
    with pytest.raises(KeyboardInterrupt):
        db.execute(f"RAISE NOTICE ''; /* {' ' * 8_000_000} */ {ENDLESS}")
    assert db.query("SELECT 1").item() == 1


@pytest.mark.parametrize(
    ("stop", "error"), [("cancel", cuboiddb.CancelledError), ("close", cuboiddb.ConnectError)]
)
def test_another_thread_stops_a_statement(db, stop, error):
    running = threading.Event()
    db.on_notice = lambda _: running.set()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(db.execute, f"RAISE NOTICE ''; {ENDLESS}")
        assert running.wait(TIMEOUT_SECONDS)
        getattr(db, stop)()
        with pytest.raises(error):
            call.result(TIMEOUT_SECONDS)


def test_cancel_between_statements_affects_none(db):
    db.cancel()
    assert db.query("SELECT 1").item() == 1


def test_progress_goes_to_a_function(db):
    seen = []
    db.progress = lambda progress: (seen.append(progress), db.cancel())
    with pytest.raises(cuboiddb.CancelledError):
        db.execute(LONG)
    assert seen[0].iterations == 10**12
    assert 1 <= seen[0].iteration < 10**12


def test_progress_in_words():
    progress = cuboiddb.Progress(75, 3, 100, "gnmf", 0.03, 3700, may_end_early=True)
    assert str(progress) == "gnmf: iteration 3 of 100, 1:15, at most 1:01:40 left"
    assert str(cuboiddb.Progress(2)) == "running: 0:02"


def test_a_terminal_shows_a_bar_that_fits_and_then_erases_it(db, monkeypatch):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (5, 50))
    screen = pyte.Screen(50, 5)
    terminal = pyte.ByteStream(screen)

    def lines_once_it_shows(text):
        while text not in "".join(screen.display):
            terminal.feed(os.read(ours, 1000))
        return [line.rstrip() for line in screen.display if line.strip()]

    with (
        os.fdopen(theirs, "w") as stderr,
        ThreadPoolExecutor(1) as pool,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stderr", stderr)
        patch.setenv("TERM", "xterm")
        call = pool.submit(db.execute, f"RAISE NOTICE 'before'; {LONG}")
        during = lines_once_it_shows("iteration")
        db.cancel()
        assert isinstance(call.exception(), cuboiddb.CancelledError)
        print("after", file=stderr, flush=True)
        assert lines_once_it_shows("after") == ["before", "after"]
    os.close(ours)
    assert len(during) == 2
    assert during[1].startswith("[........................] running: iteration")


def test_a_notebook_shows_a_bar_and_then_empties_it(db, monkeypatch):
    shown = []

    def display(bundle, **_):
        shown.append(bundle)
        db.cancel()
        return SimpleNamespace(update=display)

    shell = SimpleNamespace(kernel=object())
    ipython = SimpleNamespace(get_ipython=lambda: shell, display=SimpleNamespace(display=display))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    with pytest.raises(cuboiddb.CancelledError):
        db.execute(LONG)
    assert shown[0]["text/html"].startswith('<progress value="0.000"></progress> running: iter')
    assert shown[-1] == {"text/plain": ""}


def test_nothing_shows_elsewhere(db, capsys):
    with pytest.raises(cuboiddb.CancelledError):
        db.execute(f"SET timeout = 1; {LONG}")
    assert capsys.readouterr() == ("", "")
