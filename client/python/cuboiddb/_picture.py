"""A small matrix as an image inside a page."""

import base64
import struct
import zlib

import numpy as np

from cuboiddb._arrays import Array

_SIDE_PIXELS = 192
_THINNEST_PIXELS = 12
_ZERO = np.array([245, 245, 245])
_POSITIVE = np.array([8, 69, 148])
_NEGATIVE = np.array([178, 24, 43])
_NOT_FINITE = np.array([160, 160, 160])


def heat_map(values: Array) -> str:
    """An `<img>` with a pixel for each cell: blue if it is positive, and red if it is negative."""
    finite = np.isfinite(values)
    values = np.where(finite, values, 0)
    # The root keeps a few cells visible beside a crowded corner.
    strength = np.sqrt(np.abs(values) / (np.abs(values).max() or 1))[..., None]
    colours = _ZERO + strength * (np.where(values[..., None] < 0, _NEGATIVE, _POSITIVE) - _ZERO)
    pixels = np.where(finite[..., None], colours, _NOT_FINITE).round().astype(np.uint8)
    height, width = (
        max(_THINNEST_PIXELS, length * _SIDE_PIXELS // max(values.shape)) for length in values.shape
    )
    source = f"data:image/png;base64,{base64.b64encode(_png(pixels)).decode()}"
    style = f"width: {width}px; height: {height}px; image-rendering: pixelated"
    return f'<img src="{source}" style="{style}" alt="heat map of the matrix">'


def _png(pixels: Array) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    height, width, _ = pixels.shape
    bit_depth, truecolour, unfiltered = 8, 2, b"\0"
    header = struct.pack(">IIBB3x", width, height, bit_depth, truecolour)
    lines = zlib.compress(b"".join(unfiltered + row.tobytes() for row in pixels))
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", lines), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)
