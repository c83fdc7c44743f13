"""Where a server is, and how to be let in."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import grpc

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[\w.-]+)):(?P<port>\d{1,5})")

_CHANNEL_OPTIONS = {
    # A plan, a label or a row of a table is one message, however long.
    "grpc.max_receive_message_length": 1 << 30,
    # The proxy that a site names is its way out, and no way to a server inside it.
    "grpc.enable_http_proxy": 0,
    # Notices a server that has vanished, however long its statement may take.
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    # A fresh channel must not inherit another's memory of a failed connection.
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_retries": 0,
    # A standby closes its port for a moment as it takes over.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
}


@dataclass(frozen=True)
class Endpoint:
    address: str
    token: str | None = field(default=None, repr=False)
    tls: bool | str | os.PathLike[str] = False

    def __post_init__(self) -> None:
        if not isinstance(self.address, str) or not _ADDRESS.fullmatch(self.address):
            raise _not_an_address(self.address)
        # gRPC would refuse it too, but with the token in its message.
        if self.token and not re.fullmatch(r"[ -~]+", self.token):
            raise ValueError("a token must be printable ASCII, on one line")

    @property
    def metadata(self) -> list[tuple[str, str]]:
        return [("authorization", f"Bearer {self.token}")] if self.token else []

    def open_channel(self) -> grpc.Channel:
        target = f"dns:///{self.address}"
        if self.tls is False:
            return grpc.insecure_channel(target, _CHANNEL_OPTIONS.items())
        roots = _system_roots() if self.tls is True else Path(self.tls).read_bytes()
        return grpc.secure_channel(
            target, grpc.ssl_channel_credentials(roots), _CHANNEL_OPTIONS.items()
        )


def endpoints(
    addresses: str | Sequence[str], token: str | None, tls: bool | str | os.PathLike[str]
) -> list[Endpoint]:
    """One for each address, of a list or of a string with commas."""
    if isinstance(addresses, str):
        addresses = [address.strip() for address in addresses.split(",")]
    if not isinstance(addresses, list | tuple) or not addresses:
        raise _not_an_address(addresses)
    return [Endpoint(address, token, tls) for address in addresses]


def _not_an_address(value: object) -> ValueError:
    return ValueError(
        f"an address looks like 'localhost:7470', not {value!r}; "
        "to open a database's folder, use connect(data=...)"
    )


def _system_roots() -> bytes | None:
    """The authorities that Python's own TLS trusts. Without any, gRPC uses those that it ships."""
    import ssl

    bundle = ssl.get_default_verify_paths().cafile
    return Path(bundle).read_bytes() if bundle else None
