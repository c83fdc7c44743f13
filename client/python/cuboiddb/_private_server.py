"""A `cuboid server` that belongs to this process.

It ends when its standard input does. This process holds the only other end of that pipe, so the
server cannot outlive it, however it dies.
"""

import collections
import contextlib
import os
import re
import secrets
import shutil
import signal
import subprocess
import threading
from collections.abc import Mapping
from concurrent.futures import Future

from cuboiddb._endpoint import Endpoint
from cuboiddb._errors import ServerStartError

_STOP_TIMEOUT_SECONDS = 30
_KEPT_LOG_LINES = 20

_HOW_TO_GET_IT = """\
put it on PATH, or its path in CUBOID_BINARY. To get it, do one of these in a checkout of Cuboid:
  - run ./dev install PREFIX, which makes PREFIX/bin/cuboid
  - run ./dev bundle, and unpack the archive anywhere
  - build the conda recipe in deploy/conda, and install the package
A server that is already running needs no program here: use connect("HOST:PORT")"""

# Our ends of the servers' pipes, which a forked child must not keep open.
_lifelines: set[int] = set()
_lifelines_lock = threading.RLock()


def _drop_lifelines_in_child() -> None:
    global _lifelines_lock
    _lifelines_lock = threading.RLock()
    while _lifelines:
        os.close(_lifelines.pop())


os.register_at_fork(
    before=lambda: _lifelines_lock.acquire(),
    after_in_parent=lambda: _lifelines_lock.release(),
    after_in_child=_drop_lifelines_in_child,
)


def _find_program() -> str:
    named = os.environ.get("CUBOID_BINARY")
    if program := shutil.which(named or "cuboid"):
        return program
    problem = f"CUBOID_BINARY is {named!r}, which is no program" if named else "it is not on PATH"
    raise ServerStartError(f"a private server needs the cuboid program: {problem}", _HOW_TO_GET_IT)


class PrivateServer:
    def __init__(self, flags: Mapping[str, object]) -> None:
        """Starts it with `--NAME=VALUE` for each flag, and returns once it listens."""
        command = [_find_program(), "server", "--private", "--listen=127.0.0.1:0"]
        command += [f"--{name}={value}" for name, value in flags.items()]
        token = secrets.token_hex(32)
        self._pid = os.getpid()
        self._log: collections.deque[str] = collections.deque(maxlen=_KEPT_LOG_LINES)
        self._lifeline: int | None = None
        self._process = self._spawn(command, token)
        try:
            address: Future[str | None] = Future()
            threading.Thread(target=self._read_log, args=[address], daemon=True).start()
            if (listening := address.result()) is None:
                raise self._start_failure()
            self.endpoint = Endpoint(listening, token)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Returns once it has ended, and so has let go of its folder."""
        if os.getpid() != self._pid:
            return
        self._cut_lifeline()
        try:
            self._process.wait(_STOP_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def obituary(self) -> str | None:
        """How it ended, if it did so unasked. For use after the connection to it is lost."""
        if self._lifeline is None or os.getpid() != self._pid:
            return None
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
            return "\n".join([f"the private server {self._fate()}", *self._log.copy()])
        return None

    def _spawn(self, command: list[str], token: str) -> subprocess.Popen[str]:
        with _lifelines_lock:
            its_end, self._lifeline = os.pipe()
            _lifelines.add(self._lifeline)
        try:
            return subprocess.Popen(
                command,
                env={**os.environ, "CUBOID_TOKEN": token},
                stdin=its_end,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
        except (OSError, ValueError) as error:
            self._cut_lifeline()
            raise ServerStartError(f"cannot run {command[0]}: {error}") from error
        finally:
            os.close(its_end)

    def _cut_lifeline(self) -> None:
        with _lifelines_lock:
            if self._lifeline is not None:
                _lifelines.remove(self._lifeline)
                os.close(self._lifeline)
                self._lifeline = None

    def _read_log(self, address: Future[str | None]) -> None:
        """Reads to the end, since the server would block on a full pipe."""
        assert self._process.stderr is not None
        with self._process.stderr as lines:
            for line in lines:
                if not address.done() and (found := re.match(r"listening on (\S+:\d+)", line)):
                    address.set_result(found[1])
                else:
                    self._log.append(line.rstrip())
        if not address.done():
            address.set_result(None)

    def _start_failure(self) -> ServerStartError:
        self.stop()
        message, _, hint = "\n".join(self._log).removeprefix("error: ").partition("\nhint: ")
        return ServerStartError(
            f"cannot start a private server: {message or 'it ' + self._fate()}", hint
        )

    def _fate(self) -> str:
        status = self._process.returncode
        return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
