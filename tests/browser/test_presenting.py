import json
import re

from PIL import Image
from playwright.sync_api import expect

from greenroom.reports.suite_report import suite_report
from tests.support.forms import downloaded
from tests.support.playbooks import staged_review
from tests.support.suite_reports import HOSTILE, run_greeter


def step(page, name):
    return page.locator(f'.player .step[data-id="{name}"]')


def watch(page):
    """All that a page asks for, and all that goes wrong in it."""
    requests, faults = [], []
    page.on("request", lambda request: request.url.startswith("blob:") or requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    return requests, faults


def test_the_file_plays_from_disk_asks_for_nothing_and_shows_text_as_text(page, cli, write, endpoint, tmp_path):
    greet = {"title": HOSTILE, "prompt": "Greet.", "routes": [{"when": "on_validation_block", "to": "draft0"}]}
    playbook = {
        "name": "long",
        "title": HOSTILE,
        "steps": {"greet": greet} | staged_review(seed=3, stages=19),
        "guarantees": [{"name": HOSTILE, "never_status": "handed_off"}],
        "sandbox_scenarios": [{"name": HOSTILE, "note": HOSTILE}],
    }
    merge = next(name for name, spec in playbook["steps"].items() if spec.get("kind") == "merge")
    path, file = write(json.dumps(playbook), "long.json"), tmp_path / "long.html"
    endpoint.script(HOSTILE)
    conversation = cli("run", path, "-m", HOSTILE, "--json").json["conversation"]
    assert cli("present", path, "-o", file, "--conversation", conversation).code == 0
    assert file.stat().st_size < 1_000_000

    requests, faults = watch(page)
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(file.as_uri())
    for place in (".kicker", ".name", ".notes", ".heading h2"):
        expect(page.locator(place)).to_have_text(HOSTILE)
    page.get_by_role("button", name="What if this fails instead?").click()
    expect(step(page, "greet")).to_have_attribute("data-state", "block")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".heading h2")).to_have_text("draft0")
    page.keyboard.press("End")
    expect(step(page, "done")).to_be_in_viewport(ratio=0.99)
    assert step(page, "done").locator(".card").bounding_box()["height"] >= 44

    page.get_by_label("Scenario", exact=True).select_option(label=f"“{HOSTILE}”")
    expect(page.locator(".messages .bubble")).to_have_text([HOSTILE])
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator(".messages .bubble")).to_have_text([HOSTILE, HOSTILE])

    page.get_by_role("button", name="Coverage").click()
    expect(page.locator('.arrow[data-id="greet:1"]')).to_have_attribute("data-proof", "uncovered")
    page.locator('[data-route="draft0:exhausted"]').click()
    expect(page.locator('.arrow[data-id="draft0:exhausted"]')).to_have_attribute("data-state", "taken")
    page.locator('[data-tab="coverage"]').click()
    page.locator(f'[data-step="{merge}"]:enabled').last.click()
    page.get_by_role("button", name=re.compile("What if “judge.+b” fails instead")).click()
    expect(step(page, merge.replace("check", "judge") + "b")).to_have_attribute("data-state", "block")
    page.get_by_role("button", name="Guarantees").click()
    expect(page.locator("#guarantees h2 span").first).to_have_text(HOSTILE)
    page.get_by_role("button", name="Show me how").click()
    page.keyboard.press("End")
    expect(step(page, "person")).to_have_attribute("data-state", "handed_off")
    assert Image.open(downloaded(page, page.get_by_role("button", name="PNG"), tmp_path)).height > 2000

    expect(page.locator("img")).to_have_count(0)
    assert (requests, faults) == ([file.as_uri()], [])


def test_a_suites_report_opens_a_failed_case_and_plays_it(page, cli, write, endpoint, store, actor, tmp_path):
    file = tmp_path / "report.html"
    file.write_bytes(suite_report(store, actor, run_greeter(cli, write, endpoint, store, actor)))
    requests, faults = watch(page)
    page.goto(file.as_uri())
    expect(page.get_by_role("heading", name="1 of 4 cases passed")).to_be_visible()
    expect(page.locator(".step.failing .failures").first).to_contain_text("failed")
    page.get_by_role("button", name="Cases").click()
    expect(page.locator("details[open] summary b")).to_have_text(HOSTILE)
    page.get_by_role("button", name="Play the conversation").click()
    page.keyboard.press("End")
    expect(page.locator(".messages .bubble")).to_have_text([HOSTILE, HOSTILE])
    expect(step(page, "done")).to_have_attribute("data-state", "pass")
    assert (requests, faults) == ([file.as_uri()], [])
