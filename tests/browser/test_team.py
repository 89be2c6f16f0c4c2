import pytest
from playwright.sync_api import expect

from tests.browser.conftest import accessibility_faults, button, keep_screenshot, rows, select, sign_in, steady
from tests.support.client import ok, refund_call
from tests.support.puppet import call, script
from tests.support.receivers import HttpReceiver
from tests.support.team import LARGE, Settings, refund, toml


@pytest.fixture
def settings(own_server):
    settings = Settings(own_server)
    settings.post("/settings/groups", name="finance")
    for name in ("first", "second"):
        settings.groups(name, "finance")
    return settings


def test_two_reviewers_reach_a_quorum_after_one_of_them_edits(
    settings, inbox, browser, own_server, bot, reviewer, thread, ledger
):
    settings.rules(LARGE | {"approvals": 2, "four_eyes": True, "expires_seconds": 7200})
    ok(reviewer.reject(bot.pause(refund(900)), "Above the order's total"))
    pause = bot.pause(refund(600), thread)
    with browser.new_context(color_scheme="dark") as context:
        other = context.new_page()
        sign_in(other, own_server.url, "second")
        for page in (inbox, other):
            select(page, pause)
        expect(inbox.locator(".company")).to_have_text("second is also here")
        for text in ("args.amount > 500", "0 of 2", "first, second", "1 h 59 min", "Above the order's total"):
            expect(inbox.locator("#detail")).to_contain_text(text)
        inbox.keyboard.press("e")
        inbox.get_by_label("amount").fill("550")
        button(inbox, "Approve with changes").click()
        expect(inbox.locator(".card")).to_contain_text("You have approved this. It waits for someone else.")
        expect(button(inbox, "Approve")).to_have_count(0)
        expect(other.locator(".terms")).to_contain_text("1 of 2: first")
        expect(other.locator(".card ins")).to_have_text("550")
        assert (ledger.entries, accessibility_faults(inbox), accessibility_faults(other)) == ([], [], [])
        keep_screenshot(other, "quorum")
        steady(other)
        button(other, "Approve").click()
        expect(inbox.locator(".timeline")).to_contain_text("Refunded 550 on A.")
    expect(inbox.locator(".company")).to_have_text("")
    assert ledger.entries == [("refund", "A", 550)]


def test_a_call_leaves_the_open_page_of_one_it_is_no_longer_for(settings, inbox, bot, thread):
    settings.rules(LARGE | {"groups": ["directors"]}, {"name": "rest", "effect": "review", "groups": ["finance"]})
    edited, other = bot.pause(refund(40), thread), bot.pause(refund(50))
    select(inbox, edited)
    inbox.keyboard.press("e")
    inbox.get_by_label("amount").fill("4000")
    button(inbox, "Approve with changes").click()
    expect(inbox.locator("#detail")).to_contain_text("other reviewers")
    inbox.get_by_label("History").click()
    expect(inbox.locator("#elsewhere")).to_contain_text("You edited refund")
    keep_screenshot(inbox, "elsewhere")
    inbox.get_by_label("Waiting").click()
    select(inbox, other)
    settings.groups("first")
    expect(rows(inbox)).to_have_count(0)
    expect(inbox.locator(".card")).to_have_count(0)


def test_an_admin_is_shown_a_call_that_cannot_be_decided(settings, page, own_server, bot):
    settings.rules(LARGE | {"approvals": 3})
    pause = bot.pause(refund(600))
    sign_in(page, f"{own_server.url}/interruptions/{pause['id']}", "boss")
    expect(rows(page)).to_contain_text("Cannot be decided")
    expect(page.locator(".card")).to_contain_text("This is for finance to decide.")
    keep_screenshot(page, "stuck")
    settings.groups("boss", "finance")
    expect(rows(page)).to_contain_text("0 of 3")
    expect(button(page, "Approve")).to_be_visible()


