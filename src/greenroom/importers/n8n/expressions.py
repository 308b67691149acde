"""The part of n8n's JavaScript expressions that a template can say. They are translated, and never run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from greenroom.formats.values import is_number
from greenroom.formats.words import shortened
from greenroom.importers.settings import number
from greenroom.importers.templating import (
    InexpressibleError,
    checked,
    constant,
    ends_with,
    filled,
    otherwise,
    reading,
    starts_with,
)

Path = tuple[str | int, ...]
Resolve = Callable[[str | None, Path], str]
"""An expression for a field of a named node's item or, given None, of the incoming item."""
Kind = Literal["text", "number", "boolean", "null", "unknown"]

BLANKS: dict[str, Any] = {"number": 0, "boolean": False, "array": [], "object": {}}
"""The empty value of each of n8n's types but text."""
LAST_ITEM = ("$context", "noItemsLeft")
_TOKEN = re.compile(
    r"""\s*([0-9]+(?:\.[0-9]+)?|[\w$]+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`$\\]*`"""
    r"|[=!]==?|[<>]=?|&&|\|\||\?\?|\?\.|[-+*/!?:.,()\[\]])"
)
_LEVELS = (("??", "||"), ("&&",), ("===", "!==", "==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/"))
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_FILTERS = {"toLowerCase": " | lower", "toUpperCase": " | upper", "trim": " | trim", "toString": ""}
_MAX_TOKENS = 300


@dataclass(frozen=True)
class Value:
    code: str
    """It binds at least as tightly as a filter."""
    kind: Kind = "unknown"
    given: Any = None
    """A constant's own value."""
    missing: bool = False
    """Whether it can be undefined."""

    @classmethod
    def of(cls, given: Any) -> "Value":
        kinds: dict[type, Kind] = {str: "text", bool: "boolean", int: "number", float: "number", type(None): "null"}
        return cls(constant(given), kinds.get(type(given), "unknown"), given)

    @property
    def safe(self) -> str:
        return otherwise(self.code, "none") if self.missing else self.code

    @property
    def shown(self) -> str:
        """For inside a text. The state holds null for a field that was missing."""
        if re.fullmatch(r"state\.\w+", self.code):
            return f"('' if {self.code} is none else {self.code})"
        return otherwise(self.code) if self.missing else self.code

    @property
    def text(self) -> str:
        if self.kind == "text":
            return self.code
        return "''" if self.kind == "null" else f"('' if {self.safe} is none else {self.code} | string)"

    @property
    def amount(self) -> str:
        found = number(self.given)
        return constant(found) if found is not None else self.code if self.kind == "number" else f"{self.safe} | float"

    @property
    def truth(self) -> str:
        """In JavaScript an empty list or object is true."""
        return self.code if self.kind == "boolean" else f"({self.safe} not in [none, false, 0, ''])"


@dataclass(frozen=True)
class _Field:
    """A read whose path may go on."""

    node: str | None
    path: Path


def pieces_of(setting: str) -> list[str]:
    """A setting's plain text and its {{ expressions }}, in turn. Only one that starts with = has any."""
    setting = setting.replace("\r\n", "\n")
    if not setting.startswith("="):
        return [setting]
    # Parted at the last }} first, so that the search never runs to the end in vain.
    closed, closing, rest = setting[1:].rpartition("}}")
    *pieces, last = re.split(r"\{\{(.*?)\}\}", closed + closing, flags=re.DOTALL)
    return [*pieces, last + rest]


def value_of(setting: Any, resolve: Resolve) -> Value:
    """Raises InexpressibleError."""
    if not isinstance(setting, str):
        return Value.of(setting)
    pieces = pieces_of(setting)
    values = [
        translated(piece, resolve) if index % 2 else Value.of(piece) for index, piece in enumerate(pieces) if piece
    ]
    if len(values) < 2:
        return values[0] if values else Value.of("")
    return Value(
        f"({' ~ '.join(each.code if each.kind == 'text' else f'{each.shown} | string' for each in values)})", "text"
    )


def translated(source: str, resolve: Resolve) -> Value:
    try:
        value = _Parser(source, resolve).whole()
        checked(filled(value.safe))
    except (InexpressibleError, RecursionError):
        raise InexpressibleError(shortened(source, 70)) from None
    return value


def same(left: Value, right: Value) -> str:
    """JavaScript's ===, where 1 is not true."""
    if right.kind in ("boolean", "null") and right.code in ("true", "false", "none"):
        return f"({left.safe} is {right.code})"
    return f"({left.safe} == {right.safe})"


