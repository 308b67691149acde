"""Guarantees, checked over every sequence of outcomes that can be declared."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from greenroom.errors import GreenroomError, suggest
from greenroom.formats.words import joined
from greenroom.playbook.graph import Playbook
from greenroom.playbook.scenarios import Scenario
from greenroom.playbook.spec import Guarantee
from greenroom.playbook.steps import PlaybookStep
from greenroom.playbook.structure import Fault, require_walkable
from greenroom.routing.runs import Run
from greenroom.routing.simulation import scenario_of
from greenroom.routing.solver.questions import solver_of
from greenroom.routing.solver.reasons import UNDECIDED
from greenroom.routing.wording import ENDINGS, describe_guarantee, name_route, title_of

GuaranteeState = Literal["holds", "broken", "unknown"]
BREAKS = "Breaks: "
"""How the name of a counter-example begins."""


@dataclass(frozen=True)
class GuaranteeResult:
    guarantee: Guarantee
    state: GuaranteeState
    scenario: Scenario | None
    """A run that breaks it."""
    reason: str


def check_guarantees(
    playbook: Playbook, tools_of: Mapping[str, Collection[str]] | None = None
) -> list[GuaranteeResult]:
    """`tools_of` has every tool that a sub-playbook can call, at any depth, under the name that its step gives."""
    require_walkable(playbook)
    known = frozenset((name, frozenset(tools)) for name, tools in (tools_of or {}).items())
    return [_check(playbook, index, known) for index in range(len(playbook.spec.guarantees))]


def sub_playbook_tools(
    playbook: Playbook, open_inner: Callable[[str, Playbook], Playbook | None]
) -> dict[str, set[str]]:
    """`tools_of`, from a way to open what a playbook's step names. What cannot be opened in full is left out."""
    tools_of = {}
    if any(each.reach and each.reach not in playbook.nodes for each in playbook.spec.guarantees):
        for name in set(_sub_playbooks(playbook).values()):
            with suppress(GreenroomError):
                if (tools := _tools_under(name, playbook, open_inner)) is not None:
                    tools_of[name] = tools
    return tools_of


def _tools_under(
    first: str, playbook: Playbook, open_inner: Callable[[str, Playbook], Playbook | None]
) -> set[str] | None:
    tools: set[str] = set()
    calls, seen = [(first, playbook)], set()
    for name, caller in calls:
        if (inner := open_inner(name, caller)) is None:
            return None
        if inner.text not in seen:
            seen.add(inner.text)
            tools.update(tool for node in inner.nodes.values() for tool in node.tools)
            calls += ((each, inner) for each in _sub_playbooks(inner).values())
    return tools


def guarantee_faults(playbook: Playbook, guarantee: Guarantee) -> Iterator[Fault]:
    """The names in a guarantee that stand for nothing, each with its place inside the guarantee."""
    tools = [tool for node in playbook.nodes.values() for tool in node.tools]
    reach = guarantee.reach
    if reach and reach not in (*playbook.nodes, *tools) and not ("." in reach and _sub_playbooks(playbook)):
        nearest = suggest(reach, [*playbook.nodes, *tools])
        yield ("reach",), f"'{reach}' is neither a step nor a tool that a step can call.{nearest}"
    for index, name in enumerate(guarantee.only_after):
        if name not in playbook.nodes and not playbook.find_route(name):
            labels = (f"{route.step}:{route.label}" for route in playbook.routes.values() if route.label)
            nearest = suggest(name, [*playbook.nodes, *labels, *playbook.routes])
            yield ("only_after", index), f"'{name}' is neither a step nor a route.{nearest}"


@lru_cache(maxsize=256)
def _check(playbook: Playbook, index: int, known: frozenset[tuple[str, frozenset[str]]]) -> GuaranteeResult:
    guarantee = playbook.spec.guarantees[index]
    for _, fault in guarantee_faults(playbook, guarantee):
        return GuaranteeResult(guarantee, "unknown", None, fault)
    if guarantee.reach:
        return _check_order(playbook, guarantee, guarantee.reach, dict(known))
    solver, status = solver_of(playbook), str(guarantee.never_status)
    if (answer := solver.can(("ends", status))) == "yes":
        run = solver.show(("ends", status))
        return _broken(
            playbook, guarantee, run, f"A run {ENDINGS[status]} at “{title_of(playbook, run.trace[-1].step)}”."
        )
    if answer == "unknown":
        return GuaranteeResult(guarantee, "unknown", None, UNDECIDED)
    return GuaranteeResult(guarantee, "holds", None, f"Whatever the outcomes, no run {ENDINGS[status]}.")


def _check_order(
    playbook: Playbook, guarantee: Guarantee, reach: str, tools_of: Mapping[str, frozenset[str]]
) -> GuaranteeResult:
    routes = {name: playbook.find_route(name) for name in guarantee.only_after}
    solver = solver_of(playbook, frozenset(route.id if route else name for name, route in routes.items()))
    steps, opaque = [reach], []
    if reach not in playbook.nodes:
        inner = _sub_playbooks(playbook)
        steps = [step for step, node in playbook.nodes.items() if reach in node.tools]
        steps += (step for step, name in inner.items() if reach in tools_of.get(name, ()))
        opaque = [step for step, name in inner.items() if name not in tools_of]
    for step in sorted(steps, key=lambda step: solver.distance(("runs", step))):
        if solver.can(("runs", step)) == "yes":
            calls = "" if step == reach else f", which can call {reach},"
            names = (
                f"the route “{name_route(playbook, route)}”" if route else f"“{title_of(playbook, name)}”"
                for name, route in routes.items()
            )
            before = joined(names, "or")
            reason = f"“{title_of(playbook, step)}”{calls} can run without {before} going through first."
            return _broken(playbook, guarantee, solver.show(("runs", step)), reason)
    if any(solver.can(("runs", step)) == "unknown" for step in steps):
        return GuaranteeResult(guarantee, "unknown", None, UNDECIDED)
    for step in opaque:
        if solver.can(("runs", step)) != "no":
            reason = (
                f"“{title_of(playbook, step)}” may run first, and whether its sub-playbook "
                f"can call {reach} cannot be seen from this file."
            )
            return GuaranteeResult(guarantee, "unknown", None, reason)
    if all(solver_of(playbook).can(("runs", step)) == "no" for step in steps + opaque):
        return GuaranteeResult(guarantee, "holds", None, f"No run gets to “{title_of(playbook, reach)}” at all.")
    return GuaranteeResult(
        guarantee, "holds", None, f"Whatever the outcomes, {describe_guarantee(playbook, guarantee)}"
    )


def _sub_playbooks(playbook: Playbook) -> dict[str, str]:
    return {step: spec.playbook for step, spec in playbook.spec.steps.items() if isinstance(spec, PlaybookStep)}


def _broken(playbook: Playbook, guarantee: Guarantee, run: Run, reason: str) -> GuaranteeResult:
    return GuaranteeResult(guarantee, "broken", scenario_of(playbook, run, f"{BREAKS}{guarantee.name}", reason), reason)
