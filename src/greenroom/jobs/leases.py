"""A process holds a run by a lease that it keeps renewing. When the process dies, another can take the run."""

import asyncio
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select, update

from greenroom.errors import ConflictError
from greenroom.store.engine import Store, StoreError
from greenroom.store.tables.runs import runs

T = TypeVar("T")

LEASE = timedelta(seconds=10)
LOOK_SECONDS = 0.2
"""How soon a holder notices Stop or an answer."""

_ANY_FLAGS = select(runs.c.id, runs.c.holder, runs.c.stop, runs.c.answers)
_FLAGS = _ANY_FLAGS.where(runs.c.id.in_(bindparam("ids", expanding=True)))
_LOCKED_ONE = _ANY_FLAGS.where(runs.c.id == bindparam("id")).with_for_update(key_share=True)
_LOCKED_FLAGS = _FLAGS.order_by(runs.c.id).with_for_update(key_share=True)


class LeaseLostError(ConflictError):
    def __init__(self) -> None:
        super().__init__("Another process has taken this run over.")


@dataclass(eq=False)
class Lease:
    run: str
    holder: str = field(default_factory=lambda: uuid.uuid4().hex)
    stop: bool = False
    answers: int = 0
    """How many of the run's cards had been closed when the store was last read."""
    lost: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def columns(self, now: datetime) -> dict[str, Any]:
        return {"holder": self.holder, "lease_until": now + LEASE}


def unheld(now: datetime) -> ColumnElement[bool]:
    """Runs that have work to do and nobody doing it."""
    return (runs.c.status == "running") & (runs.c.holder.is_(None) | (runs.c.lease_until < now))


def claim(connection: Connection, run: str, now: datetime) -> Lease | None:
    lease = Lease(run)
    taking = update(runs).where(runs.c.id == run, unheld(now)).values(lease.columns(now))
    if (row := connection.execute(taking.returning(runs.c.stop, runs.c.answers)).first()) is None:
        return None
    lease.stop, lease.answers = row
    return lease


def require_held(connection: Connection, leases: Collection[Lease]) -> dict[str, Row[*tuple[Any, ...]]]:
    """Comes first in every write to a run, so that a holder who was taken for dead can write nothing more."""
    ids = [lease.run for lease in leases]
    # A list of ids is spelt into the statement anew each time, which a lone run would feel at every step.
    found = (
        connection.execute(_LOCKED_ONE, {"id": ids[0]})
        if len(ids) == 1
        else connection.execute(_LOCKED_FLAGS, {"ids": ids})
    )
    rows = {row.id: row for row in found}
    if any(lease.run not in rows or rows[lease.run].holder != lease.holder for lease in leases):
        raise LeaseLostError
    return rows


def holding(store: Store, lease: Lease) -> AbstractContextManager[None]:
    """On the loop: keep the lease renewed and its flags fresh."""
    return _keeper_of(store).keeping(lease)


class Keeper(ABC, Generic[T]):
    """Keeps what a process holds by leases. One task, and one query a look, serves all of a kind."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.held: set[T] = set()
        self._task: asyncio.Task[None] | None = None

    @contextmanager
    def keeping(self, one: T) -> Iterator[None]:
        """On the loop."""
        self.held.add(one)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._keep())
        try:
            yield
        finally:
            self.held.discard(one)

    @abstractmethod
    async def renew(self, held: list[T]) -> None:
        """Make each lease last for LEASE from now."""

    @abstractmethod
    async def look(self, held: list[T]) -> None:
        """Tell each holder what other processes have done."""

    async def _keep(self) -> None:
        renewed = time.monotonic()
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if not (held := list(self.held)):
                return
            # A store that is away may come back before the leases end. If not, the holders' own writes say so.
            with suppress(StoreError):
                if time.monotonic() - renewed > LEASE.total_seconds() / 4:
                    await self.renew(held)
                    renewed = time.monotonic()
            with suppress(StoreError):
                await self.look(held)


class _Leases(Keeper[Lease]):
    async def renew(self, held: list[Lease]) -> None:
        await asyncio.to_thread(self._renew, held)

    async def look(self, held: list[Lease]) -> None:
        rows = await asyncio.to_thread(self._read, held)
        for lease in held:
            row = rows.get(lease.run)
            if row is None or row.holder != lease.holder:
                lease.lost = True
            elif (row.stop, row.answers) == (lease.stop, lease.answers):
                continue
            else:
                lease.stop, lease.answers = lease.stop or row.stop, max(lease.answers, row.answers)
            lease.changed.set()

    def _read(self, leases: list[Lease]) -> dict[str, Row[*tuple[Any, ...]]]:
        with self.store.read() as connection:
            return {row.id: row for row in connection.execute(_FLAGS, {"ids": [lease.run for lease in leases]})}

    def _renew(self, leases: list[Lease]) -> None:
        ids, holders = [lease.run for lease in leases], [lease.holder for lease in leases]
        with self.store.write() as connection:
            # Locked in the order that every other writer locks them.
            connection.execute(_LOCKED_FLAGS, {"ids": ids})
            mine = update(runs).where(runs.c.id.in_(ids), runs.c.holder.in_(holders))
            connection.execute(mine.values(lease_until=self.store.now() + LEASE))


_keeper_of = lru_cache(maxsize=16)(_Leases)
