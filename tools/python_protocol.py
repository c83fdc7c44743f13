"""Compiles the public proto for the Python client. As a program, updates the client's copy."""

import subprocess
import tempfile
from pathlib import Path

from tools.sources import ROOT

PACKAGE = ROOT / "client/python/cuboiddb"

_HEADING = b"# Generated from cuboid.proto by `./dev run python -m tools.python_protocol`.\n"


def generate() -> dict[str, bytes]:
    """What each generated file of the package must hold."""
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        outputs = f"--descriptor_set_out={out}/descriptor", f"--pyi_out={out}"
        subprocess.run(
            ["protoc", *outputs, "cuboid/v1/cuboid.proto"], cwd=ROOT / "proto", check=True
        )
        return {
            "_proto.binpb": (out / "descriptor").read_bytes(),
            "_proto.pyi": _HEADING + (out / "cuboid/v1/cuboid_pb2.pyi").read_bytes(),
        }


if __name__ == "__main__":
    for file, content in generate().items():
        (PACKAGE / file).write_bytes(content)
