"""Keeps the folders' dependencies as docs/architecture.md draws them."""

import re

import pytest

from tools.sources import ROOT, cpp_files, includes_of

# A folder may also use whatever the folders on its right may use.
MAY_USE = {
    "core": [],
    "proto": ["core"],
    "net": ["proto"],
    "parser": ["core"],
    "optimizer": ["core", "parser"],
    "storage": ["proto"],
    "formats": ["core"],
    "cpu": ["core"],
    "gpu": ["core"],
    "worker": ["storage", "formats", "cpu", "gpu", "net"],
    "server": ["optimizer", "formats", "storage", "net"],
    "client": ["net"],
    "app": ["worker", "server", "client"],
}
NOT_LIBRARIES = {"bench", "cmake", "examples", "tests"}

# No other folder may see these headers, not even through one of the owner's.
KEPT_TO_ITSELF = {
    "parser": r"antlr4|.*(Lexer|Parser|Listener|Visitor)\.h",
    "storage": r"rocksdb/",
    "formats": r"arrow/|parquet/|aws/|curl/|zip\.h",
    "cpu": r"cblas\.h|lapacke?\.h|openblas|hwy/",
    "gpu": r"cuda|cublas|cusparse",
    "server": r"etcd",
    "client": r"histedit\.h|editline/",
    "app": r"CLI/|spdlog/",
}
# Open to every folder that may use proto.
RPC_HEADERS = r"grpc(pp)?/|google/protobuf/|absl/|.*\.pb\.h"
# All that core may include: the standard library and the operating system.
SYSTEM_HEADERS = r"\w+|(sys|linux)/\w+\.h|(dlfcn|execinfo|fcntl|glob|pthread|sched|unistd)\.h"


def reach_of(folder):
    return {folder}.union(*map(reach_of, MAY_USE[folder]))


def folder_of(path, root):
    return path.relative_to(root).parts[0]


def faults_of(file, root):
    """The rules that `file` breaks, by its own includes or by those of the headers it includes."""
    folder = folder_of(file, root)
    reach = reach_of(folder)
    faults = []
    seen = [file]
    for current in seen:  # grows as it is walked
        for name in includes_of(current):
            places = ((current.parent / name).resolve(), root / name)
            if header := next((place for place in places if place.is_file()), None):
                allowed = folder_of(header, root) in reach
                if allowed and header not in seen:
                    seen.append(header)
            elif folder == "core":
                allowed = re.fullmatch(SYSTEM_HEADERS, name)
            elif re.match(RPC_HEADERS, name):
                allowed = "proto" in reach
            else:
                owners = [owner for owner, kept in KEPT_TO_ITSELF.items() if re.match(kept, name)]
                allowed = owners in ([], [folder])
            if not allowed:
                faults.append(f"{folder}/ may not see {name}, in {current.relative_to(root)}")
    return faults


def test_every_folder_is_in_the_table():
    assert {folder_of(file, ROOT) for file in cpp_files()} - NOT_LIBRARIES <= set(MAY_USE)


def test_no_include_breaks_the_table():
    files = [file for file in cpp_files() if folder_of(file, ROOT) in MAY_USE]
    assert files
    assert sorted({fault for file in files for fault in faults_of(file, ROOT)}) == []


@pytest.mark.parametrize(
    ("folder", "include", "allowed"),
    [
        ("server", '"core/block.h"', True),
        ("storage", '"storage/leaky.h"', True),
        ("worker", "<grpcpp/grpcpp.h>", True),
        ("core", "<sys/mman.h>", True),
        ("server", '"cpu/map.h"', False),
        ("server", '"../cpu/map.h"', False),
        ("server", "<spdlog/spdlog.h>", False),
        ("worker", '"storage/leaky.h"', False),
        ("optimizer", '"cuboid/v1/cuboid.pb.h"', False),
        ("core", "<zlib.h>", False),
    ],
)
def test_the_rules_catch_planted_includes(tmp_path, folder, include, allowed):
    files = {
        "core/block.h": "",
        "cpu/map.h": "",
        "storage/leaky.h": "#include <rocksdb/db.h>",
        f"{folder}/planted.cc": f"#include {include}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (faults_of(tmp_path / folder / "planted.cc", tmp_path) == []) == allowed
