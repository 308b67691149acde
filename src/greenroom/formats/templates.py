"""Templates and expressions. What they insert is never evaluated again, and an undefined name is an error."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.parser import Parser

from greenroom.formats import limits
from greenroom.formats.jinja import ENVIRONMENT, READS, TemplateError, guarded, metered
from greenroom.formats.values import MISSING, as_text, find_json, to_json

__all__ = ["TemplateError", "evaluate", "references", "render", "render_text"]

Names = Mapping[str, Any]


def render(value: Any, names: Names) -> Any:
    """A template, or any JSON that holds templates, filled in. A lone `{{ x }}` keeps its type."""
    with metered():
        return _render(value, names)


def render_text(template: str, names: Names) -> str:
    return as_text(render(template, names))


def evaluate(expression: str, names: Names) -> Any:
    with metered():
        return _run(expression, True, names)


def references(source: str, expression: bool = False) -> list[tuple[str, ...]]:
    """Checks a template or expression without running it, and gives the dotted names that it reads."""
    with _explained():
        _compile(source, expression)
        tree = _parse(source, expression)
        own = {"loop", *(name.name for name in tree.find_all(nodes.Name) if name.ctx != "load")}
        return [path for path in dict.fromkeys(_paths(tree)) if path[0] not in own]


def _render(value: Any, names: Names) -> Any:
    if isinstance(value, dict):
        return {key: _render(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_render(item, names) for item in value]
    if isinstance(value, str) and ("{{" in value or "{%" in value):
        return _run(value, False, names)
    return value


def _run(source: str, expression: bool, names: Names) -> Any:
    with _explained():
        template, lone = _compile(source, expression)
        if lone:
            result = vars(template.make_module(dict(names)))["result"]
            # The round trip turns tuples into lists, and parts the result from the values that it was read from.
            if (result := find_json(_bounded([to_json(result)]))) is MISSING:
                raise TemplateError("The result is not a finite JSON value, or is nested too deeply.")
            return result
        return _bounded(template.generate(names))


def _bounded(pieces: Iterator[str] | list[str]) -> str:
    kept, length = [], 0
    for piece in pieces:
        if (length := length + len(piece)) > limits.TEMPLATE_OUTPUT:
            raise TemplateError(f"The template gives more than the limit of {limits.TEMPLATE_OUTPUT:,} characters.")
        kept.append(piece)
    return "".join(kept)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        raise TemplateError(f"The template cannot be read: {str(error.message).rstrip('.')}.") from None
    except jinja2.UndefinedError as error:
        raise TemplateError(str(error)) from None
    except (RecursionError, SyntaxError, MemoryError) as error:
        # Jinja leaves some mistakes, such as an argument that is given twice, for Python's compiler to find.
        if isinstance(error, SyntaxError) and not error.msg.startswith("too many"):
            raise TemplateError(f"The template cannot be read: {error.msg}.") from None
        raise TemplateError("The template is nested too deeply. Split it into simpler parts.") from None
    except (
        jinja2.TemplateError,
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise TemplateError(f"The template cannot be worked out: {str(error).rstrip('.')}.") from None


def _parse(source: str, expression: bool) -> nodes.Template:
    if len(source) > limits.TEMPLATE_CHARACTERS:
        raise TemplateError(f"The template is longer than the limit of {limits.TEMPLATE_CHARACTERS:,} characters.")
    if not expression or source.lstrip().startswith("{{"):
        return ENVIRONMENT.parse(source)
    parser = Parser(ENVIRONMENT, source, state="variable")
    tree = nodes.Template([nodes.Output([parser.parse_expression()])], lineno=1)
    if not parser.stream.eos:
        raise TemplateError(f"The expression cannot be read: unexpected '{parser.stream.current.value}'.")
    return tree


@lru_cache(maxsize=2_048)
def _compile(source: str, expression: bool) -> tuple[jinja2.Template, bool]:
    """The template, and whether it is one expression, whose value it then leaves in `result`."""
    tree = guarded(_parse(source, expression))
    parts = []
    if len(tree.body) == 1 and isinstance(tree.body[0], nodes.Output):
        parts = [part for part in tree.body[0].nodes if not isinstance(part, nodes.TemplateData) or part.data.strip()]
    if lone := len(parts) == 1 and not isinstance(parts[0], nodes.TemplateData):
        tree.body = [nodes.Assign(nodes.Name("result", "store"), parts[0], lineno=1)]
    elif expression:
        raise TemplateError(
            "An expression is one piece. Write it with no {{ }}, as in: args.total > 500 and not state.vip."
        )
    return ENVIRONMENT.from_string(tree.set_environment(ENVIRONMENT)), lone


def _paths(node: nodes.Node) -> Iterator[tuple[str, ...]]:
    if isinstance(node, READS) and (path := _path(node)):
        yield path
    else:
        for child in node.iter_child_nodes():
            yield from _paths(child)


def _path(node: nodes.Node) -> tuple[str, ...] | None:
    if isinstance(node, nodes.Name):
        return (node.name,)
    if isinstance(node, nodes.Getattr) and (path := _path(node.node)):
        return (*path, node.attr)
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const) and (path := _path(node.node)):
        return (*path, str(node.arg.value))
    return None
