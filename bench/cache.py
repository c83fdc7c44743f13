"""Generated matrices, kept on disk between runs."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from bench.measure import CACHE


def cached_file[Size](generate: Callable[[Size], Any], size: Size) -> Path:
    """The matrix as a NumPy or SciPy file, made again only when the generator's module changes."""
    recipe = Path(inspect.getfile(generate)).read_bytes() + repr(size).encode()
    stem = f"{generate.__name__}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    for path in CACHE.glob(f"{stem}.np?"):
        return path
    matrix = generate(size)
    CACHE.mkdir(parents=True, exist_ok=True)
    if scipy.sparse.issparse(matrix):
        scipy.sparse.save_npz(partial := CACHE / f"{stem}.partial.npz", matrix, compressed=False)
    else:
        np.save(partial := CACHE / f"{stem}.partial.npy", matrix)
    return partial.rename(CACHE / f"{stem}{partial.suffix}")


def cached[Size](generate: Callable[[Size], Any], size: Size) -> Any:
    return load(cached_file(generate, size))


def load(path: Path | str) -> Any:
    return scipy.sparse.load_npz(path) if Path(path).suffix == ".npz" else np.load(path)
