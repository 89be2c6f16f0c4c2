import re

from playwright.sync_api import expect

from tests.browser.conftest import button, confirm, keep_screenshot, sign_in
from tests.support.client import Client
from tests.support.keys import expire, keys_of, lifetime_days
from tests.support.ledger import eventually


def test_an_admin_sets_up_a_group_an_account_and_a_key_with_no_shell(page, own_server):
    sign_in(page, f"{own_server.url}/settings/groups", "boss")
    page.get_by_label("Name").fill(" finance ")
    button(page, "Add the group").click()
    expect(page.get_by_text("The group was added")).to_be_visible()
    page.goto(f"{own_server.url}/settings/accounts")
    page.get_by_label("Name").fill("FIRST")
    button(page, "Add the account").click()
    expect(page.get_by_role("alert").filter(has_text="already")).to_be_visible()
    page.get_by_label("Name").fill("clerk")
    page.get_by_label("Role").select_option("reviewer")
    page.get_by_label("finance").check()
    button(page, "Add the account").click()
    expect(page.get_by_label("finance")).to_be_checked()

    page.get_by_label("A new key expires").select_option("In 30 days")
    button(page, "Make a key").click()
    expect(page.get_by_text("No use recorded")).to_be_visible()
    clerk = Client(own_server.url, page.locator("#new-key").inner_text())
    assert clerk.get("/runs").status_code == 200
    [key] = eventually(lambda: [each for each in keys_of(own_server, "clerk") if each["lastUsedAt"]])
    assert lifetime_days(key) == 30
    page.reload()
    expect(page.get_by_text(re.compile(r"Expires \d.*Last used \d", re.DOTALL))).to_be_visible()
    keep_screenshot(page, "account")
    expect(button(page, "Revoke")).to_have_count(1)
    button(page, "Deactivate the account").click()
    confirm(page, "Deactivate")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Deactivated")
    assert clerk.get("/runs").status_code == 401
    button(page, "Activate the account").click()
    expect(button(page, "Deactivate the account")).to_be_visible()
    button(page, "Revoke").click()
    assert clerk.get("/runs").status_code == 200
    button(page, "Revoke the key").click()
    expect(page.get_by_text("It has none.", exact=True)).to_be_visible()
    assert clerk.get("/runs").status_code == 401
    for action in ("GROUP_ADDED", "ACCOUNT_ADDED", "KEY_ADDED", "ACCOUNT_CHANGED", "KEYS_REVOKED"):
        assert own_server.audited(action)[-1] == "boss"

    expire(own_server, own_server.key("bot"))
    page.goto(f"{own_server.url}/settings/accounts")
    expect(page.get_by_role("row").filter(has_text="1 expired")).to_have_count(1)
    keep_screenshot(page, "accounts")
    page.get_by_role("link", name="bot", exact=True).click()
    button(page, "Make a key").click()
    expect(page.get_by_text("Expired", exact=True)).to_be_visible()
    expect(page.get_by_text("Never expires")).to_be_visible()
    page.set_viewport_size({"width": 380, "height": 800})
    keep_screenshot(page, "expired-key")


def test_a_reviewer_reaches_no_admin_page(page, server):
    sign_in(page, server.url)
    expect(page.locator("#connection")).to_have_text("Live")
    for path in (
        "inspector",
        "inspector/thread",
        "overview",
        "settings/accounts",
        "settings/accounts/1",
        "settings/groups",
    ):
        assert page.goto(f"{server.url}/{path}").status == 403


def test_a_session_does_not_come_back_with_its_account(inbox, own_server):
    for flags in ([], ["--undo"]):
        assert own_server.command("deactivate", "first", *flags).returncode == 0
    assert inbox.request.get(f"{own_server.url}/api/v1/runs").status == 401


def test_a_question_holds_the_focus_and_can_be_declined_and_a_double_click_makes_one_key(page, server, thread):
    name = thread[-12:]
    sign_in(page, f"{server.url}/settings/accounts", "boss")
    page.get_by_label("Name").fill("no spaces allowed")
    page.get_by_label("Password").fill("a password to keep")
    button(page, "Add the account").click()
    expect(page.get_by_role("alert").filter(has_text="username")).to_be_visible()
    page.get_by_label("Name").fill(name)
    button(page, "Add the account").click()
    expect(page.get_by_text("Setting a new one signs the account out")).to_be_visible()

    page.wait_for_load_state()
    button(page, "Make a key").dblclick()
    expect(page.locator("#new-key")).to_be_visible()
    expect(button(page, "Revoke")).to_have_count(1)

    for decline in (lambda: page.keyboard.press("Escape"), lambda: confirm(page, "Cancel")):
        button(page, "Deactivate the account").click()
        expect(page.get_by_role("dialog")).to_contain_text(f"Deactivate {name}?")
        for key, focused in [("Tab", "Deactivate"), ("Tab", "Cancel"), ("Shift+Tab", "Deactivate")]:
            page.keyboard.press(key)
            expect(button(page.get_by_role("dialog"), focused)).to_be_focused()
        keep_screenshot(page, "question")
        decline()
    assert server.sql("SELECT is_active FROM approvals_account WHERE username = ?", name) == [(True,)]


def test_nothing_can_be_destroyed_before_the_page_is_able_to_ask(page, server):
    page.route("**/approvals/forms.js", lambda route: route.abort())
    sign_in(page, f"{server.url}/settings/accounts/1", "boss")
    expect(button(page, "Deactivate the account")).to_be_disabled()


def test_no_word_is_broken_inside_a_tables_cell(page, server):
    page.set_viewport_size({"width": 300, "height": 700})
    sign_in(page, f"{server.url}/settings/accounts", "boss")
    lines = "cell => { const all = new Range(); all.selectNodeContents(cell); return all.getClientRects().length }"
    assert page.get_by_role("cell", name="Reviewer").first.evaluate(lines) == 1
