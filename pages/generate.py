"""Generate: describe records, check the plan, watch them being made, and keep them."""

from dataclasses import replace
from functools import partial

import streamlit as st

from greenroom.formats.words import counted
from greenroom.llm.client import ModelClient
from greenroom.sandbox.connections.catalog import find_connection
from greenroom.sandbox.records import reading
from greenroom.seeding.asking import usable_client
from greenroom.seeding.generation import asks_for
from greenroom.seeding.links import usual_scope
from greenroom.seeding.planning import read_plan
from greenroom.seeding.plans import MAX_SEED
from greenroom.ui import session
from greenroom.ui.data.choices import all_types, type_label
from greenroom.ui.generate.form import current_form, describe
from greenroom.ui.generate.plan import edit_plan
from greenroom.ui.generate.preview import show_preview
from greenroom.ui.generate.work import (
    back_to_plan,
    current_generation,
    refine_button,
    start_generation,
    watch_generation,
)
from greenroom.ui.messages import reported
from greenroom.ui.navigation import page
from greenroom.ui.sandboxes import pick_sandbox
from greenroom.ui.text import plain

store, actor = session.current()
types = all_types()
form = current_form(list(types))
job = current_generation()

top = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
top.header("Generate", anchor=False, width="content")


def choose_writer() -> ModelClient | None:
    client = None
    with reported():
        client = usable_client(store, actor)
    if client is None:
        st.caption("No model is set up, so Faker, a library of sample data, writes the text. Counts are still exact.")
        st.page_link(page("settings"), label="Set up a model")
        return None
    st.segmented_control(
        "Written by",
        [False, True],
        format_func=lambda offline: "Faker: no model, free and instant" if offline else plain(client.setup.model),
        required=True,
        **form.bound("offline"),
    )
    return None if form.offline else client


def show_form() -> None:
    with top:
        sandbox = pick_sandbox()
        st.selectbox(
            "Type",
            list(types),
            format_func=lambda name: type_label(types[name]),
            label_visibility="collapsed",
            width=220,
            **form.bound("type_id", replans=True),
        )
        st.space("stretch")
    kind = types[form.type_id]
    left, right = st.columns([2, 3])
    with left.card("Describe", caption="A number next to a value becomes an exact quota."):
        describe(form, kind)
        client = choose_writer()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if kind.scope:
                with reading(store, actor, sandbox) as world:
                    usual = usual_scope(world, kind)
                label = plain(kind.scope.name.capitalize())
                st.text_input(label, placeholder=usual, help="It is created if it is missing.", **form.bound("scope"))
            st.number_input(
                "Seed", 0, MAX_SEED, help="The same seed gives Faker's records again.", **form.bound("seed")
            )
        rough = "A quarter of the records get empty optional fields, the longest values or other scripts."
        st.toggle("Mix in edge cases", help=rough, **form.bound("edge_cases"))

    ready = None
    with right.card("Plan", caption="Change anything. Records outside a quota take other values."), reported():
        connection = find_connection(store, actor, kind.connection)
        if form.plan is None or form.plan.connection.text != connection.text:
            form.replan(read_plan(connection, kind.name, form.description))
        assert form.plan
        plan = edit_plan(form, form.plan)
        plan = replace(plan, scope=form.scope.strip() or None, seed=form.seed, edge_cases=form.edge_cases)
        for warning in plan.warnings(by_model=client is not None):
            st.warning(plain(warning), icon=":material/help:")
        notes = [*plan.notes, *([asks_for(plan)] if client else plan.faker_notes())]
        if notes:
            st.caption(plain("\n".join(notes)))
        plan.check()
        ready = None if client and refine_button(form, plan, client) else plan

    label = f"Generate {counted(ready.total, 'record')}" if ready else "Generate"
    if (
        top.button(
            label,
            key="generate",
            icon=":material/auto_awesome:",
            type="primary",
            disabled=not ready or not session.can("writer"),
        )
        and ready
    ):
        with problem, reported():
            start_generation(form, sandbox, ready, client)


if job is None:
    problem = st.container()
    show_form()
else:
    top.badge(plain(f"for the sandbox {job.progress.sandbox}"), color="gray")
    if not job.done:
        watch_generation(job)
    else:
        back = partial(back_to_plan, form, job.progress)
        if job.progress.kept:
            top.space("stretch")
            top.button("Generate more", icon=":material/add:", on_click=back)
        if not job.stopped:
            job.result()
        show_preview(job.progress, back, stopped=job.stopped)
