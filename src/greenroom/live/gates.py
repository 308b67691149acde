"""How each of a playbook's gates stands in a turn."""

from typing import NamedTuple

from greenroom.live.frames import missing_at
from greenroom.live.reading import Turn
from greenroom.playbook.steps import GateStep


class Gate(NamedTuple):
    step: str
    reached: bool
    missing: list[str]
    """What it lacked at its last visit or, if it was not reached, what the state lacks now."""


def gates_of(turn: Turn) -> list[Gate]:
    visited = {visit.step: visit.failed_rules for visit in turn.run.timeline}
    return [
        Gate(name, True, visited[name]) if name in visited else Gate(name, False, missing_at(step, turn.state))
        for name, step in turn.conversation.playbook.spec.steps.items()
        if isinstance(step, GateStep)
    ]
