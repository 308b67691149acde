import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.api.conftest import api  # noqa: F401
from tests.live.conftest import live  # noqa: F401
from tests.support.commands import database_for, furnish, line


@pytest.fixture(scope="session")
def _furnished(tmp_path_factory):
    furnish(folder := tmp_path_factory.mktemp("furnished"))
    return folder


@pytest.fixture
def folder(_furnished, tmp_path, monkeypatch):
    """The current folder, with all that any command needs."""
    monkeypatch.chdir(shutil.copytree(_furnished, tmp_path / "folder"))
    monkeypatch.setenv("GREENROOM_DATABASE_URL", f"sqlite:///{Path.cwd() / 'greenroom.db'}")
    return Path.cwd()


@pytest.fixture(scope="session")
def _forker():
    command = [sys.executable, Path(__file__).with_name("forking.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


@pytest.fixture
def suffer(_forker, folder):
    """`suffer(mishap, command)` runs the command as a process, and gives its exit code and standard error."""

    def run(mishap, command, *more):
        asked = [mishap, [*line(command), *more], str(folder), f"sqlite:///{database_for(command, folder)}"]
        print(json.dumps(asked), file=_forker.stdin, flush=True)
        return tuple(json.loads(_forker.stdout.readline()))

    return run
