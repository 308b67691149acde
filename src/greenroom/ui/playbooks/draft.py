"""The draft on the page. Each change is saved at once, and one that cannot be saved is held, never dropped."""

from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import unified_diff

import streamlit as st

from greenroom.errors import GreenroomError
from greenroom.library.files import StoredFile, file_names, read_file
from greenroom.library.playbooks import add_playbook, save_draft
from greenroom.playbook.editing import connect_new_tools
from greenroom.playbook.graph import Playbook
from greenroom.playbook.loading import parse_playbook
from greenroom.sandbox.connections.catalog import connection_names
from greenroom.store.engine import StoreError
from greenroom.ui import session
from greenroom.ui.messages import reported
from greenroom.ui.text import plain

_UNDO_STEPS = 50


@dataclass
class Draft:
    file: StoredFile
    """The stored copy that the user was last shown."""
    unsaved: str | None = None
    refusal: str = ""
    passing: bool = False
    """It was the store that refused, so the same change may be saved later."""
    earlier: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.file.text if self.unsaved is None else self.unsaved

    @property
    def playbook(self) -> Playbook:
        return parse_playbook(self.text)

    def change(self, edit: Callable[[str], str]) -> None:
        before = self.text
        if (text := edit(before)) != before:
            self.earlier = [*self.earlier[1 - _UNDO_STEPS :], before]
            self.save(text)

    def fill(self, edit: Callable[[str], str]) -> None:
        """A form's change. Choosing a tool is enough: its connection comes with it."""
        try:
            known = connection_names(*session.current())
        except StoreError:
            # The change must still get as far as being held.
            known = []
        self.change(lambda text: connect_new_tools(text, edit(text), known))

    def undo(self) -> None:
        if self.earlier:
            self.save(self.earlier.pop())

    def save(self, text: str) -> None:
        try:
            self.became(save_draft(*session.current(), self.file, text))
        except GreenroomError as error:
            self.unsaved, self.refusal, self.passing = text, str(error), isinstance(error, StoreError)

    def became(self, file: StoredFile) -> None:
        _drafts().pop(self.file.name, None)
        self.file, self.unsaved = file, None
        _drafts()[file.name] = self
        session.select("playbook", file.name)


def _drafts() -> dict[str, Draft]:
    drafts: dict[str, Draft] = st.session_state.setdefault("drafts", {})
    return drafts


def open_draft(file: StoredFile) -> Draft:
    draft = _drafts().setdefault(file.name, Draft(file))
    if draft.unsaved is None and draft.file.hash != file.hash:
        # Undoing now would also undo the change that was made elsewhere.
        draft.file, draft.earlier = file, []
    return draft


def open_playbook(file: StoredFile) -> None:
    session.select("playbook", file.name)
    session.put_in_url(step=None, view=None)


def show_unsaved() -> None:
    """Every held change, also of a playbook that someone has since deleted, with the ways to settle it."""
    for name, draft in list(_drafts().items()):
        if draft.unsaved is None:
            continue
        with st.container(border=True):
            st.warning(plain(f"Your change to '{name}' is not saved. {draft.refusal}"), icon=":material/sync_problem:")
            with st.container(horizontal=True):
                if draft.passing:
                    st.button(
                        "Save again", key=f"again-{name}", type="primary", on_click=draft.save, args=(draft.text,)
                    )
                else:
                    st.button("Save mine as a copy", key=f"copy-{name}", type="primary", on_click=_copy, args=(draft,))
                st.button("Drop my change", key=f"drop-{name}", on_click=_drop, args=(name,))
            _show_theirs(draft)


def _drop(name: str) -> None:
    _drafts().pop(name, None)


def _copy(draft: Draft) -> None:
    with reported():
        if draft.unsaved is not None:
            open_playbook(add_playbook(*session.current(), draft.unsaved, f"{draft.file.name}-copy"))
            draft.unsaved, draft.earlier = None, []


def _show_theirs(draft: Draft) -> None:
    if draft.file.name not in file_names(*session.current(), "playbook"):
        return
    theirs = read_file(*session.current(), "playbook", draft.file.name).text
    with st.expander("How yours differs from the saved one"):
        lines = unified_diff(theirs.splitlines(), draft.text.splitlines(), "saved", "yours", lineterm="")
        st.code("\n".join(lines), language="diff")
