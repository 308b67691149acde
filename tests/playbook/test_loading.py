import json

import pytest

import greenroom
from greenroom import GreenroomError
from greenroom.playbook.loading import parse_playbook


@pytest.mark.parametrize("typed", ["no", "on", "012", "true", "True", "1.50", "1e3", "0x1F", "2026-05-15", "12:30"])
def test_text_stays_as_typed(write, typed):
    playbook = greenroom.load(
        write(f"""
        name: {typed}
        steps:
          a:
            title: {typed}
            prompt: {typed}
            validators:
              - name: {typed}
                type: contains
                value: {typed}
        sandbox_scenarios:
          - name: {typed}
            outcomes:
              a:
                verdict: warn
                failed_rules:
                  - {typed}
        """)
    )
    step, scenario = playbook.spec.steps["a"], playbook.scenarios[0]
    seen = [playbook.name, step.title, step.prompt, step.validators[0].name, step.validators[0].value, scenario.name]
    assert {*seen, *scenario.outcomes["a"][0].failed_rules} == {typed}


def test_step_ids_that_look_like_other_values(write):
    playbook = greenroom.load(
        write("""
        name: ids
        steps:
          no: {next: 012}
          012: {next: 7}
          7: {next: true}
          true: {next: 审核}
          审核: {next: जाँच}
          जाँच:
        guarantees: [{name: g, reach: 7, only_after: 012}, {name: h, reach: true, only_after: 7}]
        """)
    )
    assert greenroom.simulate(playbook).path == ["no", "012", "7", "true", "审核", "जाँच"]
    assert [guarantee.only_after for guarantee in playbook.spec.guarantees] == [["012"], ["7"]]


def test_an_alias_can_be_text_in_one_place_and_a_number_in_another(write):
    playbook = greenroom.load(write("name: a\nsteps: {a: {title: &n 3, max_visits: *n}, b: {<<: {max_visits: 2}}}"))
    assert (playbook.nodes["a"].title, playbook.nodes["a"].max_visits, playbook.nodes["b"].max_visits) == ("3", 3, 2)


