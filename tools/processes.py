"""What Linux reports about running processes, for tests and benchmarks."""

from pathlib import Path


def _status(pid: int) -> dict[str, str]:
    """The fields of /proc/PID/status; none if the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def children_of(parent: int) -> list[int]:
    pids = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    return [pid for pid in pids if _status(pid).get("PPid") == str(parent)]


def descendants_of(ancestor: int) -> list[int]:
    return [pid for child in children_of(ancestor) for pid in (child, *descendants_of(child))]


def has_ended(pid: int) -> bool:
    """Whether its last thread has exited, and so released its files and ports."""
    status = _status(pid)
    return not status or (status["State"][0] in "ZX" and int(status["Threads"]) <= 1)


def resident_bytes(pid: int) -> int:
    return 1024 * int(_status(pid)["VmRSS"].removesuffix("kB"))


def thread_count(pid: int) -> int:
    return int(_status(pid)["Threads"])


def descriptor_count(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def peak_resident_bytes(pid: int) -> int:
    return 1024 * int(_status(pid)["VmHWM"].removesuffix("kB"))


def written_bytes(pid: int) -> int:
    """That it has caused to be sent to a disk, in whole pages."""
    fields = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return int(fields["write_bytes"])
