"""Checks of the sandbox: how its records stand now, against how they stood when the case began."""

from collections.abc import Iterator
from typing import NamedTuple

from greenroom.evaluation.evidence import Evidence, Stretch
from greenroom.evaluation.expectations import Expect, ExpectedRecords
from greenroom.evaluation.fitting import record_types
from greenroom.evaluation.matching import listing, matches, side_by_side, spelt
from greenroom.evaluation.results import Check
from greenroom.formats.values import same_json
from greenroom.formats.words import counted
from greenroom.live.events import ToolReturned
from greenroom.sandbox.connections.record_types import RecordType
from greenroom.sandbox.diffs import Change
from greenroom.sandbox.queries import Query, Where
from greenroom.sandbox.records import Reader
from greenroom.sandbox.versions import Fields

_Name = tuple[str, str, str]
"""A record's connection, type and key."""


class Aftermath(NamedTuple):
    position: int
    changes: dict[_Name, Change]
    """Net: a record that was changed and then changed back is not among them."""
    writers: dict[_Name, str]
    """The step that last wrote each."""


def aftermath(evidence: Evidence, stretch: Stretch) -> Aftermath:
    """Only the records that the trail says were written are read, so the sandbox's size does not matter."""
    writes = [call for turn in stretch.runs for call in turn.trail.all(ToolReturned) if call.changes]
    writers = {
        (change["connection"], change["type"], change["key"]): call.place.steps[0]
        for call in writes
        for change in call.changes
    }
    if not writers:
        return Aftermath(evidence.start, {}, {})
    position = max(call.position or 0 for call in writes)
    with evidence.read_at(evidence.start) as world:
        before = {name: _fields(world, name) for name in writers}
    with evidence.read_at(position) as world:
        after = {name: _fields(world, name) for name in writers}
    differing = (name for name in writers if not same_json(before[name], after[name]))
    return Aftermath(
        position, {name: Change(*name, before[name], after[name], None, None) for name in differing}, writers
    )


def check_records(expect: Expect, earlier: list[ExpectedRecords], evidence: Evidence, stretch: Stretch) -> list[Check]:
    """`earlier` is what turns before this one expected, which `no_other_changes` allows too."""
    left, checks = aftermath(evidence, stretch), []
    kinds = record_types(stretch.last.conversation.sources)
    earlier, own = ([_with_keys(each, kinds[each.type]) for each in given] for given in (earlier, expect.records))
    if own:
        with evidence.read_at(left.position) as world:
            checks = [_check(wanted, kinds[wanted.type], world, left) for wanted in own]
    if expect.no_other_changes:
        named = [wanted for wanted in (*earlier, *own) if wanted.key or wanted.where or wanted.change]
        others = [name for name, change in left.changes.items() if not any(_picks(each, change) for each in named)]
        told = [f"{name[0]}.{name[1]} {name[2]} was {left.changes[name].change}" for name in others]
        what = "No other record changes" if named else "No record changes"
        step = left.writers[others[0]] if others else None
        checks.append(Check("goal", what, "none", listing(told) or "none", not others, step=step))
    return checks


def _with_keys(wanted: ExpectedRecords, kind: RecordType) -> ExpectedRecords:
    keys = {"key": kind.as_key(wanted.key), "where": kind.with_keys(wanted.where)}
    return wanted.model_copy(update=keys | {"fields": kind.with_keys(wanted.fields)})


def _fields(world: Reader, name: _Name) -> Fields | None:
    return record.fields if (record := world.get(*name)) else None


def _picks(wanted: ExpectedRecords, change: Change) -> bool:
    return (
        wanted.type == f"{change.connection}.{change.type}"
        and wanted.key in (None, change.key)
        and wanted.change in (None, change.change)
        and matches(wanted.where, change.after or change.before)
    )


def _picked(wanted: ExpectedRecords, world: Reader, left: Aftermath) -> Iterator[tuple[_Name, Fields]]:
    if wanted.change not in (None, "unchanged"):
        changes = ((name, change) for name, change in left.changes.items() if _picks(wanted, change))
        yield from ((name, change.after or change.before or {}) for name, change in changes)
        return
    connection, _, kind = wanted.type.partition(".")
    # SQL narrows by what it can, and `matches` has the last word.
    simple = (pair for pair in wanted.where.items() if pair[0].isidentifier() and not isinstance(pair[1], dict | list))
    narrowed = [Where(name, "eq", value) for name, value in simple]
    query = Query(connection, kind, where=narrowed)
    for record in world.get_many(connection, kind, [wanted.key]).values() if wanted.key else world.stream(query):
        name = (connection, kind, record.key)
        if matches(wanted.where, record.fields) and not (wanted.change and name in left.changes):
            yield name, record.fields


def _check(wanted: ExpectedRecords, kind: RecordType, world: Reader, left: Aftermath) -> Check:
    # Even `exact` need not repeat the key, which a new record's author cannot know.
    unasked = {kind.key_field} - wanted.fields.keys()
    what = f"{wanted.type} {wanted.key}" if wanted.key else f"{wanted.type} records"
    what += f" where {spelt(wanted.where)}" if wanted.where else ""
    written = (step for name, step in left.writers.items() if ".".join(name[:2]) == wanted.type)
    step, count, wrong = next(written, None), 0, None
    for name, whole in _picked(wanted, world, left):
        count, fields = count + 1, {field: value for field, value in whole.items() if field not in unasked}
        if wanted.fields and wrong is None and not matches(wanted.fields, fields, exact=wanted.exact):
            wrong = name, fields
    enough = count > 0 if wanted.count is None else count == wanted.count
    if wrong and enough:
        expected, actual, _ = side_by_side(wanted.fields, wrong[1], exact=wanted.exact)
        actual = actual if wanted.key else f"{wrong[0][2]}: {actual}"
        return Check("goal", what, expected, actual, False, step=left.writers.get(wrong[0], step))
    if wanted.key:
        change = left.changes.get(name := (kind.connection, kind.name, wanted.key))
        actual = change.change if change else "unchanged" if count or _fields(world, name) else "absent"
        expected = f"{'not ' if wanted.count == 0 else ''}{wanted.change or 'there'}"
    else:
        sort = f" {wanted.change}" if wanted.change else ""
        actual = counted(count, "record") + sort
        expected = ("at least 1 record" if wanted.count is None else counted(wanted.count, "record")) + sort
    having = f", and {spelt(wanted.fields)}" if wanted.fields else ""
    return Check("goal", what, expected + having, actual + (having if enough else ""), enough, step=step)
