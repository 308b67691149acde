"""From a description to a plan. What code can read is read by code; a model may add to that and never overrules it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from greenroom.errors import GreenroomError
from greenroom.formats.values import as_text
from greenroom.formats.words import counted, plural
from greenroom.sandbox.connections.loading import Connection
from greenroom.seeding.asking import Asker
from greenroom.seeding.plans import MAX_DESCRIPTION, Part, Plan, quota_fields, read_condition
from greenroom.seeding.quotas import Quota
from greenroom.seeding.reading import Statement, read

DEFAULT_COUNT = 20
DEFAULT_EACH = 2
"""Records for each parent, where a description names a related type with no number."""


def read_plan(
    connection: Connection,
    type_name: str,
    description: str,
    counts: Mapping[str, int] | None = None,
    quotas: Sequence[tuple[str, Quota]] = (),
) -> Plan:
    """The plan that a description spells out, not yet checked. Counts and quotas given directly come first."""
    if len(description) > MAX_DESCRIPTION:
        raise GreenroomError(f"The description is longer than the limit of {MAX_DESCRIPTION:,} characters.")
    type_name = connection.type(type_name).name
    names = dict.fromkeys([type_name, *connection.types])
    statements, unread, about = read(description, {name: quota_fields(connection.type(name)) for name in names})
    given = {connection.type(name).name: count for name, count in (counts or {}).items()}
    notes: list[str] = []
    parts: dict[str, Part] = {}
    mentioned = [type_name, *(statement.type or type_name for statement in statements), *given]
    # A count such as "3 each" needs its parent's, so plain counts are settled first.
    relative = {statement.type for statement in statements if statement.unit in ("each", "unsaid")}
    order = dict.fromkeys([*mentioned, *(name for name, _ in quotas)])
    for name in sorted(order, key=lambda name: name in relative):
        own = [statement for statement in statements if statement.type == name]
        totals = [statement for statement in own if not statement.values]
        unread += [statement.text for statement in totals[1:] if statement.unit != "unsaid"]
        direct = [quota for owner, quota in quotas if owner == name]
        said = _said_count(connection, totals[0], parts) if totals else None
        count = given.get(name, said or _least_count(own, direct))
        if name not in given and not count:
            count = DEFAULT_COUNT
        if name in given and said not in (None, count):
            notes.append(f"The count is {count:,} as given, and not “{totals[0].text}”.")
        elif name not in given and not (totals and totals[0].amount):
            notes.append(f"No number of {plural(name)} is given, so the plan has {count:,}.")
        parts[name] = Part(name, count, _quotas(own, direct, count, notes, unread))
    return Plan(
        connection,
        tuple(parts[name] for name in order),
        description=description,
        about=", ".join(about),
        notes=tuple(notes),
        unread=tuple(dict.fromkeys(unread)),
    )


def _said_count(connection: Connection, statement: Statement, parts: Mapping[str, Part]) -> int | None:
    if statement.unit == "records":
        return int(statement.amount)
    linked = [kind.name for kind in connection.type(statement.type or "").links.values()]
    parent = next((name for name in (statement.per, *linked) if name in parts), None)
    return parts[parent].count * int(statement.amount or DEFAULT_EACH) if parent else None


def _least_count(statements: Sequence[Statement], direct: Sequence[Quota]) -> int:
    """With no total, "10 bugs and 5 stories" are 15."""
    sums: dict[str, int] = {}
    plain = [Quota(one.values, int(one.amount)) for one in statements if one.unit == "records"]
    quotas = [*plain, *direct]
    for quota in quotas:
        # Blocked bugs are among the bugs already.
        if any(len(wider.values) < len(quota.values) and wider.covers(quota.values) for wider in quotas):
            continue
        for name in quota.values:
            sums[name] = sums.get(name, 0) + quota.count
    return max(sums.values(), default=0)


def _quotas(
    statements: Sequence[Statement], direct: Sequence[Quota], count: int, notes: list[str], unread: list[str]
) -> tuple[Quota, ...]:
    quotas = list(direct)
    shares: dict[tuple[str, ...], float] = {}
    # "The rest" and a leaning depend on what the plain numbers leave.
    for statement in sorted(statements, key=lambda one: (one.unit == "rest", one.unit == "lean")):
        if not (values := statement.values):
            continue
        beside = [quota.count for quota in quotas if quota.values.keys() == values.keys()]
        free = count - sum(beside)
        number = int(statement.amount)
        if statement.unit == "share":
            # Rounded as a running total, so that two halves of 25 are 13 and 12.
            before = shares.get(tuple(values), 0)
            after = shares[tuple(values)] = before + statement.amount * count
            number = int(after + 0.5) - int(before + 0.5)
        elif statement.unit == "rest":
            number = max(free, 0)
        elif statement.unit == "lean":
            number = max(math.ceil(statement.amount * free), free // 2 + 1, *(taken + 1 for taken in beside))
        if statement.negated:
            number = count - number
        if same := next((quota for quota in quotas if quota.values == values), None):
            if same in direct and same.count != number:
                notes.append(f"The quota on {same} is {same.count:,} as given, and not “{statement.text}”.")
            if same in direct or statement.unit == "lean":
                continue
        if statement.unit == "lean" and number > free:
            unread.append(statement.text)
            continue
        quotas.append(Quota(values, number))
        if statement.unit == "lean":
            notes.append(f"“{statement.text}” is taken as {number:,} of {count:,}.")
    return tuple(quotas)


async def refine(plan: Plan, asker: Asker) -> Plan:
    """The plan with a model's themes, and with its reading of the pieces that code left, where that holds up."""
    if not (plan.about or plan.unread):
        return plan
    fields = [
        (f"{part.type}.{name}" if index else name, one)
        for index, part in enumerate(plan.parts)
        for name, one in quota_fields(plan.connection.type(part.type)).items()
    ]
    themes, guesses = await asker.plan(", ".join([plan.about, *plan.unread]), plan.parts[0].type, plan.unread, fields)
    plan = replace(plan, themes=plan.themes or tuple(themes))
    for guess in guesses:
        try:
            plan = _with_guess(plan, guess)
        except GreenroomError:
            continue  # The piece stays among the unread ones, which the user is told of.
    return plan


def _with_guess(plan: Plan, guess: Mapping[str, Any]) -> Plan:
    words, count = guess.get("words"), guess.get("count")
    owner, _, typed = str(guess.get("field")).rpartition(".")
    part = next((part for part in plan.parts if owner in ("", part.type)), None)
    if words not in plan.unread or type(count) is not int or part is None or guess.get("value") is None:
        return plan
    name, value = read_condition(plan.connection.type(part.type), f"{typed}={as_text(guess['value'])}")
    quota = Quota({name: value}, count)
    # A range, a comparison or a choice of values is no quota, whatever a model makes of it.
    is_range = re.search(r"\b(or|over|under|above|below|between|than|before|after|within)\b|\d[-–]\d", words)
    stated = [int(number) for number in re.findall(r"(?<![\w$€£])\d{1,9}\b", words)]
    if (
        is_range
        or count < 1
        or stated[:1] not in ([], [count])
        or any(one.values == quota.values for one in part.quotas)
    ):
        return plan
    note = f"The model read “{words}” as {counted(count, part.type)} with {quota}."
    changed = replace(
        plan,
        parts=tuple(replace(one, quotas=(*one.quotas, quota)) if one is part else one for one in plan.parts),
        notes=(*plan.notes, note),
        unread=tuple(piece for piece in plan.unread if piece != words),
    )
    changed.check()
    return changed
