"""Importing a file's records: all of them, or none."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from greenroom.access.actors import Actor
from greenroom.errors import GreenroomError, suggest
from greenroom.formats.tables.files import read_table
from greenroom.formats.tables.table import Table
from greenroom.formats.values import MISSING
from greenroom.formats.words import counted, joined, shortened
from greenroom.sandbox.connections.admission import RecordsError, add_records
from greenroom.sandbox.connections.record_types import Record, RecordType
from greenroom.sandbox.transfer.cells import Conventions, folded
from greenroom.sandbox.transfer.mapping import Choices, FieldNames
from greenroom.sandbox.transfer.rows import read_rows
from greenroom.sandbox.writes import Writer, writing
from greenroom.store.engine import Store

FAULTS_TOLD = 1_000
SAMPLE = 20


class BadCell(NamedTuple):
    place: str
    field: str
    message: str

    def __str__(self) -> str:
        return f"{', '.join(filter(None, self[:2]))}: {self.message}."


@dataclass
class Import:
    """What an import did, or would do. If it has faults, it did nothing."""

    fields: Choices
    notes: list[str]
    faults: list[BadCell] = field(default_factory=list)
    unsettled: set[str] = field(default_factory=set)
    doubts: dict[str, str] = field(default_factory=dict)
    """Each header that looks like a field's name misspelt, with that field."""
    sample: list[Record] = field(default_factory=list)
    added: int = 0
    replaced: int = 0

    def refusal(self) -> str:
        lines = [f"Nothing was imported, as the file has {counted(len(self.faults), 'fault')}."]
        lines += map(str, self.faults[:FAULTS_TOLD])
        if len(self.faults) > FAULTS_TOLD:
            lines.append(f"…and {len(self.faults) - FAULTS_TOLD:,} more.")
        return "\n".join(lines)


class _Undo(Exception):
    pass


def open_table(data: bytes, name: str, kind: RecordType) -> Table:
    with _uncollected():
        return read_table(data, name, FieldNames(kind).knows)


def import_table(
    store: Store,
    actor: Actor,
    sandbox: str,
    kind: RecordType,
    table: Table,
    *,
    scope: str | None = None,
    chosen: Choices | None = None,
    conventions: Conventions | None = None,
    preview: bool = False,
) -> Import:
    """A record whose key exists replaces it. `scope` is for those that name none. A preview is undone at its end."""
    if scope is not None and kind.scope is None:
        raise GreenroomError(f"A {kind.connection} {kind.name} has no scope. Leave the scope out.")
    result = _match(kind, table, chosen or {})
    with suppress(_Undo), _uncollected(), writing(store, actor, sandbox, origin="import") as world:
        if not result.faults:
            _add(world, kind, table, scope, conventions or Conventions(), result)
        if preview or result.faults:
            raise _Undo
    return result


def _match(kind: RecordType, table: Table, chosen: Choices) -> Import:
    names = FieldNames(kind)
    fields = names.match(table.headers, table.is_json, chosen)
    result = Import(fields, list(table.notes))
    filled = [
        header
        for header, column in zip(table.headers, table.columns, strict=True)
        if any(cell is not MISSING and cell != "" for cell in column)
    ]
    others = {header: name for header in filled if (name := fields[header]) is not None and name not in kind.fields}
    if not names.takes_others:
        remedy = "Map it to a field, or leave it out"
        result.faults = [
            BadCell(f"Column '{header}'", "", f"{kind.id} has no such field.{suggest(name, kind.fields)} {remedy}")
            for header, name in others.items()
        ]
    elif others and "properties" in kind.spec.json_schema:
        if not any(name in kind.fields for name in fields.values()):
            message = f"none is a field of {kind.id}: {joined(kind.fields, 'or')}. Add a header row, or map them"
            result.faults.append(BadCell("The columns", "", message))
        result.notes.append(f"Kept as fields of your own: {shortened(', '.join(dict.fromkeys(others.values())), 400)}.")
        meant = set(map(folded, chosen))
        for header, name in others.items():
            if folded(header) in meant or header.startswith("'"):
                continue
            if not (near := names.meant_by(name, () if table.is_json else fields.values())):
                continue
            if table.is_json:
                # An export must import back, and JSON has no way to mark a name as meant.
                result.notes.append(f"'{header}' is one of those, though it looks like {near}.")
            else:
                result.doubts[header] = near
                message = f"it looks like {near} misspelt. Correct it, or map it to a field of your own"
                result.faults.append(BadCell(f"Column '{header}'", "", message))
    if left_out := [f"'{header}'" for header, name in fields.items() if name is None]:
        result.notes.append(f"Left out {joined(left_out)}.")
    return result


def _add(
    world: Writer, kind: RecordType, table: Table, scope: str | None, conventions: Conventions, result: Import
) -> None:
    rows = read_rows(table, kind, result.fields, conventions)
    result.notes += rows.notes
    result.unsettled = rows.unsettled
    result.notes += _scope_notes(kind, result.fields, rows.records)
    if kind.scope and scope is not None:
        scope, elsewhere = kind.scope.as_key(scope), 0
        for record in rows.records:
            named = record.get(kind.scope.name) or kind.read_key(str(record.get(kind.key_field)))[1]
            record[kind.scope.name] = named or scope
            elsewhere += bool(named) and named != scope
        if elsewhere:
            result.notes.append(f"{counted(elsewhere, 'record')} kept the {kind.scope.name} that the file names.")
    faults = rows.faults
    result.sample = rows.records[:SAMPLE]
    try:
        added = add_records(world, kind, rows.records, replace=True)
    except RecordsError as error:
        unread = {(fault.index, fault.field) for fault in faults}
        faults += [fault for fault in error.faults if (fault.index, fault.field) not in unread]
    else:
        stored = world.get_many(kind.connection, kind.name, added.keys[:SAMPLE])
        result.sample = [stored[key].fields for key in added.keys[:SAMPLE]]
        result.added, result.replaced = len(added.keys) - added.replaced, added.replaced
        if added.scopes:
            result.notes.append(f"New {kind.scope_field}: {shortened(', '.join(added.scopes), 200)}.")
    faults.sort(key=lambda fault: fault.index)
    result.faults = [
        BadCell(table.place(fault.index), fault.field, fault.message.removesuffix(".")) for fault in faults
    ]


def _scope_notes(kind: RecordType, fields: Choices, records: list[Record]) -> Iterator[str]:
    """A column called Project may hold the project's name, where the keys spell its key."""
    column = next((header for header, name in fields.items() if name and name == kind.scope_field), None)
    if column is None or "{scope}" not in (kind.spec.key or ""):
        return
    for record in records:
        key, named = record.get(kind.key_field), record.get(str(kind.scope_field))
        if isinstance(key, str) and isinstance(named, str) and named not in key and (spelled := kind.read_key(key)[1]):
            yield (
                f"The column '{column}' puts {shortened(key, 40)} in '{shortened(named, 40)}', not in "
                f"{shortened(spelled, 40)}. To go by the keys, leave that column out."
            )
            return


@contextmanager
def _uncollected() -> Iterator[None]:
    """An import makes millions of objects and no cycles, and the collector would search them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
