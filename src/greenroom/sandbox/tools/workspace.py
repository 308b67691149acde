"""One call's view of its connection's records: the sandbox's, over any that a real service gave."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from greenroom.sandbox.connections.admission import RecordsError, add_records
from greenroom.sandbox.connections.declared_tools import Tool
from greenroom.sandbox.connections.record_types import Record, RecordType, keys_in
from greenroom.sandbox.connections.referrers import equal, remove_record
from greenroom.sandbox.connections.spec import Failure
from greenroom.sandbox.queries import Where
from greenroom.sandbox.records import Reader
from greenroom.sandbox.tools.arguments import Arguments, Redact
from greenroom.sandbox.tools.failures import ToolError, failure, not_found
from greenroom.sandbox.writes import Writer

Fetched = dict[tuple[str, str], Record | ToolError]
"""By type and key: the real service's record, or why it could not say."""

STAND_IN_NUMBERS = 900_000
"""Over a real service new keys start past this, so that they do not hide its own low-numbered records."""


@dataclass
class Workspace:
    world: Reader
    tool: Tool
    now: datetime
    persona: str | None
    redact: Redact = lambda value: value
    fetched: Fetched = field(default_factory=dict)

    def get(self, kind: RecordType, key: str) -> Record | None:
        """Somebody else's record is, to a persona, not there."""
        if stored := self.world.get(kind.connection, kind.name, key):
            return stored.fields if owns(self.persona, kind, stored.fields) else None
        real = self.fetched.get((kind.name, key))
        if real is None or key in self.world.deleted_keys(kind.connection, kind.name):
            return None
        if isinstance(real, ToolError):
            raise real
        return real if owns(self.persona, kind, real) else None

    def need(self, kind: RecordType, key: str) -> Record:
        if (record := self.get(kind, key)) is None:
            raise not_found(self.tool, kind, key)
        return record

    def need_links(self, kind: RecordType, record: Record, before: Record | None = None) -> None:
        for name, target in kind.links.items():
            for key in keys_in(record.get(name)):
                if key not in keys_in((before or {}).get(name)):
                    self.need(target, key)

    def own(self, kind: RecordType) -> list[Where]:
        owner = kind.spec.owner_field
        return [equal(kind, owner, self.persona)] if owner and self.persona is not None else []

    def put(self, kind: RecordType, record: Record, *, replace: bool) -> Record:
        world = self._writer()
        if kind.spec.owner_field and self.persona is not None:
            record = record | {kind.spec.owner_field: self.persona}
        if self.tool.connection.sandbox_mode != "simulated" and kind.key_field not in record:
            world.move_past(kind.counter(record.get(kind.scope_field or "")), STAND_IN_NUMBERS)
        try:
            [key] = add_records(world, kind, [self.redact(record)], replace=replace, follow_links=False).keys
        except RecordsError as error:
            fault = error.faults[0]
            facts: dict[str, Any] = {"key": fault.taken_by, "field": fault.field, "value": record.get(fault.field)}
            name: Failure = "already_exists" if fault.taken_by else "invalid_arguments"
            raise failure(self.tool, name, str(error), kind, **facts) from None
        return self.need(kind, key)

    def delete(self, kind: RecordType, key: str) -> None:
        remove_record(self._writer(), kind, key)

    def names(self, args: Arguments, record: Record | None) -> dict[str, Any]:
        """What a tool's templates read. A declared field that is empty is null, so only a misspelt one fails."""
        related: dict[str, Record | None] = {}
        if self.tool.spec.op:
            for name, target in self.tool.type.links.items():
                key = ((record or {}) | args).get(name)
                wanted = isinstance(key, str) and self.tool.reads_related
                related[name] = _whole(target, self.get(target, str(key))) if wanted else None
            record = _whole(self.tool.type, record)
        return {
            "args": dict.fromkeys(self.tool.arguments["properties"]) | args,
            "record": record,
            "related": related,
            "now": self.now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "persona": self.persona,
        }

    def _writer(self) -> Writer:
        if not isinstance(self.world, Writer):
            raise ToolError("read_only", f"{self.tool.id} is classed as read, so it cannot change a record.")
        return self.world


def owns(persona: str | None, kind: RecordType, record: Record) -> bool:
    return persona is None or kind.spec.owner_field is None or persona in keys_in(record.get(kind.spec.owner_field))


def _whole(kind: RecordType, record: Record | None) -> Record | None:
    return None if record is None else dict.fromkeys(kind.fields) | record
