"""A real write that may or may not have happened. It is never sent again: a person finds out, and says."""

import uuid
from typing import Any

from greenroom.formats.values import find_json
from greenroom.live.events import Answered, Asked, Place, ToolCalled, ToolDecided, ToolReturned
from greenroom.live.holding import Held
from greenroom.live.trail import WaitingError
from greenroom.sandbox.connections.declared_tools import Tool

INTERRUPTED = "It was under way when Greenroom stopped."
NOT_PERFORMED = "not_performed"


def ask_what_happened(held: Held, called: ToolCalled, cause: str) -> None:
    place, decided = _place_of(called), held.trail.find(ToolDecided, called.place)
    if held.trail.find(Asked, place) is None:
        asked = Asked(
            card=uuid.uuid4().hex,
            card_kind="unknown_result",
            title=f"Did {called.tool} happen?",
            text=f"{cause} It will not be sent again. Look in the service itself, and say what you find.",
            expires_in=None,
            tool=called.tool,
            args=decided and decided.args,
        )
        held.trail.add(asked, place, called.branch)


def ask_about_unfinished(held: Held) -> None:
    """For a run that ends without going back to its calls, as when it is stopped after a crash."""
    if held.conversation.world == "production" and not held.playback:
        for called in held.trail.all(ToolCalled):
            if held.conversation.sends_out(called.tool) and not held.trail.find(ToolReturned, called.place):
                ask_what_happened(held, called, INTERRUPTED)


def as_told(held: Held, called: ToolCalled, tool: Tool, args: dict[str, Any]) -> ToolReturned:
    """The call's result by the person's word. Raises WaitingError until there is one."""
    if (answered := held.trail.find(Answered, _place_of(called))) is None:
        raise WaitingError
    call: dict[str, Any] = {"tool": tool.id, "args": args, "tool_class": tool.tool_class, "made": True}
    if answered.status == "approved":
        record = find_json(answered.value)
        response = record if isinstance(record, dict) else args
        return ToolReturned(**call, response=response, rules=[], error=None)
    reason = "The call was lost on its way, and a person found that it did not happen."
    return ToolReturned(
        **call, response={"error": NOT_PERFORMED, "message": reason}, rules=[NOT_PERFORMED], error=reason
    )


def _place_of(called: ToolCalled) -> Place:
    """Not the call's own, where a policy may have asked for approval."""
    return called.place.at(f"{called.place.call} result")
