"""Creates a conda environment on a machine that has no conda.

usage: install_with_rattler.py ENVIRONMENT.yml PREFIX [PACKAGE...]

The named packages are installed last, so that their files win over other packages' files.
"""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

from rattler import VirtualPackage, install, solve


def read_list(definition: str, key: str) -> list[str]:
    """The items of a YAML list of plain strings. Only `pip`, at the end, may be nested."""
    items = []
    section = ""
    for line in definition.splitlines():
        text = line.partition("#")[0].strip()
        if text.startswith("- ") and not text.endswith(":"):
            if section == key:
                items.append(text[2:])
        elif text:
            section = text.removeprefix("- ").partition(":")[0]
    return items


async def create(definition: str, prefix: str, last: list[str]) -> None:
    print(f"Creating the build environment in {prefix} with py-rattler. This happens once.")
    records = await solve(
        read_list(definition, "channels"),
        read_list(definition, "dependencies"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, show_progress=False)
    if from_pypi := read_list(definition, "pip"):
        pip = Path(prefix, "bin/pip")
        subprocess.run([pip, "install", "--quiet", *from_pypi], check=True)
    if not last:
        return

    # Rattler settles a clash the same way on every reinstall, so the winners are installed
    # elsewhere and moved in.
    with tempfile.TemporaryDirectory(dir=prefix) as staging:
        winners = [record for record in records if record.name.normalized in last]
        await install(winners, staging, alternative_target_prefix=prefix, show_progress=False)
        for folder in "include", "lib":
            for file in [path for path in Path(staging, folder).rglob("*") if not path.is_dir()]:
                target = prefix / file.relative_to(staging)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]).read_text(), sys.argv[2], sys.argv[3:]))
