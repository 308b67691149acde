import re

from playwright.sync_api import expect

from greenroom.library.files import read_file
from greenroom.library.playbooks import save_draft
from tests.support.forms import fill, finish, press

UPLOADED = "# Ours.\nname: ours\nsteps:\n    ask: {prompt: Hello, next: 012}  # first\n    012: {kind: end}\n"


def test_a_file_is_uploaded_edited_as_yaml_downloaded_and_deleted(page, serve, store, actor):
    page.goto(f"{serve()}/playbooks?view=new")
    page.locator("input[type=file]").set_input_files(
        {"name": "f.yaml", "mimeType": "text/yaml", "buffer": UPLOADED.encode()}
    )
    page.get_by_text("YAML", exact=True).click()
    box = page.get_by_label("Playbook as YAML")
    box.fill(f"{UPLOADED}oops: [\n")
    box.press("Control+s")
    expect(page.get_by_text("This is not valid YAML")).to_be_visible()
    page.reload()
    expect(box).to_have_value(f"{UPLOADED}oops: [\n")

    box.fill(f"{UPLOADED}# mine\n")
    theirs = save_draft(store, actor, read_file(store, actor, "playbook", "ours"), f"{UPLOADED}# theirs\n")
    box.blur()
    expect(page.get_by_text("is not saved")).to_be_visible()
    expect(box).to_have_value(f"{UPLOADED}# mine\n")
    press(page, "Save mine as a copy")
    expect(page).to_have_url(re.compile("playbook=ours-copy"))
    assert read_file(store, actor, "playbook", "ours").text == theirs.text

    press(page, "More")
    press(page, "Rename", "menuitem")
    fill(page, "Name", "mine")
    finish(page, "Rename")
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.path().read_text() == f"{UPLOADED.replace('ours', 'mine')}# mine\n"

    press(page, "More")
    press(page, "Delete", "menuitem")
    finish(page, "Delete")
    expect(page).not_to_have_url(re.compile("playbook=mine"))
