"""The thread that talks to the server, and how callers wait for it.

A KeyboardInterrupt can strike the main thread anywhere, which would leave a message half read.
So callers never touch the stream: they queue a conversation, and only watch it.
"""

import contextlib
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from queue import Empty, SimpleQueue

from cuboiddb._endpoint import Endpoint
from cuboiddb._errors import CancelledError, ConnectError, StatementError
from cuboiddb._progress import Progress
from cuboiddb._stream import Stream

# A notice, or progress.
Event = str | Progress

# An endless wait would not see an interrupt that comes without a signal.
_POLL_SECONDS = 0.1
_RELEASE_SECONDS = 1


class Conversation(ABC):
    """Requests and all the responses to them. `events` ends with None."""

    def __init__(self) -> None:
        self.events: SimpleQueue[Event | None] = SimpleQueue()
        self.error: Exception | None = None
        self.started = False
        self.finished = False
        self.cancelled = False

    @abstractmethod
    def hold(self, stream: Stream) -> None:
        """Runs on the session's thread. Any failure but a `StatementError` ends the connection."""

    def cancel(self) -> None:
        """Makes `hold` return soon. Any thread may call it."""
        self.cancelled = True


class Session:
    """Holds the conversations of any number of threads, one after another."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.stream = Stream(endpoint)
        self._pid = os.getpid()
        self._waiting: SimpleQueue[Conversation | None] = SimpleQueue()
        self._current: Conversation | None = None
        self._thread = threading.Thread(target=self._serve, name="cuboiddb", daemon=True)
        self._thread.start()

    @property
    def closed(self) -> bool:
        return self.stream.failure is not None or os.getpid() != self._pid

    def run(self, conversation: Conversation, report: Callable[[Event], None]) -> None:
        """Returns when it has ended. If interrupted, cancels it and waits until it has stopped."""
        if os.getpid() != self._pid:
            raise ConnectError(
                "a connection cannot be used in a forked process",
                "start processes with multiprocessing's 'spawn', and connect in each",
            )
        try:
            self._waiting.put(conversation)
            self._watch(conversation, report)
        except BaseException:
            conversation.cancel()
            # A second interrupt ends this wait. Later conversations then queue behind this one.
            if conversation.started:
                self._watch(conversation, lambda _: None)
            raise
        if conversation.error is not None:
            raise conversation.error

    def cancel(self) -> None:
        if (current := self._current) is not None and not self.closed:
            current.cancel()

    def close(self, reason: str = "the connection is closed") -> None:
        """Does not wait, and so is safe in a finalizer."""
        if os.getpid() == self._pid:
            self.stream.abort(ConnectError(reason))
            self._waiting.put(None)

    def await_release(self) -> None:
        """Gives the channel a moment to go after `close`. A finalizer may call it on any thread."""
        if threading.current_thread() is not self._thread:
            self._thread.join(_RELEASE_SECONDS)

    def _watch(self, conversation: Conversation, report: Callable[[Event], None]) -> None:
        while not (conversation.finished and conversation.events.empty()):
            if not self._thread.is_alive() and not conversation.finished:
                raise self.stream.abort(ConnectError("the connection is closed"))
            with contextlib.suppress(Empty):
                if (event := conversation.events.get(timeout=_POLL_SECONDS)) is not None:
                    report(event)

    def _serve(self) -> None:
        while (conversation := self._waiting.get()) is not None:
            self._hold(conversation)
            del conversation  # it holds the caller's arrays
        self.stream.release()

    def _hold(self, conversation: Conversation) -> None:
        self._current = conversation
        conversation.started = True
        try:
            if conversation.cancelled:
                raise CancelledError("the statement was cancelled")
            conversation.hold(self.stream)
        except StatementError as error:
            conversation.error = error
        except Exception as error:
            conversation.error = error
            self.stream.abort(ConnectError(f"the connection ended with an earlier error: {error}"))
        self._current = None
        conversation.finished = True
        conversation.events.put(None)
