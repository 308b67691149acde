"""What the lists of people, keys, links and grants share."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from greenroom.access.actors import Actor
from greenroom.store.engine import Store
from greenroom.ui import session
from greenroom.ui.messages import done, reported
from greenroom.ui.text import plain

T = TypeVar("T")

ROWS_A_PAGE = 20


def row(title: str, marks: str, details: str) -> DeltaGenerator:
    """One entry, with room at its right for what can be done to it. `marks` is Markdown."""
    entry = st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False)
    entry.markdown(f"**{plain(title)}** &nbsp;{marks}  \n:small[:gray[{plain(details)}]]", width="stretch")
    return entry


@st.dialog("Are you sure?")
def confirm(consequence: str, verb: str, act: Callable[[Store, Actor, T], None], subject: T, told: str) -> None:
    st.markdown(plain(consequence))
    with reported():
        if st.button(verb, type="primary", key="confirmed"):
            act(*session.current(), subject)
            done(told)
            st.rerun()


@st.dialog("Copy it now", width="medium")
def show_once(what: str, secret: str, how: str) -> None:
    st.markdown(f"This is the only time that {plain(what)} is shown. Greenroom keeps just its hash.")
    st.code(secret, language=None, wrap_lines=True)
    st.caption(how)
    if st.button("I have copied it", type="primary"):
        st.rerun()
