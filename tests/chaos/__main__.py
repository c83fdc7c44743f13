"""Kills and freezes the processes of busy clusters, and checks that no write is lost or torn."""

import argparse

from tests.chaos.clusters import run_clusters
from tests.trial import run_trial

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=200, help="how many; 200 by default")
    parser.add_argument(
        "--clusters", type=int, help="that share them; by default up to two for each core"
    )
    run_trial("chaos", parser, run_clusters)
