"""How far the migration of a sample of format 1 has come."""

import re

from tests.samples import CLUSTER, RELEASE_0_1

# By sample: its matrices, and those that have labels or sparse blocks to be rewritten.
SAMPLES = {
    "database": (RELEASE_0_1, {"Labelled", "Sparse"}),
    "replicated": (CLUSTER, set(CLUSTER)),
}


def formats_in(folder):
    """Those that the markers of the data folders beneath it give, in the order of their paths."""
    markers = sorted(folder.rglob("CUBOID"))
    return [int(marker.read_text().split()[1]) for marker in markers]


def rewritten_by(server):
    """The matrices that its log has named so far."""
    return re.findall(r"rewrote (\w+) in format 2", server.stderr)


def await_rewrites(server, names):
    while missing := set(names).difference(rewritten_by(server)):
        assert server.next_log_line(), f"it ended before it rewrote {missing}\n{server.stderr}"
