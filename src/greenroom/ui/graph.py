"""The playbook's graph on a page, with a walk lit on it."""

from collections.abc import Callable, Mapping

import streamlit as st

from greenroom.playbook.graph import Playbook
from greenroom.reports.assets import asset
from greenroom.reports.drawing import draw, moves
from greenroom.reports.statuses import COLOURS
from greenroom.routing.runs import Run
from greenroom.ui.components import component


def show_graph(
    playbook: Playbook,
    run: Run | None = None,
    *,
    key: str,
    selected: str | None = None,
    on_select: Callable[[str], None] | None = None,
    height: int | None = 520,
    leaving: int = 0,
    pending: str = "running",
    play: int = 0,
    proof: Mapping[str, tuple[str, int]] | None = None,
    failures: Mapping[str, int] | None = None,
) -> None:
    """`selected` is a step's or a route's id, as is what `on_select` is given before the rerun.

    With no `height` the graph fills the window, and `graph_height` says how much that is, or fills it `leaving` some
    pixels for what is below. `pending` is the status to show unanswered visits in. A new `play` number lights the
    walk one move at a time. `proof` gives routes a status and a count of Live runs. `failures` tints steps red by a
    count, which is written on each.
    """

    def clicked() -> None:
        part = st.session_state[key].get("clicked")
        if on_select and (part in playbook.nodes or part in playbook.routes):
            on_select(part)

    data = {
        "name": playbook.name,
        "svg": draw(playbook),
        "moves": moves(playbook, run, pending) if run else [],
        "colours": COLOURS,
        "selected": selected,
        "clickable": on_select is not None,
        "height": height,
        "leaving": leaving,
        "room": graph_height(key),
        "play": play,
        "proof": proof,
        "failures": failures,
    }
    css, js = asset("drawing.css", "lighting.css", "graph.css"), asset("drawing.js", "graph.js")
    graph = component("Graph", asset("graph.html"), css, js)
    graph(key=key, data=data, on_clicked_change=clicked, on_room_change=lambda: None)


def graph_height(key: str) -> int:
    """The height of a graph that fills the window, for what stands beside it."""
    return int((st.session_state.get(key) or {}).get("room") or 520)
