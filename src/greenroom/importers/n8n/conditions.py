"""The conditions of If, Filter and Switch as expressions: today's filter settings, and the older comparisons."""

import re
from collections.abc import Callable
from typing import Any

from greenroom.formats.words import shortened
from greenroom.importers.n8n.expressions import BLANKS, Value, ordered, same
from greenroom.importers.settings import Settings, at, group, groups, number, words
from greenroom.importers.templating import InexpressibleError, combined, ends_with, starts_with

Read = Callable[[Any, Any], Value]
"""A setting as a value, given an example of the type that it should have."""

_ORDER = {"gt": ">", "lt": "<", "gte": ">=", "lte": "<="}
_OLDER_ORDER = {"larger": ">", "smaller": "<", "largerEqual": ">=", "smallerEqual": "<="}
_OLDER_DEFAULTS = {
    "boolean": ("equal", False),
    "number": ("smaller", 0),
    "string": ("equal", ""),
    "dateTime": ("after", ""),
}
_SIGNS = _ORDER | _OLDER_ORDER | {"equal": "=", "equals": "=", "notEqual": "≠", "notEquals": "≠"}


def condition_of(parameters: Settings, read: Read) -> str:
    """Of an If or a Filter of any version, or of one rule of today's Switch."""
    conditions = group(parameters, "conditions")
    if "conditions" in conditions:
        folded = at(parameters, "options", "ignoreCase")
        folded = at(conditions, "options", "caseSensitive") is False if folded is None else bool(folded)
        tests = [
            _filter(each, group(conditions, "options"), read, folded=folded)
            for each in groups(conditions, "conditions")
        ]
        return combined(tests, either=conditions.get("combinator") == "or")
    tests = [older_comparison(kind, each, read) for kind in _OLDER_DEFAULTS for each in groups(conditions, kind)]
    return combined(
        tests, either="any" in words(parameters, "combineOperation") or "OR" in words(parameters, "combineConditions")
    )


def described(left: Any, operation: str, right: Any) -> str:
    """`category = junk`"""
    names = re.findall(r"\w+", words(left).rpartition("json")[2].partition("(")[0])
    operation = _SIGNS.get(operation) or re.sub("(?=[A-Z])", " ", operation).lower()
    return shortened(f"{''.join(names[-1:])} {operation} {words(right).removeprefix('=')}", 50)


def _positive(operation: str) -> tuple[str, str]:
    """`notEquals` is `equals`, after a `not`."""
    plain = re.sub("^(isN|n)ot|^is|(?<=^length)Not", "", operation)
    return plain[:1].lower() + plain[1:], "not " if re.match("(isN|n|lengthN)ot", operation) else ""


def _filter(condition: Settings, options: Settings, read: Read, *, folded: bool) -> str:
    kind = words(condition, "operator", "type")
    operation, negation = _positive(words(condition, "operator", "operation"))
    left = read(condition.get("leftValue", ""), BLANKS.get(kind, ""))
    if operation == "exists" or (operation == "empty" and kind in ("number", "boolean", "dateTime")):
        nothing = "[none, '']" if kind == "number" else "[none]"
        return f"{left.safe} {'not in' if bool(negation) != (operation == 'exists') else 'in'} {nothing}"
    if operation == "empty":
        return f"{left.safe} {negation}in [none, '', [], {{}}]"
    right = (
        Value.of(operation == "true") if operation in ("true", "false") else read(condition.get("rightValue", ""), "")
    )
    items = f"({left.safe} or [])"
    match kind, operation:
        case "string", _:
            test = _textual(left, operation, right, folded=folded)
        case "number", "equals":
            test = f"{left.safe} is not none and {left.amount} == {right.amount}"
        case "number", _ if operation in _ORDER:
            test = ordered(left, _ORDER[operation], right)
        case "boolean", "true" | "false":
            return f"{'' if right.given else 'not '}{_truth(left, options)}"
        case "boolean", "equals":
            test = f"{left.safe} is not none and {_truth(left, options)} == {_truth(right, options)}"
        case "array", "contains" if folded and right.kind == "text":
            test = f"{right.code} | lower in {items} | map('lower') | list"
        case "array", "contains":
            test = f"{right.safe} in {items}"
        case "array", _ if operation.startswith("length"):
            test = f"{items} | length {_ORDER.get(operation[6:].lower(), '==')} {right.amount}"
        case _:
            raise InexpressibleError(f"a comparison of the type {shortened(kind, 20) or 'unknown'}")
    return f"not ({test})" if negation else test


def _truth(value: Value, options: Settings) -> str:
    reads_words = options.get("typeValidation") == "loose" and (number(options.get("version")) or 1) >= 2
    if reads_words and value.kind != "boolean":
        return f"({value.safe} | string | lower not in ['null', 'false', '0', ''])"
    return value.truth


def _textual(left: Value, operation: str, right: Value, *, folded: bool) -> str:
    # Null is an empty text. Spelling it "null" is shorter, and the same wherever that cannot match.
    short = left.kind != "text" and isinstance(right.given, str) and right.given.lower() not in "null"
    if folded and isinstance(right.given, str):
        right = Value.of(right.given.lower())
    text = (f"{left.shown} | string" if short else left.text) + " | lower" * folded
    part = right.text + " | lower" * (folded and right.given is None)
    match operation:
        case "equals":
            return f"{text} == {part}"
        case "contains":
            return f"{part} in {text}"
        case "startsWith":
            return starts_with(text, part)
        case "endsWith":
            return ends_with(text, part)
    raise InexpressibleError(
        "a regular expression" if operation == "regex" else f"the comparison {shortened(operation, 20)}"
    )


def older_operation(kind: str, comparison: Settings) -> str:
    return words(comparison, "operation") or _OLDER_DEFAULTS.get(kind, ("equal", ""))[0]


def older_comparison(kind: str, comparison: Settings, read: Read) -> str:
    """Before filter settings: `value1`, `operation` and `value2`, each left out of the file at its default."""
    if kind == "dateTime" or kind not in _OLDER_DEFAULTS:
        raise InexpressibleError("a comparison of dates")
    blank = _OLDER_DEFAULTS[kind][1]
    left, right = (read(comparison.get(key, blank), blank) for key in ("value1", "value2"))
    operation, negation = _positive(older_operation(kind, comparison))
    if operation == "equal":
        test = same(left, right)
    elif operation == "empty":
        test = f"{left.safe} in [none, '', [], {{}}]"
    elif operation in _OLDER_ORDER:
        test = f"{left.amount} {_OLDER_ORDER[operation]} {right.amount}"
    else:
        test = _textual(left, operation, right, folded=False)
    return f"not ({test})" if negation else test
