"""A plan: how many records of which types, with which quotas, about what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random, randrange
from typing import Any

from greenroom.errors import GreenroomError, suggest
from greenroom.formats.names import squashed
from greenroom.formats.schemas import Schema
from greenroom.formats.values import MISSING, as_text, find_json
from greenroom.formats.words import counted, joined, plural, shortened
from greenroom.sandbox.connections.loading import Connection
from greenroom.sandbox.connections.record_types import RecordType
from greenroom.seeding.fields import Field, fields_of
from greenroom.seeding.phrases import trade_of, trades
from greenroom.seeding.quotas import Quota, Slot, assign, condition

MAX_RECORDS = 10_000
MAX_QUOTAS = 50
MAX_DESCRIPTION = 2_000
MAX_SEED = 999_999_999


@dataclass(frozen=True)
class Part:
    """The records of one type."""

    type: str
    count: int
    quotas: tuple[Quota, ...] = ()


@dataclass(frozen=True)
class Plan:
    connection: Connection
    parts: tuple[Part, ...]
    scope: str | None = None
    description: str = ""
    about: str = ""
    """The description without its numbers, which would only confuse a model."""
    themes: tuple[str, ...] = ()
    edge_cases: bool = False
    seed: int = field(default_factory=lambda: randrange(10_000))
    notes: tuple[str, ...] = ()
    """What was assumed, or taken from the model."""
    unread: tuple[str, ...] = ()
    """Pieces of the description that became no count or quota, though they seem to ask for one."""

    @property
    def total(self) -> int:
        return sum(part.count for part in self.parts)

    def warnings(self, *, by_model: bool) -> list[str]:
        """What the description asks for and the records may not give."""
        fate = "The model is told of it, but nothing makes it exact" if by_model else "Faker leaves it out"
        told = [f"“{piece}” was not understood as a count or a quota. {fate}." for piece in self.unread]
        noun = self.connection.type(self.parts[0].type).scope_field
        if noun and not self.scope and (named := re.search(rf"\b{re.escape(noun)} (#[\w-]+|[A-Z]\w+)", self.about)):
            told.append(f"“{named[0]}” does not choose where the records go. Give {named[1]} as their scope.")
        return told

    def faker_notes(self) -> list[str]:
        if not self.about:
            return []
        trade = trade_of(self.about)
        takes = f"only the trade: {trade}" if trade else f"nothing, as the trades that it knows are {joined(trades())}"
        return [f"From “{self.about}” Faker takes {takes}."]

    def summary(self, counts: Mapping[str, int] | None = None) -> str:
        """`30 issues for a fintech team`"""
        counts = {part.type: part.count for part in self.parts} if counts is None else counts
        what = joined(counted(count, name) for name, count in counts.items() if count)
        follows = re.match(r"(for|in|at|about|from|of|with|on) ", self.about)
        return shortened(f"{what}{' ' if follows else ', '}{self.about}" if self.about else what, 80)

    def slots(self, part: Part) -> list[Slot]:
        fields = quota_fields(self.connection.type(part.type))
        return assign(fields, part.count, part.quotas, plural(part.type), Random(f"{self.seed} {part.type}"))

    def check(self) -> None:
        """Raises if no records could meet it."""
        for part in self.parts:
            if part.count < 1:
                raise GreenroomError(f"Ask for at least 1 {part.type}.")
        if self.total > MAX_RECORDS:
            raise GreenroomError(
                f"That is {self.total:,} records, past the limit of {MAX_RECORDS:,} at once. Generate them in rounds."
            )
        if sum(len(part.quotas) for part in self.parts) > MAX_QUOTAS:
            raise GreenroomError(f"A plan can have at most {MAX_QUOTAS} quotas.")
        if self.scope and not any(self.connection.type(part.type).scope for part in self.parts):
            raise GreenroomError(f"{plural(self.parts[0].type).capitalize()} have no scope. Leave it out.")
        for part in self.parts:
            _check_quotas(self.connection.type(part.type), part)
            self.slots(part)


@lru_cache(maxsize=256)
def type_fields(kind: RecordType) -> dict[str, Field]:
    """Every field but a numbered key and the scope, which follow from where a record is put."""
    fields = fields_of(kind.schema, kind.schema, {name: target.name for name, target in kind.references.items()})
    placed = (kind.scope_field, kind.key_field if kind.spec.key else None)
    return {name: one for name, one in fields.items() if name not in placed}


def quota_fields(kind: RecordType) -> dict[str, Field]:
    return {name: one for name, one in type_fields(kind).items() if name != kind.key_field}


def read_condition(kind: RecordType, text: str) -> tuple[str, Any]:
    """A field and its value from `status = In Progress`, in any case or spacing. No value is an empty field."""
    typed_name, sign, typed = (piece.strip() for piece in text.partition("="))
    if not sign:
        raise GreenroomError(f"'{text}' names no value. Write a field and a value, as in status=Done.")
    fields = quota_fields(kind)
    name = typed_name if typed_name in fields else {squashed(name): name for name in fields}.get(squashed(typed_name))
    if name is None:
        if squashed(typed_name) in (squashed(kind.key_field), squashed(kind.scope_field or kind.key_field)):
            raise GreenroomError(f"A quota cannot be on {typed_name}: keys are assigned, and the scope is set once.")
        raise GreenroomError(f"{kind.id} has no field '{typed_name}'.{suggest(typed_name, fields)}")
    if typed in ("", "(empty)"):
        return name, None
    member = fields[name].member
    if member.json_type == "boolean":
        typed = {"yes": "true", "no": "false"}.get(typed.lower(), typed.lower())
    choices = {as_text(choice): choice for choice in member.choices or ()}
    alike = [choice for shown, choice in choices.items() if squashed(shown) == squashed(typed)]
    if typed in choices or (len(alike) == 1 and isinstance(alike[0], str)):
        return name, choices.get(typed, alike[0])
    if member.json_type == "string" and choices:
        raise GreenroomError(f"'{typed}' is not a value of {name}.{suggest(typed, choices)}")
    value = MISSING if member.json_type == "string" else find_json(typed)
    return name, typed if value is MISSING else value


def read_conditions(kind: RecordType, texts: Sequence[str]) -> dict[str, Any]:
    values = dict(read_condition(kind, text) for text in texts)
    if len(values) < len(texts):
        raise GreenroomError(
            f"One quota has {joined(texts)}, with the same field twice. Give each value its own quota."
        )
    return values


def offered_conditions(kind: RecordType) -> list[str]:
    fields = quota_fields(kind).values()
    listed = [condition(one.name, value) for one in fields for value in one.member.choices or ()]
    return listed + [condition(one.name, None) for one in fields if not one.required]


def read_quota(connection: Connection, type_name: str, text: str) -> tuple[str, Quota]:
    """The type and the quota of `FIELD=VALUE:N` or `TYPE.FIELD=VALUE:N`."""
    given, _, count = text.rpartition(":")
    if "=" not in given or not re.fullmatch(r"\s*[0-9]{1,9}\s*", count):
        raise GreenroomError(f"'{text}' is not a quota. Write FIELD=VALUE:N, as in 'status=In Progress:5'.")
    owner, dot, rest = given.partition(".")
    if dot and owner in connection.types:
        type_name, given = owner, rest
    return type_name, Quota(dict([read_condition(connection.type(type_name), given)]), int(count))


def _check_quotas(kind: RecordType, part: Part) -> None:
    fields = quota_fields(kind)
    definitions: dict[str, Any] = {word: kind.schema[word] for word in ("$defs", "definitions") if word in kind.schema}
    for quota in part.quotas:
        for name, value in quota.values.items():
            one = fields[name]
            if value is None:
                if quota.count and (one.required or one.schema.get("minItems")):
                    raise GreenroomError(f"Every {kind.name} has a value for {name}, so it cannot be empty.")
            elif problems := Schema({**one.member.schema, **definitions}).problems(value):
                raise GreenroomError(f"The quota on {name} cannot be met: {problems[0].message}.")
            elif name in kind.spec.unique and quota.count > 1:
                raise GreenroomError(f"No two {plural(kind.name)} can have the same {name}, so its quota is 1 at most.")
