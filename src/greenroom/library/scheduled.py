"""Schedules name the files that they run, and follow one that is renamed."""

from sqlalchemy import Connection, select, update

from greenroom.store.engine import lock
from greenroom.store.tables.schedules import schedules


def follow_rename(connection: Connection, kind: str, old: str, new: str, playbook: str | None = None) -> None:
    """Inside the transaction that renames. A suite is known by its `playbook` too."""
    lock(connection, "schedules")
    for own_id, terms in connection.execute(select(schedules.c.id, schedules.c.terms)).all():
        # Published versions stay under the old name, where the same number will never mean another text.
        pinned = kind == "playbook" and isinstance(terms["version"], int)
        if terms.get(kind) == old and playbook in (None, terms["playbook"]) and not pinned:
            connection.execute(update(schedules).where(schedules.c.id == own_id).values(terms=terms | {kind: new}))
