"""The files that a path stands for, by the rules of `ReadFile` in cuboid.proto."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice

_MOST_FILES = 100_000
# Data archives put the sample's name in front, as in GSM123_matrix.mtx.gz.
_TEN_X_PART = re.compile(r"(?!\.).*(matrix\.mtx|(barcodes|features|genes)\.tsv)(\.(gz|bz2|zst))?")


def list_files(path: str) -> list[str]:
    """Named as the user would name them, part2 before part10. If there is none, says why."""
    names = [path]
    if "*" in path and not os.path.exists(path):
        names = glob.glob("*".join(map(glob.escape, path.split("*"))))
        if not names:
            raise FileNotFoundError("no file matches it")
    found = (
        file for name in names for file in (_data_set(name) if os.path.isdir(name) else [name])
    )
    files = list(islice(found, _MOST_FILES + 1))
    if len(files) > _MOST_FILES:
        raise OSError(f"it stands for more than {_MOST_FILES} files")
    return sorted(files, key=version_order)


def version_order(name: str) -> list[tuple[int, ...]]:
    """The order of glibc's `strverscmp`, in which digits after a leading 0 are a fraction."""
    key: list[tuple[int, ...]] = []
    for zeros, fraction, whole, other in re.findall(rb"(0+)(\d*)|(\d+)|(\D)", os.fsencode(name)):
        if zeros:
            key += [(ord("0"), -len(zeros), not fraction), *((digit,) for digit in fraction)]
        else:
            key.append((ord("1"), int(whole)) if whole else (ord(other),))
    return key


def _data_set(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        files = [entry.path for entry in entries if _TEN_X_PART.fullmatch(entry.name)]
    files = files or list(islice(_part_files(folder), _MOST_FILES + 1))
    if not files:
        raise IsADirectoryError("it is a folder, with neither a 10x matrix nor part files in it")
    return files


def _part_files(folder: str) -> Iterator[str]:
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith((".", "_"))]
    for entry in visible:
        if entry.is_dir(follow_symlinks=False):
            yield from _part_files(entry.path)
        elif not entry.is_dir() and (
            entry.name.endswith(".parquet") or entry.name.startswith("part-")
        ):
            yield entry.path
