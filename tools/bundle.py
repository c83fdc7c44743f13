"""Packs the program, its plug-ins and all that they load but libc and CUDA, to run anywhere."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.sources import ROOT

MOST_BYTES = 60_000_000
# What `check` needs, by patterns from the checkout's root.
SOURCES = (
    "LICENSE",
    "README.md",
    "pyproject.toml",
    "docs/*.md",
    "examples/*.sql",
    "bench/*.py",
    "tests/conftest.py",
    "tests/harness.py",
    "tests/sql/*.*",
    "tests/system/test_gpu.py",
    "tools/processes.py",
    "tools/sources.py",
)


def libraries_of(program: Path, environment: Path) -> list[Path]:
    """Those that it loads from the environment, under the names by which it asks for them."""
    listing = subprocess.check_output(["ldd", str(program)], text=True)
    paths = map(Path, re.findall(r"=> (/\S+)", listing))
    return [path for path in paths if path.resolve().is_relative_to(environment.resolve())]


def gather(build: Path, folder: Path) -> None:
    environment = Path(os.environ["CUBOID_ENV"])
    plugins = list(build.glob("lib/libcuboid_*.so"))
    if build / "lib/libcuboid_cuda.so" not in plugins:
        print("warning: there is no CUDA plug-in, as no toolkit was found", file=sys.stderr)
    (folder / "bin").mkdir(parents=True)
    (folder / "lib").mkdir()
    shutil.copy(build / "bin/cuboid", folder / "bin")

    # Several names may lead to one file, which must be loaded only once.
    copies: dict[Path, str] = {}
    needed = (libraries_of(program, environment) for program in [build / "bin/cuboid", *plugins])
    for library in sorted({*plugins, *(path for paths in needed for path in paths)}):
        target = folder / "lib" / library.name
        if target.exists():
            continue
        if (first := copies.setdefault(library.resolve(), library.name)) == library.name:
            shutil.copy(library, target)
        else:
            target.symlink_to(first)
    packed = [folder / "bin/cuboid", *(folder / "lib" / name for name in copies.values())]
    strip = next(environment.glob("bin/*-conda-linux-gnu-strip"))
    subprocess.run([strip, "--strip-debug", *packed], check=True)

    for source in (path for pattern in SOURCES for path in ROOT.glob(pattern)):
        (folder / source.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / source.relative_to(ROOT))
    shutil.copy(ROOT / "tools/check_bundle.sh", folder / "check")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build")
    parser.add_argument("archive", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        gather(arguments.build, Path(scratch) / "cuboid")
        command = ["tar", "-C", scratch, "-I", "xz -T0", "-cf", arguments.archive, "cuboid"]
        subprocess.run(command, check=True)
    size = arguments.archive.stat().st_size
    print(f"{arguments.archive}: {size / 1e6:.1f} MB")
    if size > MOST_BYTES:
        sys.exit(f"error: the limit is {MOST_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
