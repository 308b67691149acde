import pytest

from greenroom import GreenroomError
from greenroom.formats.patterns import compile_pattern
from greenroom.formats.schemas import Schema


def test_problems_name_their_fields():
    schema = Schema(
        {
            "required": ["name"],
            "properties": {"status": {"enum": ["a", "b", "c", "d", "e"]}, "items": {"items": {"type": "number"}}},
        }
    )
    assert schema.problems({"name": "x"}) == []
    assert sorted(map(str, schema.problems({"status": "z", "items": [1, "2"]}))) == [
        'items.1: "2" is not of type number',
        "name: is required",
        'status: "z" is not one of "a", "b", "c", "d", "e"',
    ]


def test_a_tree_may_refer_to_itself():
    schema = Schema({"properties": {"n": {"type": "integer"}, "children": {"items": {"$ref": "#"}}}})
    assert [problem.field for problem in schema.problems({"children": [{"n": "x"}]})] == ["children.0.n"]


def test_patterns_that_backtrack_elsewhere_end_here():
    text = "a" * 5_000 + "!"
    assert Schema({"pattern": "^(a+)+$"}).problems(text)
    assert Schema({"patternProperties": {"^(a+)+$": {}}, "additionalProperties": False}).problems({text: 1})
    assert compile_pattern("^(a+)+$").search(text) is None


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ({"$ref": "other.json"}, "never fetched"),
        ({"$ref": "#/$defs/nothing"}, "names nothing"),
        ({"$ref": "#"}, "back to itself"),
        ({"items": {"anyOf": [{"$ref": "#"}, {"$ref": "#"}]}}, "back to itself"),
        ({"$defs": DOUBLING, "$ref": "#/$defs/d0"}, "passes the limit"),
        ({"properties": {"a": {"type": "text"}}}, "properties.a.type: use string"),
        ({"pattern": "(?=a)"}, "linear time"),
        ({"required": "name"}, "required: .* not of type array"),
    ],
)
def test_unusable_schemas(schema, reason):
    with pytest.raises(GreenroomError, match=reason):
        Schema(schema)


@pytest.mark.parametrize("pattern", [r"(a)\1", "(?<=a)b", "(", "(a{1000}){1000}", "a" * 3_000])
def test_unusable_patterns(pattern):
    with pytest.raises(GreenroomError, match="pattern"):
        compile_pattern(pattern)


def test_a_loop_is_found_under_a_name_that_is_also_a_keyword():
    with pytest.raises(GreenroomError, match="refer back to itself"):
        Schema({"dependencies": {"default": {"$ref": "#"}}})