def ordered(left: Value, operator: str, right: Value) -> str:
    """Null counts as 0, but nothing is above or below what is undefined."""
    there = "".join(f"{each.code} is defined and " for each in (left, right) if each.missing)
    return f"({there}{left.amount} {operator} {right.amount})"


def _binary(left: Value, operator: str, right: Value) -> Value:
    kinds = {left.kind, right.kind}
    both: Kind = left.kind if len(kinds) == 1 else "unknown"
    if both == "boolean" and operator in ("&&", "||"):
        return Value(f"({left.code} {'and' if operator == '&&' else 'or'} {right.code})", both)
    if operator in ("&&", "||", "??"):
        keep = {"||": left.truth, "&&": f"not {left.truth}", "??": f"{left.safe} is not none"}[operator]
        return Value(f"({left.safe} if {keep} else {right.safe})", both)
    if operator in _LEVELS[2]:
        if len(operator) == 3 or "null" in kinds or both != "unknown":
            equal = same(left, right)
        elif "number" in kinds:
            equal = f"({left.safe} is not none and {right.safe} is not none and {left.amount} == {right.amount})"
        elif "boolean" in kinds:
            equal = f"({left.safe} == {right.safe})"
        else:
            equal = f"({left.safe} | string == {right.safe} | string)"
        return Value(equal if operator.startswith("=") else f"(not {equal})", "boolean")
    if operator in _LEVELS[3] and "number" in kinds:
        return Value(ordered(left, operator, right), "boolean")
    if operator == "+" and "text" in kinds:
        return Value(f"({left.shown} | string ~ {right.shown} | string)", "text")
    if operator in "-*/" or (operator == "+" and "number" in kinds):
        return Value(f"({left.safe} {operator} {right.safe})", "number")
    # Whether this adds or joins, and compares numbers or text, depends on types that are not known yet.
    raise InexpressibleError


