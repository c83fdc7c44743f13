"""The conversations that a connection holds with its server."""

import threading
from collections.abc import Iterable, Iterator, Mapping

from cuboiddb import _files, _upload
from cuboiddb import _proto as pb
from cuboiddb._download import Results
from cuboiddb._errors import CancelledError, broken_protocol, decode_error
from cuboiddb._parameters import Parameters
from cuboiddb._path_guard import PathGuard
from cuboiddb._progress import Progress
from cuboiddb._session import Conversation
from cuboiddb._stream import Stream
from cuboiddb._wire import Cells

_PIECE_BYTES = 1 << 20


class Script(Conversation):
    """Runs statements, serves the files and matrices that they read, and gathers their results."""

    def __init__(
        self,
        text: str,
        parameters: Mapping[str, object],
        guard: PathGuard,
        *,
        corner_size: int = 0,
        progress: bool = False,
    ) -> None:
        if not isinstance(text, str):
            raise TypeError(f"statements must be a str, not {type(text).__name__}")
        super().__init__()
        self.results = Results(corner_size)
        self._text = text.encode()
        self._parameters = Parameters(parameters, text)
        guard.admit_literals(text)
        self._guard = guard
        self._options = pb.Execute(
            parameters=self._parameters.values,
            corner_size=corner_size,
            packed=not corner_size,
            progress=progress,
        )
        self._output: _files.Output | None = None
        self._stop_answering = threading.Event()
        # The lock makes sure that a piece is either not sent, or known to `cancel`.
        self._lock = threading.Lock()
        self._running: tuple[Stream, int] | None = None

    def hold(self, stream: Stream) -> None:
        try:
            for begin in range(0, len(self._text) or 1, _PIECE_BYTES):
                self._send_piece(stream, begin)
                done = self._receive_until_done(stream)
                if done.HasField("error"):
                    raise decode_error(done.error)
            self.results.expect_complete()
        finally:
            self._stop_answering.set()
            if self._output:
                self._output.discard()

    def cancel(self) -> None:
        with self._lock:
            super().cancel()
            running, self._running = self._running, None
        if running:
            stream, execute_number = running
            stream.cancel(execute_number)
        self._stop_answering.set()

    def _send_piece(self, stream: Stream, begin: int) -> None:
        request = pb.Request(execute=self._options)
        request.execute.text = self._text[begin : begin + _PIECE_BYTES]
        request.execute.more = begin + _PIECE_BYTES < len(self._text)
        with self._lock:
            if not self.cancelled:
                stream.send(request)
                self._running = stream, stream.executes_sent
                return
        if begin > 0:
            # No statement can hold this byte, so the one that was begun fails before it runs.
            stream.send(pb.Request(execute=pb.Execute(text=b"\xff")))
            self._receive_until_done(stream)
        raise CancelledError("the statement was cancelled")

    def _receive_until_done(self, stream: Stream) -> pb.Done:
        while True:
            response = stream.receive()
            if isinstance(response, Cells):
                self._add_to_results(response)
                continue
            match response.WhichOneof("kind"):
                case "done":
                    return response.done
                case "notice":
                    self.events.put(response.notice)
                case "progress":
                    self.events.put(Progress.decode(response.progress))
                case "read_matrix":
                    stream.send_lazily(self._answer(self._read_matrix(response.read_matrix)))
                case "read_file":
                    stream.send_lazily(self._answer(self._read_files(response.read_file.path)))
                case "write_file" | "file_data" | "file_end":
                    self._write_file(stream, response)
                case None:  # from a newer server
                    pass
                case _:
                    self._add_to_results(response)

    def _add_to_results(self, response: pb.Response | Cells) -> None:
        if not self.results.add(response) and not self.cancelled:
            self.cancel()

    def _answer(self, requests: Iterable[bytes]) -> Iterator[bytes]:
        """The requests, while they are wanted, and then the `FileEnd` that says how it went."""
        failure = ""
        try:
            for request in requests:
                if self._stop_answering.is_set():
                    raise InterruptedError("the transfer was cut short")
                yield request
        except Exception as error:
            failure = _files.reason_for(error)
        yield pb.Request(file_end=pb.FileEnd(failure=failure)).SerializeToString()

    def _read_matrix(self, wanted: pb.ReadMatrix) -> Iterator[bytes]:
        if wanted.part == pb.ReadMatrix.LIST:
            yield from self._parameters.serve_list(wanted.parameter)
        else:
            yield from _upload.serve(self._parameters.matrices[wanted.parameter], wanted)

    def _read_files(self, path: str) -> Iterator[bytes]:
        self._guard.check(path, self._parameters.strings)
        yield from _files.serve(path, self._stop_answering)

    def _write_file(self, stream: Stream, response: pb.Response) -> None:
        if response.HasField("write_file") == (self._output is not None):
            raise broken_protocol("a file's parts out of turn")
        if self._output is None:
            self._output = _files.Output(
                response.write_file.path,
                check=lambda path: self._guard.check(path, self._parameters.strings),
            )
        elif response.HasField("file_data"):
            self._output.write(response.file_data)
        else:
            failure = self._output.finish(response.file_end.failure)
            self._output = None
            stream.send(pb.Request(file_end=pb.FileEnd(failure=failure)))


class NameListing(Conversation):
    """Asks for the names of the stored matrices and of the connection's variables."""

    names: list[str]

    def hold(self, stream: Stream) -> None:
        stream.send(pb.Request(inspect=pb.Inspect(list_words=True)))
        response = stream.receive()
        while not isinstance(response, Cells) and response.WhichOneof("kind") is None:
            response = stream.receive()
        if isinstance(response, Cells) or not response.HasField("inspection"):
            raise broken_protocol("no list of names")
        self.names = list(response.inspection.names)
