"""Runs a reader's fuzzer. Its corpus, and any input that it fails on, stay in build/fuzz/READER."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tests.fuzz.seeds import SEEDS, WORDS
from tools.sources import ROOT

BUILD = ROOT / "build/fuzz"
MEMORY_DISK = Path("/dev/shm")


def prepare(reader):
    folder = BUILD / reader
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[reader]()):
        (folder / f"corpus/seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    return folder


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("reader", choices=SEEDS)
    parser.add_argument("seconds", type=int, nargs="?", default=600)
    arguments = parser.parse_args()
    command = [
        BUILD / f"bin/{arguments.reader}_fuzzer",
        *("corpus", "-dict=words", "-max_len=2048", "-timeout=20", "-print_final_stats=1"),
        f"-max_total_time={arguments.seconds}",
    ]
    # Every input makes and drops scratch files.
    environment = os.environ | ({"TMPDIR": str(MEMORY_DISK)} if MEMORY_DISK.is_dir() else {})
    sys.exit(subprocess.run(command, cwd=prepare(arguments.reader), env=environment).returncode)


if __name__ == "__main__":
    main()
