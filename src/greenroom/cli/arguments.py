"""The arguments that several commands share, and what they name."""

import os.path
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from greenroom.formats.files import DOCUMENT_SUFFIXES, read_text
from greenroom.playbook.graph import Playbook
from greenroom.playbook.loading import parse_playbook

if TYPE_CHECKING:
    from greenroom.access.actors import Actor
    from greenroom.store.engine import Store

PlaybookArgument = Annotated[
    str, typer.Argument(metavar="PLAYBOOK", help="A playbook file, or the name of a stored playbook.")
]
NameArgument = Annotated[str, typer.Argument(metavar="NAME")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
SandboxOption = Annotated[str, typer.Option("--sandbox", metavar="NAME", help="The sandbox to work in.")]


def open_store() -> tuple["Store", "Actor"]:
    from greenroom.access.actors import LOCAL_ADMIN
    from greenroom.store.engine import Store

    return Store(), LOCAL_ADMIN


def playbook_file(argument: str) -> Path | None:
    """The file that PLAYBOOK names, or None if it names a stored playbook."""
    path = Path(argument)
    looks_like_one = path.suffix.lower() in DOCUMENT_SUFFIXES or path.name != argument
    return path if looks_like_one or os.path.isfile(path) else None  # noqa: PTH113 (never raises on a long name)


def playbook_text(argument: str) -> str:
    if path := playbook_file(argument):
        return read_text(path)

    from greenroom.library.files import read_file
    from greenroom.library.templates import install_templates

    store, actor = open_store()
    install_templates(store, actor)
    return read_file(store, actor, "playbook", argument).text


def open_playbook(argument: str) -> Playbook:
    return parse_playbook(playbook_text(argument))
