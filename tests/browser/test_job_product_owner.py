"""docs/for-product-owners.md, click by click, from an empty store and with no model."""

from playwright.sync_api import expect

from greenroom.library.files import read_file
from greenroom.playbook.loading import parse_playbook
from tests.support.forms import choose, fill, finish, press
from tests.support.servers import settle

STEPS = {
    "answer": {
        "title": "Read the claim",
        "prompt": "Copy the amount of this expense claim.",
        "output_schema": {
            "type": "object",
            "additionalProperties": False,
            "required": ["amount"],
            "properties": {"amount": {"type": "number"}},
        },
        "validators": [{"name": "private", "type": "pii"}],
        "max_visits": 3,
        "routes": [
            {"when": "on_validation_block", "to": "answer"},
            {"when": "json_field_compare", "field": "amount", "op": ">", "value": 500, "to": "manager_approves"},
        ],
        "next": "pay",
    },
    "manager_approves": {"kind": "approval", "title": "Manager approves", "next": "pay"},
    "pay": {
        "kind": "tool",
        "title": "Pay",
        "tool": "email.send_message",
        "args": {
            "to": ["payroll@example.com"],
            "subject": "Please pay {{ steps.answer.json.amount }}",
            "body": "Thanks",
        },
        "routes": [{"when": "on_validation_block", "to": "hand_to_finance"}],
        "next": "done",
    },
    "hand_to_finance": {"kind": "handoff", "title": "Hand to finance"},
    "done": {"kind": "end", "title": "Done", "say": "It will be paid."},
}


def part(page, name):
    return page.locator(f'.graph [data-id="{name}"]')


def shows(page, words):
    expect(page.get_by_text(words).first).to_be_visible()
    settle(page)


def build(page):
    press(page, "Playbooks", "link")
    press(page, "New")
    press(page, "Start blank")
    fill(page, "What is it called?", "Expense claims")
    finish(page, "Start")
    fill(page, "Title", "Read the claim", page)
    expect(part(page, "answer")).to_contain_text("Read the claim")
    fill(page, "Prompt", "Copy the amount of this expense claim.", page)

    press(page, "Add field")
    fill(page, "Name", "amount")
    choose(page, "It holds", "A number")
    finish(page)
    press(page, "Add validator")
    fill(page, "Name", "private")
    choose(page, "The output", "Holds no personal data")
    shows(page, "Look for")
    finish(page)
    press(page, "Add route")
    choose(page, "Go to", "Read the claim")
    shows(page, "This makes a loop")
    finish(page)

    press(page, "Add step")
    fill(page, "Title", "Pay")
    choose(page, "Kind", "Tool")
    choose(page, "Tool", "email.send_message")
    finish(page, "Add")
    shows(page, "Add argument")
    for argument, text in {"to": "payroll@example.com", "body": "Thanks", "subject": "Please pay"}.items():
        fill(page, argument, text, page)
    page.get_by_role("button", name="Insert").nth(1).click()
    press(page, "amount, from Read the claim", "menuitem")
    expect(page.get_by_role("textbox", name="subject")).to_have_value(STEPS["pay"]["args"]["subject"])

    press(page, "Add step")
    fill(page, "Title", "Manager approves")
    choose(page, "Kind", "Approval")
    choose(page, "Comes after", "Read the claim")
    choose(page, "When", "If a field is above")
    choose(page, "Field", "amount")
    choose(page, "Comparison", "is above")
    fill(page, "Value", "500")
    finish(page, "Add")
    press(page, "Write one")
    fill(page, "Say to the customer", "It will be paid.", page)
    shows(page, "Every route leads to a step")


def ask_whether_a_payout_can_go_out_unapproved(page):
    press(page, "Guarantees", "radio")
    press(page, "Add guarantee")
    choose(page, "This step or tool", "Pay")
    choose(page, "Runs only after one of", "Manager approves")
    fill(page, "Name", "No payout unapproved")
    finish(page)
    shows(page, "“Pay” can run without “Manager approves”")
    press(page, "Show me how", "link")
    expect(part(page, "answer:3")).to_have_attribute("data-state", "taken")
    shows(page, "which is not above 500")

    press(page, "Playbooks", "link")
    shows(page, "Fields of its answer")
    press(page, "Guarantees", "radio")
    shows(page, "What must always hold")
    press(page, "Edit")
    choose(page, "Runs only after one of", "Read the claim → Pay")
    fill(page, "Name", "No large payout unapproved")
    finish(page)
    shows(page, "No problems")
    expect(page.get_by_text("Holds")).to_be_visible()


def ask_what_happens_if_the_payment_fails(page):
    inspector = page.locator(".st-key-inspector")
    press(page, "Simulate", "link")
    shows(page, "1 guarantee holds")
    expect(page.get_by_text("Breaks:")).to_have_count(0)
    part(page, "answer").click()
    fill(page, "amount", "900", inspector)
    expect(part(page, "manager_approves")).to_have_attribute("data-state", "pass")
    part(page, "pay").click()
    shows(page, "Block means: it fails.")
    inspector.get_by_role("radio", name="Block").click()
    expect(inspector).to_contain_text("so the run ends blocked")
    press(page, "Save as scenario")
    fill(page, "Name", "Payroll is down")
    finish(page)

    press(page, "Edit", "link")
    press(page, "Add step")
    fill(page, "Title", "Hand to finance")
    choose(page, "Kind", "Handoff")
    choose(page, "When", "If it fails")
    finish(page, "Add")
    shows(page, "“Payroll is down” no longer goes as it was saved")
    press(page, "Show me how", "link")
    expect(part(page, "hand_to_finance")).to_have_attribute("data-state", "handed_off")
    press(page, "Accept the new path")
    expect(page.get_by_role("button", name="Accept the new path")).to_have_count(0)


def test_a_product_owner_builds_a_playbook_by_form_and_learns_what_could_happen(page, serve, store, actor):
    page.goto(serve())
    # The first page of a new store installs the templates, which a busy machine takes long over.
    expect(page.get_by_text("Timeline")).to_be_visible(timeout=120_000)
    build(page)
    ask_whether_a_payout_can_go_out_unapproved(page)
    ask_what_happens_if_the_payment_fails(page)
    press(page, "Routes", "tab")
    press(page, "Cover the rest")
    shows(page, "6 of 6 routes covered")
    press(page, "Playbooks", "link")
    press(page, "Publish…")
    shows(page, "3 scenarios pass.")
    shows(page, "No model is named.")
    press(page, "Mend it")
    expect(page.get_by_role("main").get_by_role("link", name="Settings")).to_be_visible()

    playbook = parse_playbook(read_file(store, actor, "playbook", "expense-claims").text)
    data = playbook.document.data
    assert (data["title"], data["connections"], data["steps"]) == ("Expense claims", ["email"], STEPS)
    assert playbook.spec.guarantees[0].only_after == ["manager_approves", "answer:3"]
    assert playbook.scenarios[0].expect.path == ["answer", "manager_approves", "pay", "hand_to_finance"]
