from playwright.sync_api import expect

from tests.browser.conftest import button, sign_in
from tests.support.client import Client


def test_an_admin_sets_up_a_group_an_account_and_a_key_with_no_shell(page, own_server):
    sign_in(page, f"{own_server.url}/settings/groups", "boss")
    page.get_by_label("Name").fill(" finance ")
    button(page, "Add the group").click()
    page.goto(f"{own_server.url}/settings/accounts")
    page.get_by_label("Name").fill("FIRST")
    button(page, "Add the account").click()
    expect(page.get_by_role("alert")).to_contain_text("already")
    page.get_by_label("Name").fill("clerk")
    page.get_by_label("Role").select_option("reviewer")
    page.get_by_label("finance").check()
    button(page, "Add the account").click()
    expect(page.get_by_label("finance")).to_be_checked()

    button(page, "Make a key").click()
    clerk = Client(own_server.url, page.locator("#new-key").inner_text())
    assert clerk.get("/runs").status_code == 200
    page.reload()
    expect(button(page, "Revoke")).to_have_count(1)
    button(page, "Deactivate the account").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Deactivated")
    assert clerk.get("/runs").status_code == 401
    button(page, "Activate the account").click()
    button(page, "Revoke").click()
    assert clerk.get("/runs").status_code == 200
    button(page, "Revoke the key").click()
    expect(page.get_by_text("It has none.", exact=True)).to_be_visible()
    assert clerk.get("/runs").status_code == 401
    for action in ("GROUP_ADDED", "ACCOUNT_ADDED", "KEY_ADDED", "ACCOUNT_CHANGED", "KEYS_REVOKED"):
        assert own_server.audited(action)[-1] == "boss"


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
