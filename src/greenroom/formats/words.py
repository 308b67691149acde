"""Small pieces of English that messages and pages share."""

from collections.abc import Container, Iterable
from itertools import chain, count


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 route`, `1,200 routes`"""
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def joined(words: Iterable[str], conjunction: str = "and") -> str:
    """`a, b and c`"""
    *rest, last = list(words) or [""]
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last


def shortened(text: str, length: int) -> str:
    """The text on one line, cut to a length."""
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def free_name(name: str, taken: Container[str], numbered: str = "{} ({})") -> str:
    """The name or, if that is taken, the first of `name (2)`, `name (3)` and so on that is not."""
    names = chain([name], (numbered.format(name, number) for number in count(2)))
    return next(each for each in names if each not in taken)
