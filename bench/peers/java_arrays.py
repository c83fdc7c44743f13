"""Arrays between NumPy and a JVM. Py4J would pass each element by itself, so they go by file."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np


def _mapped(jvm: Any, path: str, dtype: Any) -> Any:
    file = jvm.java.io.RandomAccessFile(path, "rw")
    mode = jvm.java.nio.channels.FileChannel.MapMode.READ_WRITE
    raw = file.getChannel().map(mode, 0, Path(path).stat().st_size)
    file.close()
    raw = raw.order(jvm.java.nio.ByteOrder.nativeOrder())
    return raw.asDoubleBuffer() if dtype == np.float64 else raw.asIntBuffer()


def to_java(gateway: Any, values: Any) -> Any:
    """A flat array of doubles or ints, in row-major order."""
    jvm = gateway.jvm
    array = gateway.new_array(jvm.double if values.dtype == np.float64 else jvm.int, values.size)
    with tempfile.NamedTemporaryFile(dir=".") as file:
        values.tofile(file.name)
        _mapped(jvm, file.name, values.dtype).get(array)
        file.truncate(0)  # the JVM unmaps it when it likes
    return array


def from_java(gateway: Any, doubles: Any) -> Any:
    with tempfile.NamedTemporaryFile(dir=".") as file:
        file.truncate(len(doubles) * 8)
        _mapped(gateway.jvm, file.name, np.float64).put(doubles)
        values = np.fromfile(file.name)
        file.truncate(0)
    return values


# Py4J calls the buffers' methods by reflection.
JVM_OPTIONS = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "sun.nio.ch")]
