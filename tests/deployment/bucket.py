"""What the tests of S3 share."""

import contextlib
import os
import uuid
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

from tests.deployment.gate import Gate
from tests.deployment.seaweed import BUCKET, connect


class Folder:
    """A new folder in the bucket. `folder / name` is a path for a statement."""

    def __init__(self, seaweed):
        self._files = connect(seaweed.environment)
        self._path = f"{BUCKET}/{uuid.uuid4().hex}"

    def __truediv__(self, name):
        return f"s3://{self._path}/{name}"

    def write(self, name, content):
        with self._files.open_output_stream(f"{self._path}/{name}", compression=None) as stream:
            stream.write(bytes_of(content))

    def read(self, name):
        with self._files.open_input_file(f"{self._path}/{name}") as file:
            return file.read()


def bytes_of(content):
    """Of text, or of columns as a Parquet file."""
    if isinstance(content, bytes | str):
        return content.encode() if isinstance(content, str) else content
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(content), sink)
    return sink.getvalue().to_pybytes()


def variables(values):
    """For the processes that start within this context."""
    return mock.patch.dict(os.environ, values)


@contextlib.contextmanager
def behind_gate(seaweed):
    with Gate(seaweed.port) as gate, variables({"AWS_ENDPOINT_URL": gate.url}):
        yield gate
