"""Writes and reads the messages that carry cells, in protobuf's wire format.

Its library would copy their bytes three times more each way, and nearly double the client's time.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cuboiddb import _proto as pb
from cuboiddb._arrays import Array

_LENGTH_DELIMITED = 2


class Cells(NamedTuple):
    """A `PackedCells` whose fields are views of the bytes that were received."""

    values: bytes | memoryview = b""
    cols: bytes | memoryview = b""
    rows: bytes | memoryview = b""
    counts: bytes | memoryview = b""


_NUMBER_OF = {name: pb.PackedCells.DESCRIPTOR.fields_by_name[name].number for name in Cells._fields}
_NAME_OF = {number: name for name, number in _NUMBER_OF.items()}


def encode_cells(**fields: Array) -> bytes:
    """A serialized `Request` whose `cells` are these contiguous arrays."""
    parts: list[bytes | memoryview] = []
    for name, array in fields.items():
        parts += [_heading(_NUMBER_OF[name], array.nbytes), array.reshape(-1).view("u1").data]
    return b"".join([_heading(pb.Request.CELLS_FIELD_NUMBER, sum(map(len, parts))), *parts])


def decode_response(data: bytes) -> pb.Response | Cells:
    """Leaves anything but the usual form of `packed_cells` to the library."""
    try:
        [(number, packed)] = _fields(memoryview(data))
        if number == pb.Response.PACKED_CELLS_FIELD_NUMBER:
            return Cells(**{_NAME_OF[number]: field for number, field in _fields(packed)})
    except (ValueError, LookupError):
        pass
    response = pb.Response.FromString(data)
    if response.HasField("packed_cells"):
        return Cells(*(getattr(response.packed_cells, name) for name in Cells._fields))
    return response


def _heading(number: int, length: int) -> bytes:
    return _varint(number << 3 | _LENGTH_DELIMITED) + _varint(length)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    while message:
        tag, message = _take_varint(message)
        length, message = _take_varint(message)
        if tag & 7 != _LENGTH_DELIMITED or length > len(message):
            raise ValueError("not a whole field of bytes")
        yield tag >> 3, message[:length]
        message = message[length:]


def _take_varint(data: memoryview) -> tuple[int, memoryview]:
    value = 0
    for position, byte in enumerate(data[:10]):
        value |= (byte & 0x7F) << 7 * position
        if byte < 0x80:
            return value, data[position + 1 :]
    raise ValueError("not a whole number")
