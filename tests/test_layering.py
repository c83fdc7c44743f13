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
    "relational": ["core"],
    "cpu": ["core"],
    "gpu": ["core"],
    "worker": ["storage", "formats", "cpu", "gpu", "net"],
    "server": ["optimizer", "formats", "relational", "storage", "net"],
    "client": ["net"],
    "app": ["worker", "server", "client"],
}
# The same within a folder. "." stands for the files that lie in the folder itself.
SUBFOLDER_MAY_USE = {
    "core": {
        "base": [],
        "data": ["base"],
        "ops": ["data"],
        "task": ["ops"],
        "device": ["task"],
        "exchange": ["task"],
    },
    "optimizer": {
        "context": [],
        "expr": ["context"],
        "layout": ["context"],
        "rewrites": ["expr", "layout"],
        "methods": ["layout"],
        "plan": ["methods", "expr"],
        "cost": ["plan"],
        "whatif": ["cost"],
        "lower": ["whatif", "rewrites"],
        "solvers": ["cost"],
        "bind": ["solvers"],
        "query": ["bind"],
        "query_bind": ["query"],
        "push_down": ["query"],
        "sql": ["query"],
    },
    "relational": {".": [], "duckdb": ["."]},
    "formats": {
        "base": [],
        "io": ["base"],
        "assemble": ["io"],
        "delimited": ["assemble"],
        "mtx": ["assemble"],
        "numpy": ["assemble"],
        "arrow": ["io"],
        "s3": ["arrow"],
        "parquet": ["assemble", "s3"],
        ".": ["delimited", "mtx", "numpy", "parquet"],
    },
    "gpu": {
        "device": [],
        "cuda": ["device"],
        "card": ["device"],
        "ops": ["card"],
        "run": ["ops"],
        ".": ["run"],
        "check": [".", "cuda"],
    },
    "server": {
        "cluster": [],
        "etcd": [],
        "catalog": ["cluster"],
        "transfer": ["cluster"],
        "execution": ["cluster"],
        "session": ["catalog", "transfer", "execution"],
        "query": ["session"],
        "changes": ["query"],
        "statements": ["changes"],
        "api": ["statements"],
        "status": ["statements"],
    },
}
NOT_LIBRARIES = {"bench", "cmake", "examples", "tests"}

# No other folder may see these headers, not even through one of the owner's.
KEPT_TO_ITSELF = {
    "parser": r"antlr4|.*(Lexer|Parser|Listener|Visitor)\.h",
    "optimizer": r"re2/",
    "storage": r"rocksdb/",
    "formats": r"arrow/|parquet/|aws/|curl/|zip\.h",
    "relational": r"duckdb\.h",
    "cpu": r"cblas\.h|lapacke?\.h|openblas|hwy/",
    "gpu": r"cuda|cublas|cusparse",
    "server": r"etcd",
    "client": r"histedit\.h|editline/",
    "app": r"CLI/|spdlog/",
}
# Open to every folder that may use proto.
RPC_HEADERS = r"grpc(pp)?/|google/protobuf/|absl/|.*\.pb\.h"
# All that core may include: the standard library, the operating system and xxHash.
SYSTEM_HEADERS = (
    r"\w+|(sys|linux)/\w+\.h|(dlfcn|execinfo|fcntl|glob|pthread|sched|unistd|xxhash)\.h"
)


def reach_of(folder, table):
    return {folder}.union(*(reach_of(used, table) for used in table[folder]))


def folder_of(path, root):
    return path.relative_to(root).parts[0]


def subfolder_of(path, root):
    parts = path.relative_to(root).parts
    return parts[1] if len(parts) > 2 else "."


def may_include(file, header, root):
    folder = folder_of(file, root)
    if folder == folder_of(header, root) and (table := SUBFOLDER_MAY_USE.get(folder)):
        return subfolder_of(header, root) in reach_of(subfolder_of(file, root), table)
    return folder_of(header, root) in reach_of(folder, MAY_USE)


def faults_of(file, root):
    """The rules that `file` breaks, by its own includes or by those of the headers it includes."""
    folder = folder_of(file, root)
    faults = []
    seen = [file]
    for current in seen:  # grows as it is walked
        for name in includes_of(current):
            places = ((current.parent / name).resolve(), root / name)
            if header := next((place for place in places if place.is_file()), None):
                allowed = may_include(file, header, root)
                if allowed and header not in seen:
                    seen.append(header)
            elif folder == "core":
                allowed = re.fullmatch(SYSTEM_HEADERS, name)
            elif re.match(RPC_HEADERS, name):
                allowed = "proto" in reach_of(folder, MAY_USE)
            else:
                owners = [owner for owner, kept in KEPT_TO_ITSELF.items() if re.match(kept, name)]
                allowed = owners in ([], [folder])
            if not allowed:
                faults.append(
                    f"{file.parent.relative_to(root)}/ may not see {name}, in {current.name}"
                )
    return faults


def test_every_folder_is_in_the_table():
    assert {folder_of(file, ROOT) for file in cpp_files()} - NOT_LIBRARIES <= set(MAY_USE)


@pytest.mark.parametrize("folder", SUBFOLDER_MAY_USE)
def test_every_subfolder_is_in_the_table(folder):
    files = [file for file in cpp_files() if folder_of(file, ROOT) == folder]
    assert {subfolder_of(file, ROOT) for file in files} == set(SUBFOLDER_MAY_USE[folder])


def test_no_include_breaks_the_table():
    files = [file for file in cpp_files() if folder_of(file, ROOT) in MAY_USE]
    assert files
    assert sorted({fault for file in files for fault in faults_of(file, ROOT)}) == []


@pytest.mark.parametrize(
    ("folder", "include", "allowed"),
    [
        ("server/api", '"core/data/block.h"', True),
        ("storage", '"storage/leaky.h"', True),
        ("worker", "<grpcpp/grpcpp.h>", True),
        ("core/base", "<sys/mman.h>", True),
        ("server/api", '"cpu/map.h"', False),
        ("server/api", '"../../cpu/map.h"', False),
        ("server/api", "<spdlog/spdlog.h>", False),
        ("worker", '"storage/leaky.h"', False),
        ("optimizer/plan", '"cuboid/v1/cuboid.pb.h"', False),
        ("core/base", "<zlib.h>", False),
        ("core/task", '"core/data/block.h"', True),
        ("core/base", '"core/data/block.h"', False),
        ("formats", '"formats/files.h"', True),
        ("formats/io", '"formats/files.h"', False),
    ],
)
def test_the_rules_catch_planted_includes(tmp_path, folder, include, allowed):
    files = {
        "core/data/block.h": "",
        "cpu/map.h": "",
        "formats/files.h": "",
        "storage/leaky.h": "#include <rocksdb/db.h>",
        f"{folder}/planted.cc": f"#include {include}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (faults_of(tmp_path / folder / "planted.cc", tmp_path) == []) == allowed