def test_json_as_windows_saves_it(tmp_path):
    text = json.dumps({"name": "x", "steps": {"a": {"title": "Smile 😀"}}}, indent="\t").replace("\n", "\r\n")
    (tmp_path / "p.json").write_bytes(text.encode("utf-8-sig"))
    assert greenroom.load(tmp_path / "p.json").nodes["a"].title == "Smile 😀"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("promt: x", "Line 4 (steps.a.promt): 'promt' is not a key here. Did you mean 'prompt'?"),
        ("title: x\n    title: y", "Line 5 (steps.a.title): 'title' is given twice; the first is on line 4."),
        ("kind: aproval", "Line 4 (steps.a.kind): 'aproval' is not a kind of step. Did you mean 'approval'?"),
        ("kind: End", "Did you mean 'end'?"),
        ("kind: [end]", "is not a kind of step"),
        ("tool: x.y", "A step of kind agent has no 'tool'. Remove it, or set 'kind' to tool."),
        ("kind: tool", "Line 3 (steps.a): 'tool' is missing."),
        ("kind: tool\n    tool: [x]", "Line 5 (steps.a.tool): Expected text, but found a list."),
        ("max_visits: three", "Line 4 (steps.a.max_visits): Expected a whole number, but found 'three'."),
        ("max_visits: '2'", "but found '2'. Remove the quotes."),
        ("title:\N{NO-BREAK SPACE}x\n    prompt: y", "There is a no-break space"),
        ("title: x\n```", "Remove the lines of ```"),
        ("// a comment\n    title: x", "a comment starts with #"),
        ("set:\n    \xa0\xa0total: 1", "Line 5 (steps.a): There is a no-break space"),
        ("set: {total:\xa01}", "There is a no-break space"),
        ("set:\n      total:\xa01", "There is a no-break space"),
        ("title: x\t", "at the line's end"),
        ('title: "C:\\orders"', "Put single quotes around a path"),
        ("max_visits: 0", "greater than or equal to 1"),
        ("routes:\n      - {when: on_pass, to: a}", "Line 5 (steps.a.routes[0].when): 'on_pass' is not allowed"),
        ("routes: [{when: on_rule_failed, to: a}]", "A route on on_rule_failed needs 'rule_name'."),
        ("routes: [{when: always, field: x, to: a}]", "does not read 'field'"),
        ("routes: [{when: json_field_compare, field: x, op: '>', value: '5', to: a}]", "compares numbers"),
        ("validators: [{name: v, type: length}]", "needs 'min', 'max' or both"),
        ("validators: [{name: v, type: regex, patern: x}]", "Did you mean 'pattern'?"),
        ("validators: [x]", "Expected keys and values"),
        ("kind: approval\n    expires: soon", "'soon' is not a length of time"),
        ("kind: tool\n    tool: x.y\n    for_each: '{{ input }}'", "needs 'max_items'"),
        ("prompt: Say: hello", "Line 4: This is not valid YAML: mapping values are not allowed here. Put quotes"),
        ("say: {{ state.x }}", "Put quotes around a {{ template }}"),
        ("title: x\n\tprompt: y", "Line 5"),
        ("title: 'never closed\n    prompt: y", "Line 4"),
        ("title: !!python/object/apply:os.getcwd []", "is not supported"),
        ("title: &me [*me]", "No finished value has the anchor"),
        ('title: "\\U7fffffff"', "not valid YAML"),
        ("title: x\n---\nname: y", "A second document starts here"),
        ("title: x\n  my step: {}", "'my step' cannot be a step id"),
        ("title: x\nguarantees: [{name: g, never_status: failed}]", "Only Live can end a run as failed"),
        ("title: x\nguarantees: [{name: g, reach: a}]", "either 'reach' and 'only_after'"),
        ("title: x\nsandbox_scenarios: [{name: s, outcomes: {a: {failed_rules: [r]}}}]", "A pass cannot have failed"),
        ("title: x\nsandbox_scenarios: [{name: s, outcomes: {a: blok}}]", "Did you mean 'block'?"),
    ],
)
def test_errors_give_the_line_and_the_remedy(tmp_path, step, message):
    (tmp_path / "p.yaml").write_text(f"name: x\nsteps:\n  a:\n    {step}\n", encoding="utf-8")
    with pytest.raises(GreenroomError) as raised:
        greenroom.load(tmp_path / "p.yaml")
    assert message in str(raised.value)


ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(b"# " + b"x" * 1_000_000, "larger than the limit of 1,000,000 bytes", id="size"),
        pytest.param(b"a: " + b"[" * 100_000, "deeper than the limit of 50", id="depth"),
        pytest.param(
            "".join(f"a{n}: &a{n} [{f'*a{n - 1}' if n else 'x'}]\n" for n in range(60)).encode(),
            "deeper than the limit of 50",
            id="depth by alias",
        ),
        pytest.param(ALIASES.encode(), "aliases expanded", id="aliases"),
        pytest.param(
            f"a: &a {'x' * 10_000}\nb: [{', '.join(['*a'] * 600)}]".encode(), "aliases expanded", id="long alias"
        ),
        pytest.param(
            ("name: x\nsteps:\n" + "".join(f"  s{n}:\n" for n in range(1_001))).encode(), "limit of 1,000", id="steps"
        ),
        ("name: café".encode("cp1252"), "not UTF-8"),
        ("name: x".encode("utf-16"), "not UTF-8"),
        (b"name: \x00", "control character"),
        (b"# only a comment", "The file is empty"),
        (b"- a list", "not a playbook"),
    ],
)
def test_files_that_are_refused(tmp_path, content, message):
    (tmp_path / "p.yaml").write_bytes(content)
    with pytest.raises(GreenroomError, match=message):
        greenroom.load(tmp_path / "p.yaml")


def test_a_playbook_that_is_still_held_is_the_one_that_its_text_gives_however_many_came_between():
    text = "name: {}\nsteps: {{a: {{kind: end}}}}"
    held = parse_playbook(text.format("held"))
    for number in range(200):
        parse_playbook(text.format(f"other-{number}"))
    assert parse_playbook(text.format("held")) is held
