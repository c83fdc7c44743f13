"""Reading and writing the client's files for a statement."""

import contextlib
import errno
import os
import secrets
import select
import stat
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from cuboiddb import _proto as pb
from cuboiddb._file_list import list_files

_CHUNK_BYTES = 1 << 20
_POLL_MILLISECONDS = 100
_DATA_FOLDER_ENTRIES = "CUBOID", "blocks", "catalog", "transfers", "workers"


def reason_for(error: Exception) -> str:
    """For the server's message, which names the path itself."""
    return _as_utf8(getattr(error, "strerror", None) or str(error) or type(error).__name__)


def serve(path: str, stop: threading.Event) -> Iterator[bytes]:
    """The serialized requests that answer a `ReadFile`, but for the last."""
    for name in list_files(path):
        try:
            yield from _serve_file(name, stop)
        except OSError as error:
            if name == path:
                raise
            raise OSError(f"{name}: {reason_for(error)}") from error


def _serve_file(name: str, stop: threading.Event) -> Iterator[bytes]:
    # Nothing blocks, so that a pipe whose writer has stalled does not outlast its statement.
    file = os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        yield pb.Request(file_start=pb.FileStart(name=_as_utf8(name))).SerializeToString()
        readable = select.poll()
        readable.register(file, select.POLLIN)
        while not stop.is_set():
            if readable.poll(_POLL_MILLISECONDS):
                if not (chunk := os.read(file, _CHUNK_BYTES)):
                    return
                yield pb.Request(file_data=chunk).SerializeToString()
        raise InterruptedError("the transfer was cut short")
    finally:
        os.close(file)


def _as_utf8(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


class Output:
    """Takes a `WriteFile`'s data. The server goes on sending, so a failure waits for `finish`."""

    def __init__(self, path: str, check: Callable[[str], None]) -> None:
        self._failure = ""
        self._file: _Replacement | None = None
        with self._noting_failure():
            check(path)
            self._file = _Replacement(path)

    def write(self, data: bytes) -> None:
        if self._file:
            with self._noting_failure():
                self._file.write(data)

    def finish(self, servers_failure: str) -> str:
        """Puts the file in place if all went well, and else gives the reason."""
        if self._file and not servers_failure:
            with self._noting_failure():
                self._file.commit()
        self.discard()
        return self._failure or servers_failure

    def discard(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            self._failure = reason_for(error)
            self.discard()


class _Replacement:
    """A file that takes the place of `path` only once it is complete."""

    def __init__(self, path: str) -> None:
        _require_outside_data_folders(path)
        mode = _mode_of_replaced(path)
        self._target = Path(path).resolve()
        self._temporary = self._target.with_name(f".cuboid-{secrets.token_hex(8)}.tmp")
        # What replaces a private file is private from its first byte.
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        self._file = os.open(self._temporary, flags, 0o666 if mode is None else mode)
        if mode is not None:
            with contextlib.suppress(OSError):  # undoes the umask, where the file system can
                os.fchmod(self._file, mode)

    def write(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._file, data) :]

    def commit(self) -> None:
        os.fsync(self._file)
        self._temporary.replace(self._target)
        # The file is in place by now, so a folder that cannot be synced is no failure.
        with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
            folder = os.open(self._target.parent, os.O_RDONLY)
            cleanup.callback(os.close, folder)
            os.fsync(folder)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._temporary.unlink()
        os.close(self._file)


def _require_outside_data_folders(path: str) -> None:
    """The user's files may lie beside Cuboid's own in a data folder, but not among them."""
    # A link may lead into such a folder, or one of its entries may be a link to another disk.
    for file in Path(os.path.abspath(path)), Path(os.path.realpath(path)):
        for entry in file, *file.parents:
            if entry.name in _DATA_FOLDER_ENTRIES and os.path.isfile(entry.parent / "CUBOID"):
                raise OSError(f"it belongs to the data folder {entry.parent}")


def _mode_of_replaced(path: str) -> int | None:
    """The permissions of the file at `path`, which must be one to replace. None if it is new."""
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        if not os.path.basename(path):
            raise
        return None
    if stat.S_ISDIR(mode):
        raise IsADirectoryError("it is a folder")
    if not stat.S_ISREG(mode):
        raise OSError("it is not a regular file")
    # A rename would pass over the file's own permissions.
    if not os.access(path, os.W_OK):
        raise PermissionError(os.strerror(errno.EACCES))
    return mode & 0o777