def test_selected_calls_are_decided_together_and_one_that_changed_is_not(settings, inbox, bot, second_reviewer, thread):
    settings.rules(LARGE | {"approvals": 2})
    pauses = [
        bot.submit(thread, refund_call(arguments={"order": f"A-{amount}", "amount": amount}))
        for amount in (1, 2, 600, 4)
    ]
    expect(rows(inbox)).to_have_count(4)
    for box in inbox.locator("#list input").all()[:3]:
        box.check()
    inbox.keyboard.press("t")
    expect(inbox.locator("#together .card")).to_contain_text(["A-1", "A-2", "A-600"])
    ok(second_reviewer.edit(pauses[2], {"order": "A-600", "amount": 9000}))
    expect(button(inbox, "Approve 3 calls")).to_be_enabled()
    assert accessibility_faults(inbox) == []
    keep_screenshot(inbox, "together")
    button(inbox, "Approve 3 calls").click()
    expect(inbox.locator("#together")).to_contain_text("1 could not be recorded")
    assert [bot.again(each)["status"] for each in pauses] == ["DECIDED", "DECIDED", "PENDING", "PENDING"]


def test_a_reviewer_who_asks_is_notified_while_away(inbox, own_server, bot):
    inbox.add_init_script("""
        window.shown = [];
        window.Notification = class {
          static permission = "granted";
          static requestPermission = async () => "granted";
          constructor(title, { body }) { shown.push([title, body]); }
        };
        document.hasFocus = () => false;
    """)
    inbox.reload()
    expect(inbox.locator("#connection")).to_have_text("Live")
    bot.pause(refund(1))
    expect(rows(inbox)).to_have_count(1)
    button(inbox, "first").click()
    button(inbox, "Notify me of new calls").click()
    expect(button(inbox, "Stop notifying me")).to_be_visible()
    bot.pause(refund(2))
    expect(rows(inbox)).to_have_count(2)
    assert inbox.evaluate("shown") == [["Waiting: refund", "puppet for bot"]]


def test_an_admin_tries_a_draft_replays_calls_under_it_and_puts_it_in_force(settings, page, own_server, bot):
    bot.pause(refund(600))
    bot.pause(refund(5))
    bot.start(script(call("read", path="<b>secret</b>")))
    sign_in(page, f"{own_server.url}/settings/rules", "boss")
    draft = toml(LARGE | {"approvals": 2}, {"name": "no reading", "tool": "read", "effect": "deny"})
    page.get_by_label("Rules, in TOML").fill(draft.replace("approvals", "aprovals"))
    button(page, "Put in force").click()
    expect(page.locator("#fault")).to_contain_text('Rule 1, "large": There is no key "aprovals"')
    page.get_by_label("Rules, in TOML").fill(draft)
    page.get_by_label("Tool", exact=True).fill("refund")
    page.get_by_label("Arguments").fill('{"amount": 500.01}')
    page.get_by_label("Tool", exact=True).press("Enter")
    expect(page.locator("#ruling")).to_contain_text("2 of finance")
    button(page, "Replay stored calls").click()
    expect(page.locator("#replay h2")).to_have_text("2 of the latest 3 calls would go differently")
    expect(page.locator("#replay")).to_contain_text("<b>secret</b>")
    assert (own_server.sql("SELECT count(*) FROM approvals_ruleset"), accessibility_faults(page)) == ([(0,)], [])
    keep_screenshot(page, "replay")
    settings.rules({"name": "a colleague's", "effect": "deny"})
    button(page, "Put in force").click()
    expect(page.locator("#fault")).to_contain_text("Someone has changed the rules")
    button(page, "Put in force").click()
    expect(page.get_by_text("Version 2 is in force.")).to_be_visible()
    assert own_server.command("dumprules").stdout == draft
    page.get_by_role("link", name="Version 1").click()
    expect(page.get_by_label("Rules, in TOML")).to_have_value(toml({"name": "a colleague's", "effect": "deny"}))


def test_an_admin_adds_a_destination_and_sees_its_test_fail(page, own_server, request):
    request.addfinalizer((receiver := HttpReceiver()).close)
    receiver.statuses = [302]
    sign_in(page, f"{own_server.url}/settings/notices", "boss")
    page.get_by_label("Channel").select_option("Webhook")
    page.get_by_label("Address").fill(receiver.url)
    button(page, "Add the destination").click()
    expect(page.locator("#secret")).to_contain_text("whsec_")
    receiver.may_answer.clear()
    button(page, "Send a test").click()
    expect(page.locator("#latest")).to_contain_text("Sending")
    receiver.may_answer.set()
    expect(page.locator("#latest")).to_contain_text("It answered 302. Redirects are not followed.")
    assert accessibility_faults(page) == []
    keep_screenshot(page, "notices")
    button(page, "Remove").click()
    button(page, "Remove the destination").click()
    expect(page.get_by_text("No notices are sent yet.")).to_be_visible()
