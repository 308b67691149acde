"""Playbooks' drafts. A draft is stored under the name that its text gives, and need not load."""

import re
from contextlib import suppress
from pathlib import PurePath

from greenroom.access.actors import Actor
from greenroom.errors import GreenroomError
from greenroom.formats.documents import parse
from greenroom.formats.editing import edit
from greenroom.formats.files import decode
from greenroom.formats.words import free_name
from greenroom.library.files import StoredFile, file_names, list_files, save_file
from greenroom.playbook.loading import parse_playbook
from greenroom.playbook.steps import PlaybookStep
from greenroom.store.engine import Store

BLANK = """\
name: new-playbook
title: New playbook

steps:
  answer:
    title: Answer
    prompt: Answer the customer briefly and kindly.
    next: done

  done:
    kind: end
    title: Done
"""


def blank_playbook(title: str) -> tuple[str, str]:
    """The text of one that only answers, and a name for it that is easy to type in a command."""
    name = re.sub(r"[\s!-/:-@\[-`{-~]+", "-", title.lower())[:60].strip("-")
    return (edit(BLANK, {("title",): title.strip()}), name) if name and name.isprintable() else (BLANK, "new-playbook")


def save_draft(store: Store, actor: Actor, seen: StoredFile, text: str) -> StoredFile:
    """Store the next text of the copy that the caller edited. A new `name` in it renames the playbook."""
    return save_file(store, actor, "playbook", _name_in(text) or seen.name, text, replacing=seen)


def rename_playbook(store: Store, actor: Actor, seen: StoredFile, name: str) -> StoredFile:
    return save_file(store, actor, "playbook", name.strip(), _named(seen.text, name.strip()), replacing=seen)


def add_playbook(store: Store, actor: Actor, text: str, name: str) -> StoredFile:
    """Store a new playbook under this name or, if that is taken, under `name-2`, `name-3` and so on."""
    free = free_name(name, file_names(store, actor, "playbook"), "{}-{}")
    return save_file(store, actor, "playbook", free, _named(text, free))


def upload_playbook(store: Store, actor: Actor, file_name: str, data: bytes) -> StoredFile:
    text = decode(data, file_name)
    return add_playbook(store, actor, text, _name_in(text) or PurePath(file_name).stem)


def callers(store: Store, actor: Actor, name: str) -> list[str]:
    """The other playbooks that run this one as a step."""
    found = []
    for file in list_files(store, actor, "playbook"):
        with suppress(GreenroomError):
            steps = parse_playbook(file.text).spec.steps.values()
            if file.name != name and any(isinstance(step, PlaybookStep) and step.playbook == name for step in steps):
                found.append(file.name)
    return found


def _name_in(text: str) -> str | None:
    with suppress(GreenroomError):
        if node := parse(text).root.children.get("name"):
            return node.typed
    return None


def _named(text: str, name: str) -> str:
    """A text that gives no readable name is left alone: it is mended as YAML."""
    return text if _name_in(text) in (name, None) else edit(text, {("name",): name})
