"""The records that point at one, and what becomes of them when it is deleted."""

from collections.abc import Iterator

from greenroom.sandbox.connections.record_types import Record, RecordType, keys_in
from greenroom.sandbox.queries import Query, Where
from greenroom.sandbox.records import Reader
from greenroom.sandbox.writes import Writer


def equal(kind: RecordType, field: str, value: object) -> Where:
    """That a field is this value or, if it is a list, holds it."""
    return Where(field, "has" if kind.fields.get(field, {}).get("type") == "array" else "eq", value)


def referring(world: Reader, kind: RecordType, key: str) -> Iterator[tuple[RecordType, str, Record]]:
    """Each record whose scope or reference is this key, with its type and that field."""
    for other in kind.siblings.values():
        for name in (name for name, target in other.links.items() if target is kind):
            if name == other.scope_field:
                query = Query(other.connection, other.name, scope=key)
            else:
                query = Query(other.connection, other.name, where=[equal(other, name, key)])
            yield from ((other, name, record.fields) for record in world.stream(query))


def remove_record(world: Writer, kind: RecordType, key: str) -> None:
    """Delete a record with those that cannot stand without it, and take it out of those that can."""
    waiting = [(kind, key)]
    while waiting:
        kind, key = waiting.pop()
        world.delete(kind.connection, kind.name, key)
        for other, name, record in list(referring(world, kind, key)):
            left = [kept for kept in keys_in(record[name]) if kept != key]
            if not left and name in other.required:
                waiting.append((other, record[other.key_field]))
            elif current := world.get(other.connection, other.name, record[other.key_field]):
                fields = current.fields | {name: left}
                if not left:
                    del fields[name]
                world.put(other.connection, other.name, current.key, fields, current.scope)
