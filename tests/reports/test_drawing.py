"""Long routes and odd text in a graph's drawing."""

import json
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from greenroom.library.templates import templates
from greenroom.reports.drawing import draw
from tests.support.playbooks import playbook_of, staged_review


def parts_of(playbook):
    return {part.get("data-id"): part for part in ElementTree.fromstring(draw(playbook))}


def tags_of(playbook):
    tags = {name: part.find("*[@class='jump']") for name, part in parts_of(playbook).items()}
    return {name: "".join(tag.itertext()) for name, tag in tags.items() if tag is not None}


def test_a_graph_with_few_long_routes_draws_them_whole():
    assert not any(map(tags_of, templates().values()))
    steps = {f"s{number}": {"next": f"s{number + 1}"} for number in range(40)} | {"s40": {"next": "s0"}}
    assert not tags_of(playbook_of(steps))


def test_each_of_many_long_routes_ends_in_a_tag_that_names_its_target():
    blocked = [{"when": "on_validation_block", "to": "person"}]
    steps = {f"s{number}": {"routes": blocked, "next": f"s{number + 1}"} for number in range(30)}
    steps |= {"s30": {"routes": blocked, "next": "s0"}, "person": {"kind": "handoff", "title": "<Ana> & co"}}
    assert tags_of(playbook_of(steps)) == {f"s{number}:1": "↓ <Ana> & co" for number in range(23)} | {"s30:2": "↑ s0"}


@pytest.mark.parametrize("stages", [19, 90])
def test_a_large_graph_has_every_step_and_route_and_no_step_covers_another(stages):
    playbook = playbook_of(staged_review(seed=3, stages=stages))
    parts = parts_of(playbook)
    assert parts.keys() >= playbook.routes.keys()
    steps = {name: part for name, part in parts.items() if part.get("class").startswith("step")}
    assert steps.keys() == playbook.nodes.keys()
    places = sorted(
        (*map(float, part.get("transform")[10:-1].split()[::-1]), int(part.get("data-width")))
        for part in steps.values()
    )
    for (top, left, width), (next_top, next_left, _) in pairwise(places):
        assert next_top >= top + 44 or next_left >= left + width


@pytest.mark.parametrize("odd", ["a\0b", "a\x1bb", "a\uffffb", 'a"b\\', "<b>", "a:b", "x" * 20_000], ids=range(7))
def test_any_text_can_name_a_step_that_is_not_there(cli, tmp_path, odd):
    route = {"when": "always", "to": f"{odd}2", "label": odd}
    steps = {
        "first": {"max_visits": 2, "on_exhausted": f"{odd}1", "routes": [route]},
        "split": {"kind": "fan_out", "title": odd, "branches": [f"{odd}3"], "merge": f"{odd}4"},
    }
    (file := tmp_path / "odd.json").write_text(json.dumps({"name": odd, "steps": steps}))
    assert cli("graph", file, "-o", drawn := tmp_path / "odd.svg").code == 0
    assert list(ElementTree.parse(drawn).getroot().itertext()).count("No such step") == 4
