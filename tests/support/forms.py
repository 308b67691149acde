"""Filling in the workbench's dialogs in Chromium."""

from playwright.sync_api import expect

from tests.support.servers import settle


def press(page, name, role="button"):
    page.get_by_role(role, name=name).last.click()
    settle(page)


def fill(page, label, text, within=None):
    box = (within or page.get_by_role("dialog")).get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    box.blur()
    settle(page)


def choose(page, label, option, within=None):
    """By the start of the option's words. They are typed, since a long list draws only what is in sight."""
    box = (within or page.get_by_role("dialog")).get_by_role("combobox", name=label)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).filter(has_not_text="Add:").first.click()
    # A list of several choices stays open, and hides the rest of the page until it is left.
    page.evaluate("document.activeElement.blur()")
    settle(page)


def finish(page, action="Save"):
    page.get_by_role("dialog").get_by_role("button", name=action, exact=True).click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    settle(page)


def downloaded(page, button, folder):
    with page.expect_download() as download:
        button.click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path
