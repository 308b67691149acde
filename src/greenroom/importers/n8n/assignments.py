"""Set, in each of its versions. Where a field needs JavaScript, that field alone is left to a stub."""

from typing import Any

from greenroom.formats.values import MISSING, find_json
from greenroom.formats.words import joined
from greenroom.importers.graph import Graph, Node
from greenroom.importers.n8n.expressions import BLANKS, Path, pieces_of, value_of
from greenroom.importers.n8n.items import Items, shaped
from greenroom.importers.settings import Settings, at, groups, number, words
from greenroom.importers.shapes import make_room
from greenroom.importers.templating import InexpressibleError, filled, literals, reading


def fields_of(parameters: Settings) -> list[tuple[str, str, Any]] | None:
    """Each field's name, type and setting. None if the names themselves are worked out."""
    if parameters.get("mode") == "raw":
        whole = find_json(words(parameters, "jsonOutput").removeprefix("="))
        marked = "=" * words(parameters, "jsonOutput").startswith("=")
        if not isinstance(whole, dict) or (
            marked and any("{{" in words(item) for item in whole.values() if not isinstance(item, str))
        ):
            return None
        return [(name, "", marked + item if isinstance(item, str) else item) for name, item in whole.items()]
    fields = [
        (words(each, "name"), words(each, "type"), each.get("value", ""))
        for each in groups(parameters, "assignments", "assignments")
    ]
    for each in groups(parameters, "fields", "values"):
        key = words(each, "type") or "stringValue"
        fields.append((words(each, "name"), key.removesuffix("Value"), each.get(key, "true" * (key == "booleanValue"))))
    for kind in ("boolean", "number", "string"):
        fields += (
            (words(each, "name"), "", each.get("value", BLANKS.get(kind, "")))
            for each in groups(parameters, "values", kind)
        )
    named = [(name.removeprefix("="), kind, setting) for name, kind, setting in fields if name]
    return None if any("{{" in name for name, _, _ in named) else named


class Assignments:
    def __init__(self, graph: Graph, node: Node, parameters: Settings, version: float) -> None:
        self._node = node
        dotted = at(parameters, "options", "dotNotation") is not False and parameters.get("mode") != "raw"
        self._fields = {
            tuple(name.split(".")[:10] if dotted else [name]): (kind, setting)
            for name, kind, setting in fields_of(parameters) or []
        }
        if version >= 3.3:
            self._passes_on = bool(parameters.get("includeOtherFields"))
        else:
            self._passes_on = not parameters.get("keepOnlySet") and parameters.get("include") != "none"
        if self._passes_on and parameters.get("include") in ("selected", "except"):
            node.note("It passes on all incoming fields, not a choice of them.")
        self.scripted = [path for path, (_, setting) in self._fields.items() if not _expressible(setting)]
        # A stub's output is fixed, so the fields that can be worked out go into the state beside it.
        computed = (
            path for path, (_, setting) in self._fields.items() if path not in self.scripted and _reads(setting)
        )
        self._states = {path: graph.new_state(f"{node.id}_{path[-1]}") for path in computed if self.scripted}

    def gives(self, path: Path) -> str | Path:
        for own, state in self._states.items():
            if path[: len(own)] == own:
                return reading("state", state, *path[len(own) :])
        if self._passes_on and not any(own[: len(path)] == path[: len(own)] for own in self._fields):
            return path
        if not path and self._passes_on:
            self._node.note("A later step reads its whole item, and gets only the fields that are set here.")
        if not path and self._states:
            return shaped({own[0]: self.gives(own[:1]) for own in self._fields})(())
        return reading("steps", self._node.id, "json", *path)

    def fill(self, items: Items) -> None:
        output: Any = {}
        writes = {}
        for path, (kind, setting) in self._fields.items():
            if path in self.scripted:
                value = BLANKS.get(kind, "")
            elif not _reads(setting):
                value = _constant(setting, kind) if self.scripted else literals(_constant(setting, kind))
            elif path in self._states:
                writes[self._states[path]] = self._template(items, setting, kind)
                continue
            else:
                value = self._template(items, setting, kind)
            output = make_room(output, path, value)
        self._node.step["output"] = output
        if self.scripted:
            names = joined(".".join(path) for path in self.scripted)
            self._node.stub(f"It works out {names} in JavaScript, which is never run.", {}, output)
            self._node.step |= {"set": writes} if writes else {}

    def _template(self, items: Items, setting: str, kind: str) -> str:
        pieces = pieces_of(setting)
        if len(pieces) != 3 or pieces[0] or pieces[2].strip():
            return items.text(self._node, setting)
        try:
            value = items.value(self._node, setting.rstrip(), BLANKS.get(kind, ""))
        except InexpressibleError:
            # It can grow too long only once its fields have been traced to their steps.
            return items.text(self._node, setting.rstrip())
        if kind == "number" and value.kind != "number":
            return filled(f"{value.amount} if {value.safe} is string else {value.safe}")
        if kind == "string" and value.kind != "text":
            return filled(f"none if {value.safe} is none else {value.code} | string")
        if kind in ("array", "object") and ".output" in value.code:
            self._node.note(
                "Text that holds JSON stays text. Give the agent before it an output schema, and read its json."
            )
        return filled(value.safe)


def _reads(setting: Any) -> bool:
    return isinstance(setting, str) and len(pieces_of(setting)) > 1


def _expressible(setting: Any) -> bool:
    try:
        value_of(setting, lambda *_: "input")
    except InexpressibleError:
        return False
    return True


def _constant(setting: Any, kind: str) -> Any:
    if not isinstance(setting, str):
        return setting
    text = setting.removeprefix("=")
    if kind == "number":
        return number(text)
    return text if kind not in BLANKS or (found := find_json(text)) is MISSING else found
