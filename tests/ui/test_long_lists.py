"""A long list is drawn a page at a time, and its last entry can be reached."""

import json

import pytest

from greenroom.access.keys import create_key
from greenroom.access.members import save_member
from greenroom.library.files import save_file
from tests.support.pages import open_page, shown


def turn_to(app, key, number):
    app.session_state[key] = number
    return shown(app.run())


@pytest.mark.parametrize("view", ["people", "keys"])
def test_settings_lists_twenty_at_a_time(store, actor, view):
    for number in range(25):
        save_member(store, actor, f"entry{number:02}@example.com", "admin")
        create_key(store, actor, f"entry{number:02}")
    app = open_page("settings", view=view)
    assert shown(app).count("**entry") == 20
    assert turn_to(app, f"{view}-page-2", 2).count("**entry") == 5


@pytest.fixture
def chain(store, actor):
    steps = {f"s{number}": {"next": f"s{number + 1}"} for number in range(449)} | {"s449": {"kind": "end"}}
    save_file(store, actor, "playbook", "chain", json.dumps({"name": "chain", "steps": steps}))


@pytest.mark.parametrize("tab", ["Timeline", "Routes"])
def test_simulate_reaches_the_end_of_a_long_walk(chain, tab):
    app = open_page("simulate", playbook="chain", tab=tab)
    assert "**s0**" in shown(app)
    assert "**s448**" not in shown(app)
    assert "**s448**" in turn_to(app, f"{tab.lower()}-page-15", 15)
