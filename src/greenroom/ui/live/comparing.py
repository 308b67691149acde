"""Two variants side by side. Both get every message, and each works in a fork of its own."""

from collections.abc import Sequence

import streamlit as st

from greenroom.formats.words import joined
from greenroom.live.reading import Turn
from greenroom.llm.prices import dollars
from greenroom.routing.wording import title_of
from greenroom.ui.live.beside import show_open_work, show_path, show_stop, show_turn
from greenroom.ui.live.choices import variant_label
from greenroom.ui.live.inspector import working_seconds
from greenroom.ui.live.talking import Talk
from greenroom.ui.navigation import page
from greenroom.ui.statuses import badge
from greenroom.ui.text import plain

GRAPH_HEIGHT = 360
_EXAMPLE = """\
steps:
  answer:
    prompt: Help the customer.
    variants:
      brief: {prompt: Help the customer in one sentence.}
      larger: {model: gpt-4o}
"""


def show_no_variants(playbook: str) -> None:
    with st.container(border=True):
        st.subheader("This playbook has no variants yet", anchor=False)
        st.markdown("A variant is another prompt or model for an agent step. Give it one, then talk to both at once.")
        st.code(_EXAMPLE, language="yaml")
        link = {"playbook": playbook, "view": "yaml"}
        st.page_link(page("playbooks"), label="Edit the playbook", icon=":material/edit:", query_params=link)


def show_comparison(talks: Sequence[Talk]) -> None:
    names = [f"{side}: {plain(variant_label(talk.setup.variant))}" for side, talk in zip("AB", talks, strict=True)]
    turns = [talk.inspected for talk in talks if talk.inspected]
    for name, talk in zip(names, talks, strict=True):
        if talk.unfinished or (talk.inspected and talk.inspected.cards):
            with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
                st.markdown(f"**{name}**", width="content")
                show_stop(talk)
            show_open_work(talk)
    left, right = (_facts(turn) for turn in turns)
    st.table(
        {f"Turn {turns[0].number}": list(left), names[0]: list(left.values()), names[1]: list(right.values())},
        border="horizontal",
        alt="The two variants' figures",
    )
    if not any(turn.status == "running" for turn in turns):
        st.caption(_parting(*turns))
    side = st.segmented_control(
        "Details of", ["A", "B"], default="A", required=True, key="side", bind="query-params", width="stretch"
    )
    turn = turns[side == "B"]
    show_path(turn.conversation.playbook, turn, GRAPH_HEIGHT)
    show_turn(turn)


def _facts(turn: Turn) -> dict[str, str]:
    spent = turn.spending
    return {
        "Status": badge(turn.status),
        "Effects": plain(joined(dict.fromkeys(effect["tool"] for effect in turn.effects)) or "None"),
        "Tokens": "unknown" if spent.tokens is None else f"{spent.tokens:,}",
        "Cost": plain(dollars(spent.cost)),
        "Time": f"{working_seconds(turn):.1f} s",
    }


def _parting(left: Turn, right: Turn) -> str:
    if left.run.path == right.run.path:
        return ":material/equal: Both took the same path."
    playbook = left.conversation.playbook
    paths = [" → ".join(title_of(playbook, step) for step in turn.run.path) or "nothing yet" for turn in (left, right)]
    return f":material/alt_route: The paths differ.  \n**A** {plain(paths[0])}  \n**B** {plain(paths[1])}"
