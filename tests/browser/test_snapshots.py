import csv
import re

from playwright.sync_api import expect

from greenroom.sandbox.records import reading
from greenroom.sandbox.writes import writing
from tests.support.servers import settle


def test_take_compare_download_restore_and_fork(page, serve, store, actor):
    def summary(sandbox="main"):
        with reading(store, actor, sandbox) as world:
            return world.get("jira", "issue", "ACME-1").fields["summary"]

    def edit(text):
        with writing(store, actor, "main") as world:
            world.put("jira", "issue", "ACME-1", {"summary": text})

    def click(name, role="button"):
        page.get_by_role(role, name=name).last.click()
        settle(page)

    def name_it(name):
        field = page.get_by_role("dialog").get_by_role("textbox", name="Name")
        field.fill(name)
        field.press("Enter")
        expect(page.get_by_role("dialog")).to_be_hidden()

    edit("Pay out")
    page.goto(f"{serve()}/snapshots")
    expect(page.get_by_text("No snapshots yet")).to_be_visible()
    click("Take snapshot")
    name_it("$5 or $9 a_b_c")
    expect(page.get_by_text("Nothing differs from “$5 or $9 a_b_c”.")).to_be_visible()

    edit("=1+1")
    page.reload()
    expect(page.get_by_text('+ "summary": "=1+1"')).to_be_visible()
    click(re.compile("Download$"))
    with page.expect_download() as download:
        click("Save the file")
    [row] = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert (row["field"], row["before"], row["after"]) == ("summary", "Pay out", "'=1+1")
    page.keyboard.press("Escape")

    click("Restore")
    expect(page.get_by_role("button", name="Undo restore")).to_be_visible()
    assert summary() == "Pay out"
    click("Undo restore")
    expect(page.get_by_text('+ "summary": "=1+1"')).to_be_visible()

    click("More")
    click("Fork from here", "menuitem")
    name_it("mine")
    expect(page.get_by_text("No snapshots yet")).to_be_visible()
    assert "sandbox=mine" in page.url
    assert (summary("mine"), summary()) == ("Pay out", "=1+1")
