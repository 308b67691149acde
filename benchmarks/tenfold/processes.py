"""Processes that cannot pass the cap on memory, and what each used."""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CAP_MB = 1_000
"""RLIMIT_DATA: all that a process has allocated, its threads' stacks too, whether or not it has touched it."""
ROOT = Path(__file__).parents[2]


@dataclass
class Capped:
    process: subprocess.Popen
    log: Path
    cpu: float = 0
    megabytes: float = 0


def _cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB * 10**6,) * 2)


@contextmanager
def capped(folder: Path, arguments: list[object], codes=(0,), environment=None, **pipes) -> Iterator[Capped]:
    """`python -m ARGUMENTS` on the folder's store. Leaving waits for it to end with one of the `codes`."""
    own = {"GREENROOM_DATABASE_URL": f"sqlite:///{folder}/greenroom.db", "PYTHONPATH": str(ROOT), **(environment or {})}
    with (log := folder / "log").open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments)],
            cwd=folder,
            env=os.environ | own,
            preexec_fn=_cap,
            text=True,
            **{"stdout": subprocess.DEVNULL, "stderr": output, **pipes},
        )
    try:
        yield (run := Capped(process, log))
    except BaseException:
        process.kill()
        process.wait()
        print(log.read_text()[-3000:], file=sys.stderr)
        raise
    # A child's peak is never below its parent's at the fork, so the parent must import and hold little.
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in codes, f"{arguments} ended with {process.returncode}.\n{log.read_text()[-3000:]}"
    run.cpu, run.megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 10**6
