"""`connect`, and what can be done with a connection."""

import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Self

from cuboiddb._download import Results
from cuboiddb._endpoint import Endpoint, endpoints
from cuboiddb._errors import CancelledError, ConnectError
from cuboiddb._expression import TEMPORARY, call, named, parameter
from cuboiddb._grid import shown
from cuboiddb._handle import Handle, as_node
from cuboiddb._leader import find_leader
from cuboiddb._matrix import Matrix
from cuboiddb._path_guard import PathGuard
from cuboiddb._private_server import PrivateServer
from cuboiddb._progress import Progress, default_bar
from cuboiddb._quoting import quote_name
from cuboiddb._script import NameListing, Script
from cuboiddb._session import Conversation, Event, Session
from cuboiddb._table import Table
from cuboiddb._upload import as_source

GivenLabels = Iterable[int] | Iterable[str] | None

_CONNECT_TIMEOUT_SECONDS = 10


def _print_notice(notice: str) -> None:
    print(*map(shown, notice.splitlines()), sep="\n", file=sys.stderr, flush=True)


def connect(
    address: str | Sequence[str] | None = None,
    *,
    token: str | None = None,
    tls: bool | str | os.PathLike[str] = False,
    timeout: float = _CONNECT_TIMEOUT_SECONDS,
    data: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    progress: bool | Callable[[Progress], object] = True,
    on_notice: Callable[[str], object] | None = _print_notice,
) -> "Connection":
    """Connects to the server at `address`, or without one starts a private server.

    Args:
        address: "HOST:PORT". Of several, in a list or with commas, the one that leads is used.
        token: One of that server's tokens. By default the environment's CUBOID_TOKEN.
        tls: True to trust the system's authorities, or the path of a PEM file of those to trust.
        timeout: How many seconds to wait for the server's first answer.
        data: A private server's folder, created if need be. By default a temporary one.
        workers: How many worker processes it has. By default it computes in its own.
        memory: Each worker's budget, such as "4GB", or a number of bytes.
        threads: Each worker's threads.
        progress: True for a bar in terminals and notebooks, False for none, or a function.
        on_notice: Takes each notice, such as gnmf's loss. By default they go to standard error.
    """
    memory = f"{memory}B" if isinstance(memory, int) else memory
    data = None if data is None else os.fspath(data)
    flags = {"data": data, "workers": workers, "memory": memory, "threads": threads}
    flags = {name: value for name, value in flags.items() if value is not None}
    if address is not None:
        if flags:
            raise ValueError(f"{next(iter(flags))}= is for a private server, which has no address")
        token = os.environ.get("CUBOID_TOKEN") if token is None else token
        return Connection(endpoints(address, token, tls or False), timeout, progress, on_notice)
    if token is not None or tls:
        raise ValueError("token= and tls= need the address of a server")
    server = PrivateServer(flags)
    try:
        return Connection([server.endpoint], timeout, progress, on_notice, server)
    except BaseException:
        server.stop()
        raise


def _close(session: Session, server: PrivateServer | None) -> None:
    session.close()
    if server:
        # gRPC writes to standard error if a server leaves while a channel to it is open.
        session.await_release()
        server.stop()


