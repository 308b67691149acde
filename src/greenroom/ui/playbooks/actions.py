"""What can be done with the playbook as a whole."""

import streamlit as st

from greenroom.formats.words import joined
from greenroom.library.files import delete_file, file_names
from greenroom.library.playbooks import add_playbook, callers, rename_playbook
from greenroom.operations.schedules import list_schedules
from greenroom.ui import session
from greenroom.ui.messages import reported
from greenroom.ui.playbooks.draft import Draft, open_playbook
from greenroom.ui.text import plain


def show_actions(draft: Draft) -> None:
    st.button("Undo", icon=":material/undo:", type="tertiary", disabled=not draft.earlier, on_click=draft.undo)
    ending = "json" if draft.text.lstrip().startswith("{") else "yaml"
    st.download_button("Download", draft.text, f"{draft.file.name}.{ending}", icon=":material/download:")
    actions = {"Rename": _rename, "Duplicate": _duplicate, "Delete": _delete}
    if action := st.menu_button(
        "More", list(actions), key="playbook-menu", disabled=draft.unsaved is not None or not session.can("writer")
    ):
        actions[action](draft)


def _duplicate(draft: Draft) -> None:
    open_playbook(add_playbook(*session.current(), draft.text, f"{draft.file.name}-copy"))
    st.rerun()


@st.dialog("Rename the playbook")
def _rename(draft: Draft) -> None:
    name = st.text_input("Name", draft.file.name)
    _warn_of_callers(draft)
    if st.button("Rename", type="primary"):
        with reported():
            draft.became(rename_playbook(*session.current(), draft.file, name))
            draft.earlier = []
            st.rerun()


@st.dialog("Delete the playbook")
def _delete(draft: Draft) -> None:
    st.markdown(f"Delete **{plain(draft.file.name)}** with its scenarios and suites? This cannot be undone.")
    _warn_of_callers(draft)
    if names := [each.name for each in list_schedules(*session.current()) if each.terms.playbook == draft.file.name]:
        st.warning(
            plain(f"It is scheduled, as {joined(names)}. Delete that in Settings too."), icon=":material/warning:"
        )
    if st.button("Delete", type="primary"):
        with reported():
            delete_file(*session.current(), draft.file)
            if left := file_names(*session.current(), "playbook"):
                session.select("playbook", left[0])
            session.put_in_url(step=None, view=None)
            st.rerun()


def _warn_of_callers(draft: Draft) -> None:
    if names := callers(*session.current(), draft.file.name):
        st.warning(plain(f"It is run by this name from {joined(names)}."), icon=":material/warning:")
