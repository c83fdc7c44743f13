"""Runs mixed statements from many clients, and checks answers, memory, threads and descriptors."""

import argparse

from tests.soak.run import run_soak
from tests.trial import run_trial

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="how long; 600 by default")
    parser.add_argument("--clients", type=int, default=64, help="how many; 64 by default")
    run_trial("soak", parser, run_soak)
