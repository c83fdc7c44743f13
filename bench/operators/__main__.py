"""SELECTION FOLDER: times the operators, in their peers' environment, into results.json."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from bench.measure import keep_freed_memory
from bench.operators import timing
from bench.operators.variants import Selection


def main() -> None:
    selection, folder = Selection(**json.loads(sys.argv[1])), Path(sys.argv[2])
    if not (count := sum(map(len, selection.rows().values()))):
        sys.exit("error: no row passes the filters")
    keep_freed_memory()
    results = []
    for result in timing.results(selection, folder):
        results.append(result)
        if result.size == "large":
            ours = ", ".join(f"{seconds * 1e3:.1f}" for seconds in result.seconds.values())
            theirs = f"{result.peer_seconds * 1e3:.1f} ms for {result.peer_code}"
            row = f"{len(results)}/{count} {result.sql}, {result.operand}"
            print(f"{row}: {f'{ours} ms' if ours else 'failed'}; {theirs}", flush=True)
    (folder / "results.json").write_text(json.dumps(list(map(asdict, results))))


if __name__ == "__main__":
    main()