class _Parser:
    def __init__(self, source: str, resolve: Resolve) -> None:
        self._resolve, source, at = resolve, source.rstrip().removesuffix(";"), 0
        self._tokens: list[str] = []
        while at < len(source):
            if not (found := _TOKEN.match(source, at)) or len(self._tokens) > _MAX_TOKENS:
                raise InexpressibleError
            self._tokens.insert(0, found[1])
            at = found.end()

    def whole(self) -> Value:
        value = self._choice()
        if self._tokens:
            raise InexpressibleError
        return value

    def _take(self, *wanted: str) -> str | None:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in wanted else None

    def _need(self, *wanted: str) -> str:
        if not self._tokens or (wanted and self._tokens[-1] not in wanted):
            raise InexpressibleError
        return self._tokens.pop()

    def _choice(self) -> Value:
        test = self._level(0)
        if not self._take("?"):
            return test
        yes, _, no = self._choice(), self._need(":"), self._choice()
        return Value(f"({yes.safe} if {test.truth} else {no.safe})", yes.kind if yes.kind == no.kind else "unknown")

    def _level(self, level: int) -> Value:
        if level == len(_LEVELS):
            if self._take("!"):
                return Value(f"(not {self._level(level).truth})", "boolean")
            return Value(f"(-{self._level(level).amount})", "number") if self._take("-") else self._chain()
        value = self._level(level + 1)
        while operator := self._take(*_LEVELS[level]):
            value = self._bounded(_binary(value, operator, self._level(level + 1)))
        return value

    @staticmethod
    def _bounded(value: Value) -> Value:
        # Some translations repeat their operand, so a long chain of them would double at each link.
        if len(value.code) > 5_000:
            raise InexpressibleError
        return value

    def _list(self, closing: str) -> list[Value]:
        values = []
        while not self._take(closing):
            values.append(self._choice())
            self._take(",")
        return values

    def _key(self) -> str | int | None:
        """The next `.name` or `[constant]`."""
        dotted = self._take(".", "?.")
        if not self._take("["):
            return self._need() if dotted else None
        key, _ = self._choice().given, self._need("]")
        if isinstance(key, bool) or not isinstance(key, str | int):
            raise InexpressibleError
        return key

    def _chain(self) -> Value:
        value = self._first()
        while (key := self._key()) is not None:
            arguments = self._list(")") if self._take("(") else None
            if arguments == [] and key in ("first", "last"):
                key, arguments = 0 if key == "first" else -1, None
            if arguments is not None:
                value = self._bounded(self._method(value, str(key), arguments))
            elif key == "length":
                value = Value(f"({self._settled(value).safe} or '') | length", "number")
            elif isinstance(value, _Field):
                value = _Field(value.node, (*value.path, key))
            else:
                value = Value(reading(f"({value.safe})", key), missing=True)
        return self._settled(value)

    def _settled(self, value: Value | _Field) -> Value:
        return Value(self._resolve(value.node, value.path), missing=True) if isinstance(value, _Field) else value

    def _first(self) -> Value | _Field:
        token = self._need()
        if token == "(":
            value, _ = self._choice(), self._need(")")
            return value
        if token == "[":
            return Value(f"[{', '.join(each.safe for each in self._list(']'))}]")
        if token[0] in "\"'`":
            return Value.of(re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescaped, token[1:-1]))
        if token in _CONSTANTS:
            return Value.of(_CONSTANTS[token])
        if token[0].isdigit() and is_number(found := number(token)):
            return Value.of(found)
        if token.startswith("$"):
            return self._item(token)
        name = f"JSON.{self._key()}" if token == "JSON" else token
        self._need("(")
        match name, self._list(")"):
            case "JSON.stringify", [value, *_]:
                return Value(f"{value.safe} | tojson", "text")
            case (("Number" | "parseFloat"), [value]):
                return Value(value.amount, "number")
            case "parseInt", [value]:
                return Value(f"{value.amount} | int", "number")
            case "String", [value]:
                return Value(f"{value.safe} | string", "text")
        raise InexpressibleError

    def _item(self, token: str) -> _Field:
        """`$json`, `$input.item.json`, `$('Node').first().json` or `$node["Node"].json`"""
        if token == "$json":
            return _Field(None, ())
        if token not in ("$", "$node", "$input"):
            raise InexpressibleError
        name = self._key() if token == "$node" else None
        if token == "$":
            _, name, _ = self._need("("), self._choice().given, self._need(")")
        if token != "$input" and not isinstance(name, str):
            raise InexpressibleError
        node, key = None if name is None else str(name), self._key()
        if key == "context" and self._key() == LAST_ITEM[1]:
            return _Field(node, LAST_ITEM)
        if key in ("first", "last"):
            self._need("("), self._need(")")
        if (self._key() if key in ("item", "first", "last") else key) != "json":
            raise InexpressibleError
        return _Field(node, ())

    def _method(self, owner: Value | _Field, name: str, arguments: list[Value]) -> Value:
        if name == "hasOwnProperty" and isinstance(owner, _Field) and arguments and isinstance(arguments[0].given, str):
            field = self._settled(_Field(owner.node, (*owner.path, arguments[0].given)))
            return Value(f"({field.safe} is not none)", "boolean")
        value = self._settled(owner)
        match name, arguments:
            case _, [] if name in _FILTERS:
                return Value(value.text + _FILTERS[name], "text")
            case (("isEmpty" | "isNotEmpty"), []):
                return Value(
                    f"({value.safe} {'in' if name == 'isEmpty' else 'not in'} [none, '', [], {{}}])", "boolean"
                )
            case "toJsonString", []:
                return Value(f"{value.safe} | tojson", "text")
            case "toNumber", []:
                return Value(value.amount, "number")
            case "includes", [part]:
                return Value(f"({part.safe} in ({value.safe} or []))", "boolean")
            case (("startsWith" | "endsWith"), [part]):
                return Value(
                    f"({(starts_with if name == 'startsWith' else ends_with)(value.text, part.text)})", "boolean"
                )
            case "join", [between]:
                return Value(f"({value.safe} or []) | join({between.text})", "text")
            case "split", [between] if between.given:
                return Value(f"{value.text} | split({between.text})")
            case "replaceAll", [old, new]:
                return Value(f"{value.text} | replace({old.text}, {new.text})", "text")
            case "substring", [_] | [_, _] if all(is_number(each.given) for each in arguments):
                first, *last = sorted(int(each.given) for each in arguments)
                return Value(f"({value.text})[{first}:{''.join(map(str, last))}]", "text")
            case "slice", [_] | [_, _] if all(each.kind == "number" for each in arguments):
                bounds = [f"{each.code} | int" for each in arguments]
                return Value(f"({value.safe} or '')[{bounds[0]}:{''.join(bounds[1:])}]")
        raise InexpressibleError


def _unescaped(escape: re.Match[str]) -> str:
    if len(escape[1]) == 1:
        return {"n": "\n", "t": "\t", "r": "\r"}.get(escape[1], escape[1])
    if 0xD800 <= (point := int(escape[1][1:], 16)) <= 0xDFFF:
        raise InexpressibleError
    return chr(point)
