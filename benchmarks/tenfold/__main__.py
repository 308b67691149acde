import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

from benchmarks import tenfold
from benchmarks.measuring import report
from benchmarks.tenfold.commands import ARGUMENTS, OWN_WAYS, command_names, measure
from benchmarks.tenfold.pages import VIEWS
from benchmarks.tenfold.processes import CAP_MB, ROOT, capped
from tests.support.endpoint import MODEL, endpoint_process

SIZES = (1, 10)
MOST_GROWTH = 15


def build(folders: list[Path]) -> None:
    for folder, times in zip(folders, SIZES, strict=True):
        folder.mkdir()
        subprocess.run([sys.executable, "-m", "benchmarks.tenfold.stores", folder, str(times)], cwd=ROOT, check=True)
        (folder / "greenroom.db").rename(folder / "built.db")


def page(name: str, folders: list[Path]) -> None:
    drawn, runs = [], []
    for folder in folders:
        with capped(folder, ["benchmarks.tenfold.pages", name], stdout=subprocess.PIPE) as run:
            drawn.append([json.loads(line) for line in run.process.stdout])
        runs.append(run)
    print(f"{name.title()} page: {runs[0].megabytes:.0f} → {runs[1].megabytes:.0f} MB")
    for (view, first, again, parts), (_, large_first, large_again, large_parts) in zip(*drawn, strict=True):
        growth = f"{first:.2f} → {large_first:.2f} s, {large_first / first:.1f} times"
        print(f"  {name}?{view}: first drawn in {growth}; {parts:,} → {large_parts:,} elements")
        report(f"    {name}?{view} again, {large_again / again:.1f} times", large_again, "s", at_most=1)


def command(name: str, folders: list[Path]) -> None:
    usual, large = (measure(name, folder, times) for folder, times in zip(folders, SIZES, strict=True))
    used = f"{usual.cpu:.1f} → {large.cpu:.1f} s, {usual.megabytes:.0f} → {large.megabytes:.0f} MB"
    report(f"{name}: {used}", large.cpu / usual.cpu, "times", at_most=MOST_GROWTH)


def main() -> None:
    commands, pages = list(command_names()), [file.stem for file in (ROOT / "pages").glob("*.py")]
    if unmeasured := (set(commands) ^ {*ARGUMENTS, *OWN_WAYS}) | (set(pages) ^ set(VIEWS)):
        sys.exit(f"The benchmark and the product disagree on: {', '.join(sorted(unmeasured))}.")
    pieces = {f"pages/{name}": (page, name) for name in VIEWS} | {
        f"commands/{name}": (command, name) for name in commands
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tenfold", description=tenfold.__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="such as pages, pages/live or commands/snapshot")
    names = tuple(parser.parse_args().names or [""])
    if not (chosen := [piece for name, piece in pieces.items() if name.startswith(names)]):
        parser.error(f"Choose from {', '.join(pieces)}.")
    print(f"The usual size: {', '.join(f'{count:,} {what}' for what, count in tenfold.USUAL.items())}.")
    print(f"Usual → ten times. CPU time and peak resident memory, under a cap of {CAP_MB:,} MB a process.")
    broken = []
    with tempfile.TemporaryDirectory() as scratch, endpoint_process(text='{"score": 1}') as url:
        os.environ.update(OPENAI_BASE_URL=url, GREENROOM_MODEL=MODEL, GREENROOM_ENCRYPTION_KEY="tenfold")
        build(folders := [Path(scratch, str(times)) for times in SIZES])
        for kind, name in chosen:
            for folder in folders:
                for stale in folder.glob("greenroom.db*"):
                    stale.unlink()
                shutil.copy(folder / "built.db", folder / "greenroom.db")
            try:
                kind(name, folders)
            except Exception:
                traceback.print_exc()
                broken.append(name)
    sys.exit(f"These broke: {', '.join(broken)}." if broken else 0)


main()
