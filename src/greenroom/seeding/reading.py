"""Reading a description by code: "30 issues, 5 in progress, 2 blocked, priorities skewed toward High".

Models cannot count, so a number that stands next to a type or a field's value never goes through one.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from greenroom.formats.names import squashed
from greenroom.formats.words import plural
from greenroom.seeding.fields import Field

_TOKEN = re.compile(
    r"""  "[^"]+" | “[^”]+” | [\w.+-]+@[\w-]+(?:\.[\w-]+)+ | [A-Z][A-Z0-9]*-\d+
        | [$€£]?\d{1,3}(?:,\d{3})+(?:\.\d+)? | [$€£]?\d+(?:[.\-–/]\w+)*(?:\ ?%|\w*) | \w+(?:['’]\w+)? | [,;.!?\n]""",
    re.VERBOSE,
)
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBERS = {word: number for number, word in enumerate([*_UNITS.split(), "seventeen", "eighteen", "nineteen"])}
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
_TIMES = {"dozen": 12, "hundred": 100, "thousand": 1000}
_SHARES = {"half": 1 / 2, "third": 1 / 3, "thirds": 1 / 3, "quarter": 1 / 4, "quarters": 1 / 4}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_GLUE = _words(
    "a an the of them these those which that who are is be should must being with have has having in at as to on "
    "marked set still currently already exactly their its from stage state"
)
_LEAN = _words("skewed skew skewing lean leaning leans weighted biased heavy mostly mainly most majority largely")
_IDLE = _GLUE | _words(
    "and plus for i we need want me us give make create generate add please about around roughly least out total "
    "toward towards only just where including"
)
_STOP = _IDLE | _words("or but by over under between than each per not no without")
_VAGUE = _words("few some several couple handful many lots plenty evenly even equally") | _LEAN
_NOT = _words("not non no without missing empty aren't isn't")
_QUALIFIED = re.compile(
    rf"""\b(?: (?:over|under|above|below|than | all\ (?:but|except) | (?:team|squad|crew|staff)\ of
             | (?:\d+|{"|".join(_NUMBERS)})\ (?:in|of|out\ of)(?:\ the|\ every)?) \ \S+
           | (?:not|almost|nearly)\ (?:all|no|none) )$""",
    re.VERBOSE,
)
"""Words up to an amount's first, after which it is not the number of records: `all but 2`, `1 in 3`, `a team of 5`."""
_AMONG = re.compile(r"\bof (?:which|them|those|these)\b", re.IGNORECASE)


@dataclass
class Statement:
    """One thing that the description says about how many."""

    text: str
    amount: float
    unit: Literal["records", "share", "each", "rest", "lean", "unsaid"]
    type: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    negated: bool = False
    per: str | None = None


class Reading(NamedTuple):
    statements: list[Statement]
    unread: list[str]
    """Pieces that speak of amounts or values, but in no way that code can be sure of."""
    about: list[str]
    """The other pieces: what the records are about."""


class _Found(NamedTuple):
    type: str
    name: str
    value: Any
    end: int


def read(description: str, types: Mapping[str, Mapping[str, Field]]) -> Reading:
    """`types` has each type's fields, starting with the type that is asked for."""
    return _Reader(description, types).read()


class _Reader:
    def __init__(self, text: str, types: Mapping[str, Mapping[str, Field]]) -> None:
        self.text, self.types = text, types
        self.tokens = list(_TOKEN.finditer(text))
        self.topic = next(iter(types))
        self.nouns = {squashed(form): name for name in types for form in (name, plural(name))}
        self.has_total = False
        self.group: Statement | None = None
        """What `of them` would point back to."""

    def word(self, at: int) -> str:
        return self.tokens[at][0].casefold().replace("’", "'") if 0 <= at < len(self.tokens) else "."

    def ends_clause(self, at: int) -> bool:
        return self.word(at) in ",;.!?\n"

    def source(self, start: int, end: int) -> str:
        return self.text[self.tokens[start].start() : self.tokens[end - 1].end()]

    def phrases(self, at: int) -> list[tuple[str, int]]:
        """The runs of words that start here, longest first, each with its end."""
        runs = []
        for end in range(at + 1, at + 6):
            if self.ends_clause(end - 1):
                break
            runs.append((squashed(self.source(at, end)), end))
        return runs[::-1]

    def read(self) -> Reading:
        reading, start, at = Reading([], [], []), 0, 0
        while at <= len(self.tokens):
            found = None if self.ends_clause(at) else self.statement(at, start)
            if found and found[0].values and _QUALIFIED.search(" ".join(map(self.word, range(start, at + 1)))):
                reading.unread.append(self.source(start, found[1]))
                start, found, self.group = found[1], None, None
            elif found or self.ends_clause(at):
                if found:
                    self.narrow(found[0], self.source(start, found[1]))
                self.leave(start, at, reading)
                start = found[1] if found else at + 1
            if found:
                found[0].text = self.source(at, found[1])
                reading.statements.append(found[0])
                self.topic = found[0].type or self.topic
                self.has_total |= not found[0].values
            at = max(start, at + 1)
        return reading

    def narrow(self, statement: Statement, words: str) -> None:
        """In "10 bugs, half of them done", those that are done are 5, and bugs."""
        group = self.group
        if not _AMONG.search(words):
            self.group = statement
        elif (
            group
            and group.values
            and statement.values
            and group.values.keys().isdisjoint(statement.values)
            and group.type == statement.type
            and not (group.negated or statement.negated)
            and {group.unit, statement.unit} <= {"records", "share"}
        ):
            statement.values = group.values | statement.values
            if statement.unit == "share":
                part = statement.amount * group.amount
                statement.amount, statement.unit = int(part + 0.5) if group.unit == "records" else part, group.unit

    def leave(self, start: int, end: int, reading: Reading) -> None:
        """Sorts the words that no statement took."""
        while start < end and self.word(start) in ("and", "plus"):
            start += 1
        while start < end and self.word(end - 1) in _IDLE:
            end -= 1
        places = range(start, end)
        if all(self.word(at) in _IDLE or self.field_at(at) for at in places):
            return
        counts = any(
            re.fullmatch(r"[$€£]?[\d.,\-–/]+ ?[%k]?", self.word(at))
            or self.word(at) in _VAGUE | _NUMBERS.keys() | _SHARES.keys()
            for at in places
        )
        names_value = all(self.word(at) in _STOP or self.value_at(at, self.topic) for at in places[:1])
        names_value &= any(self.value_at(at, self.topic) for at in places[:2])
        (reading.unread if counts or names_value else reading.about).append(self.source(start, end))

    def statement(self, at: int, clause: int) -> tuple[Statement, int] | None:
        if self.word(at) in _LEAN:
            return self.leaning(at, clause)
        if amount := self.amount(at):
            statement, after = amount
            end = self.subject(after, statement)
            if self.word(end) == "or" and self.value_at(end + 1, self.topic):
                return None
            if statement.values:
                return (statement, end) if statement.unit != "each" else None
            if statement.type and statement.unit in ("records", "each") and statement.amount:
                return statement, end
            # "30 tickets": whatever they are called, the number that opens a description is the total.
            opens = all(self.word(before) in _IDLE for before in range(at))
            if opens and statement.unit == "records" and statement.amount:
                statement.type = self.topic
                return statement, after + (self.word(after).endswith("s"))
            return None
        statement = Statement("", 0, "unsaid")
        if self.word(at) == "their" and (name := self.nouns.get(self.word(at + 1))):
            statement.type = name
            return statement, at + 2
        # "blocked: 2"
        end = self.subject(at, statement) if at == clause else at
        after_sign = 0 < end < len(self.tokens) and re.search("[:=(]", self.gap(end))
        if after_sign and statement.values and (amount := self.amount(end)) and self.ends_clause(amount[1]):
            statement.amount, statement.unit = amount[0].amount, amount[0].unit
            return statement, amount[1]
        return None

    def gap(self, at: int) -> str:
        return self.text[self.tokens[at - 1].end() : self.tokens[at].start()]

    def leaning(self, at: int, clause: int) -> tuple[Statement, int] | None:
        statement = Statement("", 0.5 if self.word(at).startswith(("skew", "lean", "weigh", "bias")) else 0.7, "lean")
        after = at + 1 + (self.word(at + 1) in ("toward", "towards"))
        named = next((found for before in range(clause, at) if (found := self.field_at(before))), None)
        end = self.subject(after, statement, named.name if named else None)
        return (statement, end) if len(statement.values) == 1 and self.word(end) != "or" else None

    def number(self, at: int) -> tuple[int, int] | None:
        word = self.word(at)
        if digits := re.fullmatch(r"(\d{1,9})(k?)", word.replace(",", "")):
            return int(digits[1]) * (1000 if digits[2] else 1), at + 1
        if word in _NUMBERS or (word == "a" and self.word(at + 1) in _TIMES.keys() | _SHARES.keys()):
            number, at = _NUMBERS.get(word, 1), at + 1
            if number >= 20 and 0 < _NUMBERS.get(self.word(at), 0) < 10:
                number, at = number + _NUMBERS[self.word(at)], at + 1
            if self.word(at) in _TIMES:
                number, at = number * _TIMES[self.word(at)], at + 1
            return number, at
        return None

    def amount(self, at: int) -> tuple[Statement, int] | None:
        word = self.word(at)
        if word in ("more", "fewer", "less") and self.word(at + 1) == "than" and (number := self.number(at + 2)):
            step = 0 if self.word(at - 1) in ("no", "not") else 1 if word == "more" else -1
            return Statement("", number[0] + step, "records"), number[1]
        if word == "each":
            after = next(end for end in range(at + 1, len(self.tokens) + 2) if self.word(end) not in _GLUE)
            number = self.number(after)
            return number and (Statement("", number[0], "each", per=self.topic), number[1])
        if percent := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?%", word):
            return Statement("", float(percent[1]) / 100, "share"), at + 1
        if word in ("all", "half", "no", "none"):
            return Statement("", {"all": 1, "half": 0.5}.get(word, 0), "share"), at + 1
        if word in ("rest", "remainder", "others"):
            return Statement("", 0, "rest"), at + 1
        # In "sprint 14 blocked" the number belongs to the field.
        is_joined = at > 0 and self.word(at - 1) not in self.nouns and at < len(self.tokens) and self.gap(at) == " "
        before = self.field_at(at - 1, self.topic) if is_joined else None
        if not (number := self.number(at)) or (before and before.end == at and not self.value_at(at - 1, self.topic)):
            return None
        count, end = number
        if share := _SHARES.get(self.word(end)) or {"percent": 0.01}.get(self.word(end)):
            return Statement("", count * share, "share"), end + 1
        return Statement("", count, "records"), end

    def subject(self, at: int, statement: Statement, hint: str | None = None) -> int:
        """Reads the type and the values that follow an amount into the statement, and gives their end."""
        start = end = at
        negated, typed = False, False
        while not self.ends_clause(at):
            noun = next(((self.nouns[run], stop) for run, stop in self.phrases(at) if run in self.nouns), None)
            found = self.condition(at, statement.type, negated, hint)
            # "Companies" is also a contact's field, but before any value it names the type.
            if noun and not typed and not (found and statement.values):
                # In "12 bugs with comments" the values are not a comment's, so it starts something else.
                if not statement.values.keys() <= self.types[noun[0]].keys():
                    break
                statement.type, typed = noun[0], True
                at = end = noun[1]
            elif found and found.name not in statement.values and not statement.negated:
                if negated and found.value is not None and not isinstance(found.value, bool):
                    if statement.values:
                        break
                    statement.negated = True
                statement.type, statement.values[found.name] = found.type, found.value
                at = end = found.end
                negated = False
            elif typed and not statement.values and self.word(at) in ("each", "per") and not self.follows_each(at):
                statement.unit, statement.per = "each", self.nouns.get(self.word(at + 1))
                return at + 1 + bool(statement.per)
            elif self.word(at) in _NOT:
                negated, at = True, at + 1
            elif self.word(at) in _GLUE or (end == start and self.is_adjective(at)):
                at += 1
            else:
                break
        return end

    def follows_each(self, at: int) -> bool:
        """In "10 companies each with 3 contacts", `each` starts the next statement."""
        return self.word(at) == "each" and self.amount(at) is not None

    def is_adjective(self, at: int) -> bool:
        """As in "30 realistic Jira issues" and "5 nasty bugs"."""
        for ahead in range(at, at + 3):
            if self.ends_clause(ahead) or self.word(ahead) in _STOP or self.number(ahead):
                return False
            if self.word(ahead + 1) in self.nouns:
                return True
        found = self.value_at(at + 1, self.topic)
        is_noun = found and self.word(found.end - 1) == plural(str(found.value).casefold())
        return bool(is_noun) and not self.word(at).endswith(("ing", "s"))

    def fields(self, type: str | None) -> list[tuple[str, Field]]:
        names = [type] if type else dict.fromkeys([self.topic, *self.types])
        return [(name, one) for name in names for one in self.types[name].values()]

    def field_at(self, at: int, type: str | None = None) -> _Found | None:
        for run, end in self.phrases(at):
            for owner, one in self.fields(type):
                name = squashed(re.sub(r"^(is|has) ", "", one.words))
                stem = re.sub("(ee|er|s)$", "", name)
                spellings = {name, plural(name), name.removesuffix("s"), f"{stem}ed", f"{stem}{stem[-1:]}ed"}
                if run in spellings | {squashed(one.name), squashed(one.words.rpartition(" ")[2])} - {"at", "id"}:
                    return _Found(owner, one.name, None, end)
        return None

    def value_at(self, at: int, type: str | None, name: str | None = None) -> _Found | None:
        """One of the listed values of a field. Where two fields list it, the words must name the field."""
        for run, end in self.phrases(at):
            found = [
                _Found(owner, one.name, value, end)
                for owner, one in self.fields(type)
                for value in one.member.choices or ()
                if name in (None, one.name) and isinstance(value, str)
                if run in (squashed(value), plural(squashed(value))) and run
                if run not in _STOP or self.source(at, end) == value
            ]
            after = self.field_at(end, type)
            if named := [one for one in found if after and one.name == after.name]:
                return named[0]._replace(end=after.end if after else end)
            if found and sum(one.type == found[0].type for one in found) == 1:
                return found[0]
        return None

    def condition(self, at: int, type: str | None, negated: bool, hint: str | None) -> _Found | None:
        named, listed = self.field_at(at, type), self.value_at(at, type, hint) or self.value_at(at, type)
        if listed and not (named and named.end > listed.end):
            return listed
        if named:
            one = self.types[named.type][named.name]
            if one.json_type == "boolean":
                said = {"true": True, "yes": True, "false": False}.get(self.word(named.end))
                return named._replace(value=(said is not False) != negated, end=named.end + (said is not None))
            return named if negated else self.value_after(at, named, one)
        if self.word(at).startswith(("un", "in", "non")):
            for owner, one in self.fields(type):
                stem = squashed(re.sub(r"^(is|has) |(ee|er|s)$", "", one.words))
                if re.fullmatch(f"(un|in|non){re.escape(stem)}(l?ed)?", self.word(at)):
                    return _Found(owner, one.name, False if one.json_type == "boolean" else None, at + 1)
        # "with 8 story points"
        if self.word(at - 1) in _GLUE and (number := self.number(at)) and (named := self.field_at(number[1], type)):
            is_number = self.types[named.type][named.name].json_type in ("integer", "number")
            return named._replace(value=number[0]) if is_number else None
        return None

    def value_after(self, start: int, named: _Found, one: Field) -> _Found | None:
        """The value in "status Done", "rated 5", "assigned to Priya Shah" and "labelled security"."""
        at = named.end
        while self.word(at) in ("is", "of", "to", "by", "as", "set", "with"):
            at += 1
        if listed := self.value_at(at, named.type, one.name):
            return listed
        word = self.word(at)
        if one.member.json_type in ("integer", "number"):
            plain = re.fullmatch(r"[$€£]?([\d,]{1,15}(\.\d+)?)", word) if not self.ends_clause(at) else None
            value = plain and (float if plain[2] else int)(plain[1].replace(",", ""))
            return named._replace(value=value, end=at + 1) if plain else None
        if one.member.choices or one.member.json_type != "string" or self.ends_clause(at) or word in _STOP | _VAGUE:
            return None
        typed = self.source(at, at + 1)
        if typed[0] in '"“':
            return named._replace(value=typed[1:-1], end=at + 1)
        if word.isdigit() and at == named.end and not self.gap(at).strip():
            return named._replace(value=f"{self.source(start, named.end).capitalize()} {word}", end=at + 1)
        if self.amount(at):
            return None
        if not (typed[0].isupper() or "@" in typed or at > named.end or one.is_list or re.search("[:=]", self.gap(at))):
            return None
        end = at + 1
        while not self.ends_clause(end) and (
            self.gap(end) == "-" or (typed[0].isupper() and self.tokens[end][0][0].isupper())
        ):
            end += 1
        return named._replace(value=self.source(at, end), end=end)
