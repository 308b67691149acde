"""Runs the benchmarks with their peers, each in a process of its own, and lists the targets that were missed.

Exits 1 if a benchmark broke. A missed target is only listed, since it depends on the machine.
"""

import argparse
import os
import pkgutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import MET, MISSED

FOLDER = Path(__file__).parent
NAMES = [each.name for each in pkgutil.iter_modules([str(FOLDER)]) if each.name not in ("__main__", "measuring")]


class Outcome(NamedTuple):
    code: int
    seconds: float
    met: list[str]
    missed: list[str]


def run(name: str, *arguments: object) -> Outcome:
    print(f"\n== {name}", flush=True)
    command = [sys.executable, "-u", "-m", f"benchmarks.{name}", *map(str, arguments)]
    started, lines = time.perf_counter(), []
    with subprocess.Popen(command, cwd=FOLDER.parent, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(" ".join(line.split()))
    met, missed = ([line for line in lines if line.endswith(f", {verdict}")] for verdict in (MET, MISSED))
    return Outcome(process.returncode, time.perf_counter() - started, met, missed)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; all by default")
    data = os.environ.get("GREENROOM_TEST_DATA")
    parser.add_argument(
        "--airline",
        type=Path,
        metavar="FOLDER",
        default=data and Path(data, "tau-airline"),
        help="τ-bench's airline data; by default tau-airline/ in GREENROOM_TEST_DATA",
    )
    given = parser.parse_args()
    if unknown := [name for name in given.names if name not in NAMES]:
        parser.error(f"There is no benchmark called {unknown[0]}. Choose from {', '.join(NAMES)}.")
    names, outcomes = given.names or NAMES, {}
    for name in names:
        if name != "airline":
            outcomes[name] = run(name)
        elif given.airline:
            outcomes[name] = run(name, given.airline.resolve())

    print("\n== Summary")
    for name in names:
        if (outcome := outcomes.get(name)) is None:
            print(f"{name:<12} not run: give its data with --airline FOLDER")
            continue
        broke = f", then BROKE with exit code {outcome.code}" if outcome.code else ""
        print(f"{name:<12} {outcome.seconds:4.0f} s  {len(outcome.met)} met, {len(outcome.missed)} missed{broke}")
        for line in outcome.missed:
            print(f"    {line}")
    sys.exit(any(outcome.code for outcome in outcomes.values()))


if __name__ == "__main__":
    main()