class Connection:
    """A connection, with its variables, settings and transaction. `connect` makes one.

    Threads may share it: their calls take turns. It closes at the end of a `with` block, when it is
    garbage, or when Python exits. `progress` and `on_notice` are as in `connect`, and can be set.
    """

    def __init__(
        self,
        coordinators: Sequence[Endpoint],
        timeout: float,
        progress: bool | Callable[[Progress], object],
        on_notice: Callable[[str], object] | None,
        server: PrivateServer | None = None,
    ) -> None:
        self.progress = progress
        self.on_notice = on_notice
        self._coordinators = coordinators
        self._endpoint = endpoint = find_leader(coordinators, timeout)
        self._timeout = timeout
        self._server = server
        self._origin: Connection | None = None
        self._guard = PathGuard()
        self._session = Session(endpoint)
        self._finalizer = weakref.finalize(self, _close, self._session, server)
        silence = f"cannot connect to {endpoint.address}: no answer within {timeout} s"
        deadline = threading.Timer(timeout, self._session.close, [silence])
        deadline.start()
        try:
            self.execute("")
        except BaseException:
            self.close()
            raise
        finally:
            deadline.cancel()

    # Statements

    def execute(self, script: str, /, **parameters: object) -> list[Table | Matrix]:
        """Runs statements up to the first error, and gives the results of those that show one.

        A parameter `k=20` is the value of `$k`: a number, a string, a path, a bool, a date, a
        datetime, None, a list for `IN $k`, or any matrix that `put` takes. It is never made part of
        the text.
        """
        for name, value in parameters.items():
            if isinstance(value, Handle):
                raise TypeError(f"${name} cannot be a handle: name it with let(), and use the name")
        return self._run(script, parameters).items

    def query(self, script: str, /, **parameters: object) -> Table | Matrix:
        """Like `execute`, but gives only the last result."""
        results = self.execute(script, **parameters)
        if not results:
            raise ValueError("the statements ran, but showed no result: use execute() for those")
        return results[-1]

    def cancel(self) -> None:
        """Makes the call that another thread is in raise `CancelledError`, if there is one."""
        self._session.cancel()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Self]:
        """Commits at the end of a `with` block, or rolls back if the block raises."""
        self.execute("BEGIN")
        try:
            yield self
        except BaseException:
            if self.in_transaction:
                self.execute("ROLLBACK")
            raise
        self.execute("COMMIT")

    @property
    def in_transaction(self) -> bool:
        done = self._session.stream.last_done
        return not self.closed and done is not None and done.in_transaction

    # Matrices

    def put(
        self,
        name: str,
        data: Any,
        *,
        row_labels: GivenLabels = None,
        col_labels: GivenLabels = None,
    ) -> Handle:
        """Stores a matrix durably, in place of any of that name. `data` is as for `matrix`."""
        return self.matrix(data, row_labels=row_labels, col_labels=col_labels).save(name)

    def let(
        self,
        name: str,
        data: Any,
        *,
        row_labels: GivenLabels = None,
        col_labels: GivenLabels = None,
    ) -> Handle:
        """Like `put`, but faster: it makes a variable, which lasts until the connection closes."""
        return self.matrix(data, row_labels=row_labels, col_labels=col_labels).let(name)

    def get(self, name: str) -> Any:
        """The cells of a dense matrix as an `ndarray`, or of a sparse one as a `csr_array`."""
        return self[name].fetch().values

    def drop(self, name: str, *, missing_ok: bool = False) -> None:
        """Removes a stored matrix."""
        self.execute(f"DROP MATRIX {'IF EXISTS ' * missing_ok}{quote_name(name)}")

    def names(self) -> list[str]:
        """Of the stored matrices and of the connection's variables, sorted."""
        listing = NameListing()
        self._hold(listing, lambda _: None)
        return [name for name in listing.names if not name.startswith(TEMPORARY)]

    def __getitem__(self, name: str) -> Handle:
        """A handle for whatever has that name at the time when the handle is computed."""
        return Handle(self, named(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def matrix(
        self, data: Any, *, row_labels: GivenLabels = None, col_labels: GivenLabels = None
    ) -> Handle:
        """A handle for data of this process, which is sent each time that the handle is computed.

        `data` is a NumPy array or anything like one, a SciPy sparse matrix, a pandas frame or
        series, or a `Matrix`. A vector is a column. Labels that are given replace its own.
        """
        if not isinstance(data, Handle):
            return Handle(self, parameter(as_source(data, row_labels, col_labels)))
        if row_labels is not None or col_labels is not None:
            raise TypeError("a handle has its own labels: change them with call('label', ...)")
        return Handle(self, as_node(self, data))

    def call(self, function: str, /, *arguments: object, **named_arguments: object) -> Handle:
        """A handle for any function, or procedure with one result: `call("topk", A, 10)`."""
        positional = [as_node(self, argument) for argument in arguments]
        by_name = {quote_name(name): as_node(self, v) for name, v in named_arguments.items()}
        return Handle(self, call(quote_name(function), *positional, **by_name))

    # The connection itself

    def new_connection(self) -> "Connection":
        """Another connection to the same server, whose statements run beside this one's."""
        other = Connection(self._coordinators, self._timeout, self.progress, self.on_notice)
        # A private server lasts as long as the connection that started it.
        other._origin = self if self._server else self._origin
        return other

    @property
    def address(self) -> str:
        return self._endpoint.address

    @property
    def closed(self) -> bool:
        """Whether it has been closed or lost."""
        return self._session.closed

    def close(self) -> None:
        """Stops any statement, rolls back any transaction, and ends a private server."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        server = f"a private server at {self.address}" if self._server else self.address
        return f"<cuboiddb.Connection to {server}{', closed' * self.closed}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a connection cannot be pickled: connect in the other process")

    def __deepcopy__(self, _: object) -> Self:
        """A copy of something that holds a connection shares it."""
        return self

    def _run(
        self, text: str, parameters: Mapping[str, object], corner_size: int = 0, quiet: bool = False
    ) -> Results:
        bar = default_bar() if self.progress is True else None
        on_progress = bar.show if bar else self.progress if callable(self.progress) else None

        def report(event: Event) -> None:
            if isinstance(event, Progress):
                if on_progress:
                    on_progress(event)
            elif self.on_notice and not quiet:
                if bar:
                    bar.make_room()
                self.on_notice(event)

        script = Script(
            text, parameters, self._guard, corner_size=corner_size, progress=on_progress is not None
        )
        try:
            self._hold(script, report)
        except CancelledError:
            if script.results.out_of_memory is None:
                raise
        finally:
            if bar:
                bar.close()
        if script.results.out_of_memory:
            raise script.results.out_of_memory
        return script.results

    def _hold(self, conversation: Conversation, report: Callable[[Event], None]) -> None:
        try:
            self._session.run(conversation, report)
        except ConnectError as error:
            if self._server and (obituary := self._server.obituary()):
                error.add_note(obituary)
            raise
