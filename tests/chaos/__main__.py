"""Kills and freezes the processes of a busy cluster, and checks that no write is lost or torn."""

import argparse

from tests.chaos.run import run_chaos
from tests.trial import run_trial

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=200, help="how many; 200 by default")
    run_trial("chaos", parser, run_chaos)
