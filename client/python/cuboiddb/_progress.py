"""How far a statement has come, and the bars that show it."""

import html
import os
import sys
from dataclasses import dataclass
from typing import Any, Protocol, Self, TextIO

from cuboiddb import _proto as pb
from cuboiddb._grid import shown

# A bar that comes and goes at once is only noise.
_QUIET_SECONDS = 0.5
_BAR_WIDTH = 24


@dataclass(frozen=True)
class Progress:
    """The state of a statement that has run for `seconds`, and of its outermost loop."""

    seconds: float
    # From 1, or 0 if no loop is running.
    iteration: int = 0
    # How many a FOR loop has, or else 0.
    iterations: int = 0
    # What was called, if the loop is inside a procedure.
    procedure: str = ""
    # Of a FOR loop, from 0 to 1.
    fraction: float = 0
    seconds_left: float | None = None
    # `seconds_left` is an upper bound.
    may_end_early: bool = False

    @classmethod
    def decode(cls, message: pb.Progress) -> Self:
        return cls(
            message.seconds,
            message.iteration,
            message.iterations,
            message.procedure,
            message.fraction,
            message.seconds_left if message.HasField("seconds_left") else None,
            message.may_end_early,
        )

    def __str__(self) -> str:
        parts = [_duration(self.seconds)]
        if self.iteration:
            total = f" of {self.iterations}" if self.iterations else ""
            parts.insert(0, f"iteration {self.iteration}{total}")
        if self.seconds_left is not None:
            parts.append(f"{'at most ' * self.may_end_early}{_duration(self.seconds_left)} left")
        return f"{shown(self.procedure) or 'running'}: {', '.join(parts)}"


def _duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


class Bar(Protocol):
    def show(self, progress: Progress) -> None: ...

    def make_room(self) -> None:
        """Other output is about to be written."""

    def close(self) -> None:
        """Leaves no trace."""


def default_bar() -> Bar | None:
    """None if nobody is watching."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _NotebookBar(ipython.display)
    terminal = sys.stderr
    if terminal and not terminal.closed and terminal.isatty() and os.getenv("TERM") != "dumb":
        return _TerminalBar(terminal)
    return None


class _TerminalBar:
    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._visible = False

    def show(self, progress: Progress) -> None:
        if progress.seconds < _QUIET_SECONDS:
            return
        line = str(progress)
        if progress.iterations:
            line = f"[{'#' * round(progress.fraction * _BAR_WIDTH):.<{_BAR_WIDTH}}] {line}"
        self._visible = True
        self._draw(line[: self._columns() - 1])  # a line that wraps could not be erased

    def make_room(self) -> None:
        if self._visible:
            self._draw("")
            self._visible = False

    close = make_room

    def _columns(self) -> int:
        try:
            return os.get_terminal_size(self._terminal.fileno()).columns or 80
        except OSError:
            return 80

    def _draw(self, line: str) -> None:
        print(f"\r{line}\x1b[K", end="", file=self._terminal, flush=True)


class _NotebookBar:
    def __init__(self, display_module: Any) -> None:
        self._display = display_module.display
        self._output: Any = None

    def show(self, progress: Progress) -> None:
        if progress.seconds < _QUIET_SECONDS:
            return
        value = f' value="{progress.fraction:.3f}"' if progress.iterations else ""
        bundle = {
            "text/html": f"<progress{value}></progress> {html.escape(str(progress))}",
            "text/plain": str(progress),
        }
        if self._output is None:
            self._output = self._display(bundle, raw=True, display_id=True)
        else:
            self._output.update(bundle, raw=True)

    def make_room(self) -> None:
        """The bar has an output area of its own."""

    def close(self) -> None:
        if self._output is not None:
            self._output.update({"text/plain": ""}, raw=True)
