import pytest

import greenroom

SPLIT = "split: {kind: fan_out, branches: [a, b], merge: m}"


def walk(write, steps, **outcomes):
    return greenroom.simulate(greenroom.load(write(f"name: x\nsteps: {{{steps}}}")), outcomes)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("a: {next: aprove}, approve: {}", r"steps.a.next\): There is no step 'aprove'. Did you mean 'approve'"),
        ("a: {kind: end, resume_at: z}", "There is no step 'z'"),
        ("a: {next: b}, b: {next: a}", "could repeat for ever: . → . → .. Give one of these steps 'max_visits'"),
        ("a: {max_visits: 2, on_exhausted: b}, b: {next: a}", "send its 'on_exhausted' out of the loop"),
        ("a: {max_visits: 1, on_exhausted: a, next: a}", "could repeat for ever"),
        (f"{SPLIT}, a: {{max_visits: 1}}, b: {{}}, m: {{kind: merge, next: split}}", "could repeat for ever"),
        (f"{SPLIT}, a: {{next: b}}, b: {{}}, m: {{kind: merge}}", "leads into the branch 'b'.*route on the merge"),
        (f"{SPLIT}, a: {{next: c}}, b: {{next: c}}, c: {{}}, m: {{kind: merge}}", "belongs to one branch"),
        (f"{SPLIT}, a: {{next: z}}, b: {{}}, m: {{kind: merge, next: z}}, z: {{}}", "leads out of its branch"),
        (f"{SPLIT}, a: {{next: z}}, b: {{}}, m: {{kind: merge}}, z: {{kind: end}}", "route on the merge instead"),
        (f"s: {{next: m}}, {SPLIT}, a: {{}}, b: {{}}, m: {{kind: merge}}", "Only the branches of 'split'"),
        (f"a: {{}}, {SPLIT}, b: {{}}, m: {{kind: merge}}", "cannot start at 'a'"),
        (f"{SPLIT}, a: {{}}, b: {{}}, m: {{}}", "'m' is not a merge"),
        ("s: {kind: fan_out, branches: [a, a], merge: m}, a: {}, m: {kind: merge}", "starts another branch"),
        ("a: {}, s: {kind: fan_out, branches: [s], merge: m}, m: {kind: merge}", "inside its own branches"),
        ("m: {kind: merge}", "No fan-out merges at 'm'"),
        (
            "a: {validators: [{name: tone, type: pii}], routes: [{when: on_rule_failed, rule_name: ton, to: b}]}, b: ",
            "no validator 'ton'. Did you mean 'tone'",
        ),
    ],
)
def test_errors_stop_a_walk(write, steps, message):
    with pytest.raises(greenroom.GreenroomError, match=message):
        walk(write, steps)


def test_a_fan_out_that_nothing_reaches_is_no_error_in_any_order(write):
    inner = "x: {next: y}, y: {next: n}, n: {kind: merge}, inner: {kind: fan_out, branches: [x], merge: n}"
    assert walk(write, f"only: {{}}, {inner}, a: {{next: inner}}, b: {{}}, m: {{kind: merge}}, {SPLIT}").path == [
        "only"
    ]


def test_fan_outs_nest_only_so_deep(write):
    steps = ", ".join(
        f"f{n}: {{kind: fan_out, branches: [f{n + 1}], merge: m{n}}}, m{n}: {{kind: merge}}" for n in range(11)
    )
    with pytest.raises(greenroom.GreenroomError, match="limit of 10"):
        walk(write, f"{steps}, f11: {{}}")


def test_hundreds_of_missing_steps_are_all_told_and_the_first_have_a_suggestion(write):
    steps = ", ".join(f"step_{number}: {{next: stp_{number}}}" for number in range(300))
    with pytest.raises(greenroom.GreenroomError) as refused:
        walk(write, steps)
    assert ["Did you mean" in each.message for each in refused.value.findings] == [True] * 20 + [False] * 280
