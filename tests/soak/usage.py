"""What processes hold of the machine, and how much more of it counts as growth."""

from typing import NamedTuple

from tests.harness import SANITIZED
from tools.processes import descriptor_count, resident_bytes, thread_count


class Usage(NamedTuple):
    megabytes: float
    threads: int
    descriptors: int

    @classmethod
    def of(cls, pid):
        return cls(round(resident_bytes(pid) / 1e6), thread_count(pid), descriptor_count(pid))

    def __str__(self):
        return f"{self.megabytes:4} MB {self.threads:3} threads {self.descriptors:3} fds"


# The allocator keeps some freed memory, and a sanitizer's keeps far more. gRPC keeps a few spare
# threads, and RocksDB's files come and go as it compacts them.
TOLERANCE = Usage(megabytes=float("inf") if SANITIZED else 16, threads=8, descriptors=12)


def growth(before, after):
    """A line for each figure that has risen by more than the tolerance. Both map names to usage."""
    return [
        f"{name} went from {old} {unit} to {new}"
        for name in before
        for unit, old, new, slack in zip(
            Usage._fields, before[name], after[name], TOLERANCE, strict=True
        )
        if new > old + slack
    ]
