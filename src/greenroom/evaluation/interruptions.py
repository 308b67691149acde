"""Whether an attempt that was cut short may begin afresh. A new fork takes back its writes, but not a vendor's."""

from sqlalchemy import Connection, select

from greenroom.evaluation.results import CaseResult
from greenroom.formats.words import joined
from greenroom.live.conversations import load_conversation
from greenroom.live.events import ToolCalled
from greenroom.store.tables.runs import events, runs


def unrepeatable(connection: Connection, conversation: str) -> CaseResult | None:
    """The attempt's result, if playing it again could send a vendor the same write twice."""
    own = select(events.c.data).join(runs).where(runs.c.conversation == conversation)
    if not (tools := {data["tool"] for data in connection.scalars(own.where(events.c.kind == ToolCalled.kind))}):
        return None
    begun = load_conversation(connection, conversation)
    if not (sent := sorted(tool for tool in tools if begun.sends_out(tool))):
        return None
    reason = (
        f"The case was cut short after it had called {joined(sent)} at the vendor's test address, "
        "so it was not played again. Clear that up there, and start a new run."
    )
    return CaseResult("needs_a_look", [reason], fault="setup")
