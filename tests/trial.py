"""What the commands `chaos` and `soak` have in common."""

import secrets
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from tools.sources import ROOT


def run_trial(name, parser, run):
    """Prints what `run(folder, **arguments)` gives. The folder is kept only if that fails."""
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="random if absent"
    )
    arguments = parser.parse_args()
    # The processes are in groups of their own, and would outlive a sudden end of this one.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    (ROOT / "build").mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=ROOT / "build"))
    print(f"seed {arguments.seed}, in {folder}", flush=True)
    try:
        print(run(folder, **vars(arguments)))
    except AssertionError as failure:
        notes = getattr(failure, "__notes__", [])
        kept = f"failed with seed {arguments.seed}; the data and the log are in {folder}"
        sys.exit("\n\n".join([*notes, str(failure), kept]))
    shutil.rmtree(folder)
