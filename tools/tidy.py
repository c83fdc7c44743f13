"""Runs clang-tidy on all hand-written C++, skipping the files that have passed as they are."""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from tools.sources import ROOT, cpp_files, includes_of


@dataclass(frozen=True)
class Unit:
    """A file that clang-tidy is run on."""

    path: Path
    flags: list[str]

    @functools.cached_property
    def inputs(self) -> list[Path]:
        """The file and every header in the checkout that it reaches, generated ones included."""
        named = [Path(flag.removeprefix("-I")) for flag in self.flags]
        folders = [folder for folder in named if folder.is_relative_to(ROOT)]
        found = [self.path]
        for file in found:  # grows as it is walked
            for name in includes_of(file):
                candidates = (folder / name for folder in (file.parent, *folders))
                header = next((path.resolve() for path in candidates if path.is_file()), None)
                if header is not None and header not in found:
                    found.append(header)
        return found

    @functools.cached_property
    def key(self) -> str:
        """Changes whenever the verdict might, and is the same in every checkout.

        The flags name the environment, which stands for the libraries and for clang-tidy itself.
        """
        settings = [folder / ".clang-tidy" for folder in self.path.parents]
        settings = [path for path in settings if path.is_relative_to(ROOT) and path.exists()]
        files = {str(path): path.read_text(encoding="utf-8") for path in self.inputs + settings}
        state = json.dumps([self.flags, files], ensure_ascii=False).replace(f"{ROOT}", "")
        return hashlib.sha256(state.encode()).hexdigest()

    def check(self) -> subprocess.CompletedProcess[str]:
        command = ["clang-tidy", "--quiet", str(self.path), "--", *self.flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def toolchain_flags() -> list[str]:
    """What the environment's Clang reads from its configuration, and clang-tidy has to be told."""
    environment = Path(os.environ["CUBOID_ENV"])
    resources = subprocess.check_output(["clang++", "-print-resource-dir"], text=True).strip()
    return [
        f"--sysroot={next(environment.glob('*-conda-linux-gnu/sysroot'))}",
        f"-resource-dir={resources}",
        f"-isystem{environment / 'include'}",
    ]


def find_units(build: Path) -> list[Unit]:
    """Every source file, and the headers that none of them includes."""
    toolchain = toolchain_flags()
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        file = Path(entry["file"]).resolve()
        # Each file of a unity build is checked alone, which also shows that it has its includes.
        is_unity = file.parent.name == "Unity"
        for source in [ROOT / name for name in includes_of(file)] if is_unity else [file]:
            flags[source] = words[1 : words.index("-o")] + toolchain

    files = [path for path in cpp_files() if path.suffix != ".cu"]  # only nvcc can read those
    need_toolkit = {path for path in files if path.parent.name == "cuda"}
    if need_toolkit and need_toolkit.isdisjoint(flags):
        print(f"clang-tidy: skipping {len(need_toolkit)} files that need the CUDA toolkit")
        files = [path for path in files if path not in need_toolkit]
    sources = [path for path in files if path.suffix == ".cc"]
    if unbuilt := [str(path.relative_to(ROOT)) for path in sources if path not in flags]:
        sys.exit(f"error: no CMake target builds {', '.join(unbuilt)}")
    units = [Unit(path, flags[path]) for path in sources]
    reached = {path for unit in units for path in unit.inputs}
    header_flags = ["-xc++-header", "-std=c++20", f"-I{ROOT}", *toolchain]
    return units + [Unit(path, header_flags) for path in files if path not in reached]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build")
    parser.add_argument("cache", type=Path, help="where passes are remembered")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    units = find_units(arguments.build)
    stale = [unit for unit in units if not (arguments.cache / unit.key).exists()]
    failures = 0
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        checks = {pool.submit(unit.check): unit for unit in stale}
        for count, check in enumerate(as_completed(checks), start=1):
            unit, result = checks[check], check.result()
            print(f"[{count}/{len(stale)}] clang-tidy {unit.path.relative_to(ROOT)}", flush=True)
            if result.returncode == 0:
                (arguments.cache / unit.key).touch()
            else:
                failures += 1
                print(result.stdout + result.stderr, flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"clang-tidy: {len(units)} files, {len(units) - len(stale)} cached, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
