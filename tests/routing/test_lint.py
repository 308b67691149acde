from textwrap import dedent

import pytest

from greenroom.routing.lint import lint, lint_text
from tests.support.playbooks import playbook_of

BLOCKING = {"name": "short", "type": "length", "max": 9}


def found(ask=None, more=None, **keys):
    """The findings of a clean playbook with some changes."""
    first = (ask or {}) if "kind" in (ask or {}) else {"prompt": "Help.", **(ask or {})}
    steps = {"ask": {"next": "cross-check"} | first, "cross-check": {"kind": "end"}} | (more or {})
    return lint(playbook_of(steps, **keys))


def only(findings, severity, path, words):
    assert [(each.severity, each.path) for each in findings] == [(severity, path)]
    assert words in findings[0].message


def test_a_playbook_that_uses_every_name_rightly_is_clean():
    check = {"name": "sums", "type": "expression", "expression": "json.total < state.order.total and output"}
    prompt = "{{ input }} {{ turn }} {{ persona.name }} "
    prompt += "{% for row in steps.ask.json.items %}{{ loop.index }}{{ row }}{% endfor %}"
    more = {
        "each": {
            "kind": "tool",
            "tool": "a.b",
            "for_each": "state.order",
            "max_items": 3,
            "args": {"id": "{{ item }}"},
        },
        "cross-check": {
            "kind": "end",
            "clear": ["order"],
            "say": "{{ steps['cross-check'].output }}",
            "resume_at": "stub",
        },
        "stub": {"kind": "stub", "output": "{{ as given", "next": "each"},
    }
    assert not found(
        {"prompt": prompt, "validators": [check], "set": {"order": "{{ steps.ask.json }}"}},
        more,
        state={"order": {"writers": ["ask"]}},
        policies=[{"name": "large", "when": "args.total > 5 or 'untrusted' in labels", "decision": "ask"}],
    )


def test_findings_give_their_lines_with_errors_first():
    text = """\
        name: example
        steps:
          extract:
            routes:
              - {when: on_validation_pass, to: done}
              - when: on_validation_warn
                to: don
          done: {kind: end}
        """
    assert [(each.severity, each.path, each.line) for each in lint_text(dedent(text))] == [
        ("error", "steps.extract.routes[1].to", 7),
        ("warning", "steps.extract", 3),
    ]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("name: x\nsteps:\n  a: {promt: hi}", 3, "Did you mean 'prompt'?"),
        ("", 1, "empty"),
        ("#" * 1_000_001, 1, "limit"),
    ],
    ids=["key", "empty", "huge"],
)
def test_a_file_that_does_not_load_gives_findings_too(text, line, words):
    (finding,) = lint_text(text)
    assert (finding.severity, finding.line) == ("error", line)
    assert words in finding.message


@pytest.mark.parametrize(
    ("keys", "path", "words"),
    [
        (
            {"sandbox_scenarios": [{"name": "a", "outcomes": {"aks": "pass"}}]},
            "sandbox_scenarios[0].outcomes.aks",
            "'ask'",
        ),
        (
            {"sandbox_scenarios": [{"name": "a", "outcomes": {"cross-check": "pass"}}]},
            "sandbox_scenarios[0].outcomes.cross-check",
            "never declared",
        ),
        ({"sandbox_scenarios": [{"name": "a", "start": "aks"}]}, "sandbox_scenarios[0].start", "'ask'"),
        ({"sandbox_scenarios": [{"name": "a"}, {"name": "a"}]}, "sandbox_scenarios[1].name", "its own"),
        (
            {"sandbox_scenarios": [{"name": "a", "expect": {"path": ["ask", "x"]}}]},
            "sandbox_scenarios[0].expect.path[1]",
            "'x'",
        ),
        (
            {"guarantees": [{"name": "a", "reach": "shop.pay", "only_after": "ask"}]},
            "guarantees[0].reach",
            "nor a tool",
        ),
        (
            {"guarantees": [{"name": "a", "reach": "ask", "only_after": ["ask:2"]}]},
            "guarantees[0].only_after[0]",
            "'ask:1'",
        ),
        ({"guarantees": [{"name": "a", "never_status": "blocked"}] * 2}, "guarantees[1].name", "its own"),
        ({"policies": [{"name": "a", "decision": "ask"}] * 2}, "policies[1].name", "its own"),
        ({"policies": [{"name": "a", "decision": "ask", "when": "arg.total > 5"}]}, "policies[0].when", "'args'"),
        ({"state": {"order": {"writers": ["aks"]}}}, "state.order.writers[0]", "'ask'"),
        ({"replies": {"failed": "{{ nobody }}"}}, "replies.failed", "no name 'nobody'"),
        ({"output_filter": {"validators": [BLOCKING] * 2}}, "output_filter.validators[1].name", "its own"),
        (
            {"output_filter": {"validators": [BLOCKING], "replace_with": "{{"}},
            "output_filter.replace_with",
            "cannot be read",
        ),
    ],
)
def test_errors_outside_the_steps(keys, path, words):
    only(found(**keys), "error", path, words)


