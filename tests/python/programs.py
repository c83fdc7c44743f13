"""Python programs that run in a process of their own."""

import contextlib
import os
import subprocess
import sys
import textwrap

from tests.harness import ROOT, TIMEOUT_SECONDS

ENDLESS = "WHILE TRUE LOOP LET turns = 1; END LOOP"


@contextlib.contextmanager
def python(source, **options):
    """A running program with pipes. It leads a process group, as a terminal's job does."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-u", "-c", textwrap.dedent(source)],
        env={**os.environ, "PYTHONPATH": f"{ROOT}:{ROOT}/client/python"},
        text=True,
        start_new_session=True,
        **pipes | options,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(source):
    with python(source) as process:
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 0, errors
    return output
