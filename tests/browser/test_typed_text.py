"""What a person has typed is not lost, and nothing is recorded under a name that their page does not show."""

from playwright.sync_api import expect

from tests.browser.conftest import button, keep_screenshot, rows, sign_in, sign_in_by_form, steady
from tests.support.client import ok, refund_call
from tests.support.server import PASSWORD
from tests.support.team import Settings


def open_call(page, server, pause, name="first"):
    sign_in(page, f"{server.url}/interruptions/{pause['id']}", name)
    steady(page)


def sign_out(page, name):
    button(page, name).click()
    button(page, "Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def sign_in_again(page, name):
    page.get_by_role("link", name="Sign in again").click()
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Sign in").click()


def test_a_reason_outlasts_a_colleagues_edit_a_precedents_link_and_a_restart(page, own_server, bot, second_reviewer):
    earlier = ok(second_reviewer.reject(bot.submit("earlier")))
    Settings(own_server).rules({"name": "two", "effect": "review", "approvals": 2})
    pause = bot.submit("now")
    open_call(page, own_server, pause)
    button(page, "Reject").click()
    page.get_by_label("Reason").fill("Ask the customer first")
    ok(second_reviewer.edit(pause, {"order": "A", "amount": 90}))
    expect(page.locator(".draft [role=alert]")).to_contain_text("was changed while you were typing, and still waits")
    keep_screenshot(page, "changed-while-typing")
    button(page, "Go on with the new version").click()

    page.locator(".precedents a").click()
    expect(page).to_have_url(f"{own_server.url}/interruptions/{earlier['id']}")
    page.go_back()
    expect(page.get_by_label("Reason")).to_have_value("Ask the customer first")

    steady(page)
    own_server.kill()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    button(page, "Reject call").click()
    expect(page.locator(".draft [role=alert]")).to_contain_text("Not connected")
    own_server.start()
    expect(page.locator(".draft [role=alert]")).to_be_hidden()
    steady(page)
    button(page, "Reject call").click()
    expect(page.locator(".card > header")).to_contain_text("Rejected")
    assert bot.call_of(pause)["reason"] == "Ask the customer first"


def test_after_a_sign_out_elsewhere_the_page_asks_to_sign_in_and_comes_back_with_the_edit(page, server, bot, thread):
    pause = bot.submit(thread, refund_call(schema={"properties": {"amount": {"type": "integer"}}}))
    open_call(page, server, pause)
    button(page, "Edit").click()
    page.get_by_label("amount").fill("60")
    page.get_by_label("Reason").fill("Only the mug")
    other = page.context.new_page()
    other.goto(f"{server.url}/chat")
    sign_out(other, "first")
    expect(page.locator("#session")).to_contain_text("You are signed out")
    expect(page.locator("#connection")).to_have_text("Signed out")
    expect(page.locator("body")).not_to_contain_text("API key")
    keep_screenshot(page, "signed-out")
    sign_in_again(page, "first")
    expect(page.get_by_label("amount")).to_have_value("60")
    steady(page)
    button(page, "Approve with changes").click()
    expect(page.locator(".card > header")).to_contain_text("Approved")
    assert (bot.call_of(pause)["arguments"]["amount"], bot.call_of(pause)["reason"]) == (60, "Only the mug")


def test_a_tab_records_nothing_once_another_has_signed_in_as_someone_else(page, server, bot, thread):
    pause = bot.submit(thread)
    open_call(page, server, pause)
    chat = page.context.new_page()
    chat.goto(f"{server.url}/chat")
    chat.get_by_label("Message").fill(thread)
    other = page.context.new_page()
    other.goto(f"{server.url}/chat")
    sign_out(other, "first")
    sign_in_by_form(other, server.url, "second")
    expect(page.locator("#session")).to_contain_text("now signed in as second, and this page is first's")
    button(page, "Approve").click()
    expect(page.locator(".card [role=alert]")).to_contain_text("nothing was sent")
    button(chat, "Send").click()
    expect(chat.locator("#toast")).to_contain_text("now signed in as second")
    assert bot.call_of(pause)["decisions"] == []
    assert ok(server.client("second").get("/runs", q=thread))["items"] == []
    chat.reload()
    expect(chat.get_by_label("Message")).to_have_value("")


def test_a_draft_of_the_rules_is_warned_about_and_outlasts_the_end_of_a_session(page, own_server, bot):
    Settings(own_server).rules({"name": "all", "effect": "review"})
    sign_in(page, f"{own_server.url}/settings/rules", "boss")
    text, alert = page.get_by_label("Rules, in TOML"), page.locator("form [role=alert]")
    rule = '[[rule]]\nname = "big"\ntool = "refund"\neffect = "deny"\nwhen = "{}"\n'
    for draft, warning in [
        ("", "all that are in force (1) would be removed"),
        (rule.format("500"), "reads nothing of the call"),
        (rule.format("args.amout > 5"), "Did you mean args.amount?"),
    ]:
        text.fill(draft)
        page.get_by_role("button", name="Put in force").click()
        expect(page.locator("form .banner.warn").first).to_contain_text(warning)
        expect(alert).to_contain_text("Nothing was changed yet")
    keep_screenshot(page, "rules-slip")
    assert own_server.sql("SELECT count(*) FROM approvals_ruleset") == [(1,)]

    text.fill(rule.format("args.amount >"))
    button(page, "Try the call").click()
    expect(page.locator("#try #fault")).to_be_in_viewport()

    text.fill(rule.format("args.amount > 5"))
    page.context.clear_cookies(name="sayso_session")
    page.get_by_role("button", name="Put in force").click()
    sign_in_again(page, "boss")
    expect(text).to_have_value(rule.format("args.amount > 5"))
    page.get_by_role("button", name="Put in force").click()
    expect(page.get_by_text("Version 2 is in force.")).to_be_visible()
    expect(page.get_by_text("what you typed before")).to_be_hidden()


def test_an_edit_that_was_put_away_still_stands_in_place_of_approve_after_a_reload(page, server, bot, thread):
    pause = bot.submit(thread)
    open_call(page, server, pause)
    button(page, "Edit").click()
    page.get_by_label("amount").fill("40")
    page.keyboard.press("Escape")
    page.goto(f"{server.url}/?q={thread}")
    page.get_by_label("Select refund").check()
    button(page, "Decide together").click()
    expect(page.locator("#together .card")).to_contain_text("You have an edit that is not sent.")
    page.keyboard.press("Escape")
    rows(page).click()
    expect(page.locator(".unsent ins")).to_have_text("40")
    expect(button(page, "Approve")).to_have_count(0)
    button(page, "Discard the edit").click()
    page.reload()
    expect(button(page, "Approve")).to_be_visible()
