"""The Python client of Cuboid, a database for matrices. Start with `connect`."""

from cuboiddb._connection import Connection, connect
from cuboiddb._errors import (
    ArgumentError,
    AuthenticationError,
    CancelledError,
    CatalogError,
    ConflictError,
    ConnectError,
    Error,
    FileError,
    InternalError,
    LimitError,
    Location,
    ParseError,
    PermissionDeniedError,
    RaisedError,
    ServerStartError,
    ShapeError,
    StatementError,
    StorageError,
    UnavailableError,
)
from cuboiddb._handle import Handle
from cuboiddb._matrix import Matrix
from cuboiddb._progress import Progress
from cuboiddb._quoting import quote_name
from cuboiddb._table import Plan, Table

__version__ = "0.2.0"

__all__ = [
    "ArgumentError",
    "AuthenticationError",
    "CancelledError",
    "CatalogError",
    "ConflictError",
    "ConnectError",
    "Connection",
    "Error",
    "FileError",
    "Handle",
    "InternalError",
    "LimitError",
    "Location",
    "Matrix",
    "ParseError",
    "PermissionDeniedError",
    "Plan",
    "Progress",
    "RaisedError",
    "ServerStartError",
    "ShapeError",
    "StatementError",
    "StorageError",
    "Table",
    "UnavailableError",
    "connect",
    "quote_name",
]

# So that tracebacks, `help` and pickles use the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