@pytest.mark.parametrize(
    ("ask", "path", "words"),
    [
        ({"validators": [BLOCKING] * 2}, "validators[1].name", "its own"),
        ({"validators": [{"name": "a", "type": "regx"}]}, "validators[0].type", "Did you mean 'regex'?"),
        ({"validators": [{"name": "a", "type": "regex", "pattern": "(a)\\1"}]}, "validators[0].pattern", "linear time"),
        (
            {"validators": [{"name": "a", "type": "json_schema", "schema": {"type": "objet"}}]},
            "validators[0].schema",
            "Schema",
        ),
        (
            {"validators": [{"name": "a", "type": "expression", "expression": "args.a"}]},
            "validators[0].expression",
            "'args'",
        ),
        ({"output_schema": {"$ref": "https://example.invalid/a"}}, "output_schema", "never fetched"),
        ({"tools": ["a.b"], "stop_on": ["a.b", "a.c"]}, "stop_on[1]", "'tools'"),
        (
            {"routes": [{"when": "on_validation_warn", "label": "2", "to": "cross-check"}]},
            "routes[0].label",
            "another route",
        ),
        ({"prompt": "{{ steps.cross-check.output }}"}, "prompt", "Write steps['cross-check']"),
        ({"prompt": "{{ steps.aks.output }}"}, "prompt", "Did you mean 'ask'?"),
        ({"prompt": "{{ steps.ask.total }}"}, "prompt", "'json.total'"),
        ({"prompt": "{{ ask.output }}"}, "prompt", "steps['ask'].output"),
        ({"prompt": "{{ 9**(9**9) }}"}, "prompt", ""),
        ({"prompt": "{{ 1 / 0 }}"}, "prompt", "cannot be worked out"),
        ({"variants": {"brief": {"prompt": "{% if %}"}}}, "variants.brief.prompt", "cannot be read"),
        ({"say": "{{ output }}"}, "say", "no name 'output'"),
        ({"set": {"a": {"b": ["{{ imput }}"]}}}, "set.a.b[0]", "Did you mean 'input'?"),
        ({"kind": "tool", "tool": "a.b", "args": {"id": "{{ item }}"}}, "args.id", "no name 'item'"),
        ({"kind": "tool", "tool": "a.b", "for_each": "item", "max_items": 2}, "for_each", "no name 'item'"),
        ({"kind": "playbook", "playbook": "inner", "input": "{{ x }}"}, "input", "no name 'x'"),
        ({"kind": "approval", "ask": "{{ x }}"}, "ask", "no name 'x'"),
        ({"kind": "input", "ask": "{{ x }}"}, "ask", "no name 'x'"),
        ({"kind": "compute", "output": {"a": "{{ x }}"}}, "output.a", "no name 'x'"),
    ],
)
def test_errors_in_a_step(ask, path, words):
    only(found(ask), "error", f"steps.ask.{path}", words)


def test_a_repeated_label():
    routes = [
        {"when": f"on_validation_{verdict}", "label": "odd", "to": "cross-check"} for verdict in ("warn", "block")
    ]
    only(found({"validators": [BLOCKING], "routes": routes}), "error", "steps.ask.routes[1].label", "its own")


@pytest.mark.parametrize(
    ("ask", "path"), [({"set": {"order": 1}}, "set.order"), ({"kind": "input", "into": "order"}, "into")]
)
def test_only_its_writers_write_a_state(ask, path):
    only(found(ask, state={"order": {"writers": ["cross-check"]}}), "error", f"steps.ask.{path}", "'writers'")


def test_an_installed_plug_in_is_a_validator_type(tmp_path, monkeypatch):
    (folder := tmp_path / "rhymes-1.0.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: rhymes\nVersion: 1.0\n")
    (folder / "entry_points.txt").write_text("[greenroom.validators]\nrhymes = rhymes:check\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert not found({"validators": [{"name": "verse", "type": "rhymes", "scheme": "abab"}]})


def test_a_scenario_cannot_start_inside_a_fan_out():
    more = {"split": {"kind": "fan_out", "branches": ["a"], "merge": "join"}, "a": {"kind": "gate"}}
    more["join"] = {"kind": "merge", "next": "cross-check"}
    findings = found({"next": "split"}, more, sandbox_scenarios=[{"name": "a", "start": "a"}])
    only(findings, "error", "sandbox_scenarios[0].start", "Start at the fan-out")


HIGH = {"when": "json_field_equals", "field": "risk", "value": "high", "to": "cross-check"}
BLOCK = {"when": "on_validation_block", "to": "cross-check"}


@pytest.mark.parametrize(
    ("ask", "more", "path", "words"),
    [
        ({"prompt": " "}, {}, "ask", "no prompt"),
        ({"routes": [BLOCK]}, {}, "ask.routes[0]", "No validator can block"),
        ({"routes": [BLOCK], "validators": [BLOCKING | {"severity": "warn"}]}, {}, "ask.routes[0]", "No validator"),
        ({"routes": [HIGH], "next": None}, {}, "ask.routes", "no_route"),
        ({"routes": [HIGH, HIGH]}, {}, "ask.routes[1]", "ask:1"),
        ({"routes": [{"when": "always", "to": "cross-check"}]}, {}, "ask.next", "hidden"),
        ({"max_visits": 2, "on_exhausted": "cross-check"}, {}, "ask.on_exhausted", "come back"),
        ({}, {"stray": {"kind": "gate", "next": "cross-check"}}, "stray", "No route leads"),
        ({"prompt": "{{ state.ordr }}", "set": {"order": 1}}, {}, "ask.prompt", "Did you mean 'order'?"),
    ],
)
def test_warnings(ask, more, path, words):
    only(found(ask, more), "warning", f"steps.{path}", words)


def test_curly_quotes_around_a_text_that_is_compared_are_told():
    route = {"when": "json_field_equals", "field": "sure", "value": "“yes”", "to": "cross-check"}
    only(found({"routes": [route]}), "warning", "steps.ask.routes[0].value", "Curly quotes")
    check = {"name": "clean", "type": "not_contains", "value": "‘secret’"}
    only(found({"validators": [check]}), "warning", "steps.ask.validators[0].value", "Curly quotes")
