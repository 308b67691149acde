"""A step's routes, and the questions that make one."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from greenroom.playbook.editing import add_route, closes_loop, move_route, put_entry, set_value
from greenroom.playbook.graph import Node, Playbook
from greenroom.playbook.routes import CONDITION_KEYS
from greenroom.playbook.steps import AgentStep, RoutedStep
from greenroom.routing.wording import KINDS, describe_route, title_of
from greenroom.ui.playbooks import wording
from greenroom.ui.playbooks.draft import Draft
from greenroom.ui.playbooks.fields import Field, live_fields
from greenroom.ui.playbooks.forms import Form, apply, heading, icon_button, open_form, row
from greenroom.ui.text import plain

_FIRST_ATTEMPTS = 3


def show_routes(draft: Draft, node: Node, selected: str | None) -> None:
    assert isinstance(node.spec, RoutedStep)
    here, playbook, specs = ("steps", node.id, "routes"), draft.playbook, node.spec.routes

    def arrows(index: int) -> None:
        for action, symbol, to in (
            ("Try earlier", "arrow_upward", index - 1),
            ("Try later", "arrow_downward", index + 1),
        ):
            if icon_button(action, symbol, (*here, index), disabled=not 0 <= to < len(specs)):
                apply(draft, partial(move_route, step=node.id, index=index, to=to))

    if heading("Routes", "route", here, "They are tried from the top, and the first that matches is taken."):
        _edit(draft, node, None, {"when": "on_validation_block" if node.spec.next else "on_validation_pass"})
    for index, (spec, route) in enumerate(zip(specs, node.routes, strict=False)):
        words = describe_route(playbook, route)
        summary = f"{plain(words[0].upper() + words[1:])} → **{plain(title_of(playbook, route.to))}**"
        summary += f" :gray-badge[{plain(route.label)}]" if route.label else ""
        summary = f":primary[:material/arrow_right_alt:] {summary}" if route.id == selected else summary
        if row(draft, route.location, summary, partial(arrows, index)):
            # Only a route's value can mean anything by null.
            given = {key: value for key, value in spec.as_data().items() if value is not None or key == "value"}
            _edit(draft, node, index, given)
    label = f"{'Otherwise, if' if specs else 'If'} {KINDS[node.spec.kind].passes}, go to"
    onward = Field(label, "choice", options=wording.step_names, placeholder="No next step")
    live_fields(draft, {"next": onward}, here[:2], {"next": node.spec.next})


def ask_when(form: Form, node: Node) -> str:
    words = KINDS[node.spec.kind]
    conditions = {
        "on_validation_pass": f"If {words.passes}",
        "on_validation_block": f"If {words.blocks}",
        "json_field_compare": "If a field is above, below or unlike a value",
        "json_field_equals": "If a field is a certain value",
        "on_rule_failed": "If a certain rule fails",
        "on_validation_warn": "If it only warns",
        "always": "Whatever happens",
    }
    return str(form.ask("when", Field("When", "choice", options=conditions, required=True)))


def ask_condition(form: Form, playbook: Playbook, node: Node, when: str) -> None:
    """What that kind of condition needs besides."""
    known = wording.output_fields(playbook, node)
    fields = wording.CONDITION | {
        "field": replace(wording.CONDITION["field"], options=known),
        "rule_name": Field("Rule", "choice", options=node.rules, free=True, required=True),
    }
    if keys := CONDITION_KEYS.get(when, ()):
        with st.grid(len(keys), min_column_width=140):
            answers = {key: form.ask(key, fields[key]) for key in keys}
        if "field" in answers and not known and isinstance(node.spec, AgentStep):
            st.caption(plain(f"To have the model give this field, add it to the fields of “{node.title}”."))


def _edit(draft: Draft, node: Node, index: int | None, start: dict[str, Any]) -> None:
    playbook = draft.playbook
    targets = {
        step: f"{name} (try again)" if step == node.id else name for step, name in wording.step_names(playbook).items()
    }

    def questions(form: Form) -> None:
        ask_condition(form, playbook, node, ask_when(form, node))
        with st.grid(2):
            to = form.ask("to", Field("Go to", "choice", options=targets, required=True))
            form.ask("label", Field("Label on the graph", placeholder="Optional"))
        if to in playbook.nodes and closes_loop(playbook, node.id, to):
            st.caption(plain(f"This makes a loop, so “{title_of(playbook, to)}” needs a limit."))
            others = {step: name for step, name in wording.step_names(playbook).items() if step != to}
            with st.grid(2):
                form.ask("max_visits", replace(wording.ATTEMPTS["max_visits"], required=True, placeholder=None))
                form.ask("on_exhausted", replace(wording.ATTEMPTS["on_exhausted"], options=others))

    def saving(text: str, values: dict[str, Any]) -> str:
        for key in wording.ATTEMPTS:
            if key in values:
                text = set_value(text, ("steps", values["to"], key), values.pop(key))
        if index is None:
            return add_route(text, node.id, values)
        return put_entry(text, ("steps", node.id, "routes", index), values)

    open_form(draft, f"A route from {plain(node.title)}", questions, saving, {"max_visits": _FIRST_ATTEMPTS, **start})
