"""What can go wrong on the server, or on the way to it."""

from dataclasses import dataclass

from cuboiddb import _proto as pb


@dataclass(frozen=True)
class Location:
    """A place in a script. `line` and `column` count from 1, and `caret` indexes `excerpt`."""

    line: int
    column: int
    excerpt: str
    caret: int

    def __str__(self) -> str:
        place = f"  line {self.line}:{self.column}   "
        return f"{place}{self.excerpt}\n{' ' * (len(place) + self.caret)}^"


class Error(Exception):
    """The base of Cuboid's errors. `hint` says what might fix it, and may be empty."""

    def __init__(self, message: str, hint: str = "", location: Location | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.location = location

    def __str__(self) -> str:
        lines = self.message, self.location, self.hint and f"hint: {self.hint}"
        return "\n".join(str(line) for line in lines if line)


class ConnectError(Error, ConnectionError):
    """There is no connection: it could not be made, was lost, or has been closed."""


class AuthenticationError(ConnectError):
    """The server wants a token, or another one."""


class ServerStartError(ConnectError):
    """A private server could not be started."""


class StatementError(Error):
    """A statement failed and changed nothing. The connection is still usable."""


class InternalError(StatementError):
    """A fault of the server's own."""


class ParseError(StatementError):
    """The text is not CuboidQL."""


class CatalogError(StatementError, LookupError):
    """A name or a label is unknown, or a name is already taken."""


class ShapeError(StatementError, ValueError):
    """Shapes or labels do not fit together."""


class ArgumentError(StatementError, ValueError):
    """A wrong value or type."""


class FileError(StatementError):
    """A file cannot be read or written."""


class LimitError(StatementError):
    """Too large for the memory budget, or for a stated limit."""


class StorageError(StatementError):
    """A data folder is full or damaged."""


class UnavailableError(StatementError):
    """A worker is down, or the server is too busy. Trying again later may work."""


class CancelledError(StatementError):
    """Stopped by `Connection.cancel`, the CANCEL statement or the `timeout` setting."""


class ConflictError(StatementError):
    """Another connection changed the same matrix first. Trying again may work."""


class RaisedError(StatementError):
    """Raised by RAISE EXCEPTION, in a script or in a procedure of the library."""


class PermissionDeniedError(StatementError):
    """The connection's token is read-only."""


_BY_CODE: dict[int, type[StatementError]] = {
    pb.Error.INTERNAL: InternalError,
    pb.Error.SYNTAX: ParseError,
    pb.Error.NAME: CatalogError,
    pb.Error.SHAPE: ShapeError,
    pb.Error.ARGUMENT: ArgumentError,
    pb.Error.FILE: FileError,
    pb.Error.LIMIT: LimitError,
    pb.Error.STORAGE: StorageError,
    pb.Error.UNAVAILABLE: UnavailableError,
    pb.Error.CANCELLED: CancelledError,
    pb.Error.CONFLICT: ConflictError,
    pb.Error.RAISED: RaisedError,
    pb.Error.PERMISSION: PermissionDeniedError,
}


def decode_error(error: pb.Error) -> StatementError:
    location = None
    if error.HasField("location"):
        at = error.location
        location = Location(at.line, at.column, at.excerpt, at.caret)
    return _BY_CODE.get(error.code, StatementError)(error.message, error.hint, location)


def broken_protocol(what: str) -> ConnectError:
    return ConnectError(f"the server broke the protocol: it sent {what}")
