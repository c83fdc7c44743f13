"""Frees installed files from the build environment, by copying what they load from it."""

import mmap
import os
import re
import subprocess
from pathlib import Path

# No other program looks for libraries here.
PRIVATE = Path("lib/cuboid")
# Links to these alone, for the search path of a program that uses the C++ client. See
# cmake/CuboidConfig.cmake.
GCC_FOLDER = PRIVATE / "gcc"
GCC_LIBRARIES = ("libstdc++.so.6", "libgcc_s.so.1")

SYSTEM_TERMINFO = b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo"


def binaries_in(folder: Path) -> list[Path]:
    def is_binary(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(filter(is_binary, files))


def dynamic_entries(binary: Path, tag: str) -> list[str]:
    """The values of the entries in its dynamic section whose tag matches this pattern."""
    listing = subprocess.check_output(["readelf", "--dynamic", binary], text=True)
    return re.findall(rf"\((?:{tag})\).*?\[(.*)\]", listing)


def search_path(binary: Path) -> list[str]:
    entries = ":".join(dynamic_entries(binary, "RPATH|RUNPATH")).split(":")
    return [entry for entry in entries if entry]


def needed_from(folder: Path, binaries: list[Path]) -> list[Path]:
    """The libraries in `folder` that they load, directly or not, by the names that they ask for."""
    reached = list(binaries)
    for binary in reached:  # grows as it is walked
        for name in dynamic_entries(binary, "NEEDED"):
            if (folder / name).exists() and folder / name not in reached:
                reached.append(folder / name)
    return reached[len(binaries) :]


def copy_library(library: Path, folder: Path) -> None:
    """Several names may lead to one file, which must be loaded only once."""
    copy = folder / library.resolve().name
    if not copy.exists():
        subprocess.run(["strip", "--strip-debug", "-o", copy, library], check=True)
        copy.chmod(0o755)
    if library.name != copy.name:
        (folder / library.name).symlink_to(copy.name)


def search_beside(binary: Path, libraries: Path, environment: Path) -> None:
    """Has it look in `libraries` and not in the environment. The CUDA toolkit's folder stays."""
    kept = [entry for entry in search_path(binary) if not Path(entry).is_relative_to(environment)]
    entries = ":".join([f"$ORIGIN/{os.path.relpath(libraries, binary.parent)}", *kept])
    # Unlike RUNPATH, RPATH goes before LD_LIBRARY_PATH, which may lead to an older libstdc++.
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", entries, binary], check=True)


def rewrite_strings(binary: Path, old: bytes, new: bytes) -> None:
    """Replaces text within its C strings, in place. A string can grow only into zeros after it,
    with which conda pads those that it wrote the environment's path into."""
    with binary.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        end = 0
        while (start := content.find(old, end)) >= 0:
            before = content[start : content.find(b"\0", start)]
            after = before.replace(old, new)
            end = start + max(len(before), len(after)) + 1
            if any(content[start + len(before) : end]):
                raise ValueError(f"{binary} has no room for {after!r}")
            content[start:end] = after.ljust(end - start, b"\0")


def use_system_terminfo(libtinfo: Path, environment: Path) -> None:
    """Without a description of the terminal, the shell cannot edit lines."""
    rewrite_strings(libtinfo, bytes(environment / "share/terminfo"), SYSTEM_TERMINFO)
    # Conda keeps xterm's in the folder 78, and Linux distributions in x.
    rewrite_strings(libtinfo, b"/%02x/", b"/%c/")


def add_runtime(prefix: Path, environment: Path) -> None:
    """Completes what CMake installed in `prefix`. It then needs only the C library, and CUDA's."""
    own = binaries_in(prefix)
    for library in needed_from(environment / "lib", own):
        copy_library(library, prefix / PRIVATE)
    (prefix / GCC_FOLDER).mkdir()
    for name in GCC_LIBRARIES:
        (prefix / GCC_FOLDER / name).symlink_to(f"../{name}")
    # The environment's libraries look beside themselves already.
    for binary in own:
        search_beside(binary, prefix / PRIVATE, environment)
    use_system_terminfo(prefix / PRIVATE / "libtinfo.so.6", environment)
    # Nothing else that they look for there is needed, such as OpenSSL's settings and modules. They
    # must not load it from a cache that may later be another user's.
    for binary in binaries_in(prefix):
        rewrite_strings(binary, bytes(environment), b"/nonexistent")
