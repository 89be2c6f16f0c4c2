import pytest
from playwright.sync_api import expect

from tests.browser.conftest import APPROVE, button, rows, select, sign_in, steady
from tests.support import services
from tests.support.client import answer, as_its_owner_sees, at_once, ok
from tests.support.cluster import Cluster
from tests.support.puppet import call, script


def refund(order):
    return script(call("refund", order=order, amount=100))


def listed(page):
    return rows(page).evaluate_all("links => links.map(link => link.dataset.id)")


def test_calls_come_and_go_without_touching_the_selection_or_the_typing(inbox, bot, second_reviewer):
    first, mine = bot.pause(refund("A")), bot.pause(refund("B"))
    expect(inbox).to_have_title("(2) Inbox · Sayso")
    select(inbox, mine)
    button(inbox, "Reject").click()
    inbox.keyboard.type("Half a th")
    second_reviewer.approve(first)
    third = bot.pause(refund("C"))
    expect(rows(inbox).last).to_contain_text("order: C")
    inbox.keyboard.type("ought")
    reason = inbox.get_by_label("Reason")
    expect(reason).to_have_value("Half a thought")
    assert (listed(inbox), inbox.url.endswith(mine["id"])) == ([mine["id"], third["id"]], True)

    select(inbox, third)
    select(inbox, mine)
    second_reviewer.approve(mine)
    expect(inbox.locator(".timeline")).to_contain_text("second approved")
    expect(reason).to_have_value("Half a thought")
    expect(button(inbox, "Reject call")).to_be_disabled()
    expect(inbox).to_have_title("(1) Inbox · Sayso")


def test_no_key_or_click_lands_on_a_call_that_has_just_appeared(inbox, bot, reviewer):
    inbox.clock.install()
    inbox.clock.pause_at("2100-01-01")
    pause = bot.pause(refund("A"))
    expect(rows(inbox)).to_have_count(1)
    for key in (APPROVE, "j", APPROVE):
        inbox.keyboard.press(key)
    button(inbox, "Approve").click(force=True)
    expect(inbox.locator("#toast")).to_contain_text("only just changed")
    assert as_its_owner_sees(reviewer.again(pause)) == pause
    inbox.clock.run_for(600)
    inbox.keyboard.press(APPROVE)
    expect(inbox.locator(".answer")).to_be_visible()


def test_a_key_does_not_pass_on_to_the_next_call_when_a_colleague_decides(inbox, bot, second_reviewer):
    pause = bot.pause(script([call("refund", order=order, amount=1) for order in "AB"]))
    select(inbox, pause)
    second_reviewer.decide(pause, answer(pause, "REJECTED"))
    expect(inbox.locator(".timeline")).to_contain_text("second rejected")
    steady(inbox)
    inbox.keyboard.press(APPROVE)
    expect(inbox.locator("#toast")).to_contain_text("no longer waiting")
    assert bot.call_of(pause, 1)["result"] is None


def test_after_a_dropped_socket_the_page_equals_a_fresh_one(inbox, own_server, bot, second_reviewer):
    kept, decided = bot.pause(refund("A")), bot.pause(refund("B"))
    select(inbox, decided)
    inbox.context.set_offline(True)
    expect(inbox.locator("#connection")).to_have_text("Reconnecting…")
    own_server.restart()
    second_reviewer.reject(decided)
    bot.told(decided)
    new = bot.pause(refund("C"))
    inbox.context.set_offline(False)
    expect(inbox.locator(".answer")).to_be_visible()
    assert listed(inbox) == [kept["id"], new["id"]]

    fresh = inbox.context.new_page()
    fresh.goto(inbox.url)
    expect(fresh.locator("main")).to_have_text(inbox.locator("main").text_content())
    expect(fresh).to_have_title(inbox.title())


def test_a_decision_made_while_disconnected_is_not_sent_later(inbox, own_server, reviewer, pending_refund):
    select(inbox, pending_refund)
    own_server.kill()
    expect(inbox.locator("#connection")).to_have_text("Reconnecting…")
    button(inbox, "Approve").click()
    expect(inbox.locator(".card")).to_contain_text("Not connected, so nothing was sent.")
    own_server.start()
    expect(inbox.locator("#connection")).to_have_text("Live")
    assert as_its_owner_sees(reviewer.again(pending_refund)) == pending_refund


def test_an_ended_session_is_shown_as_such(inbox, own_server, bot):
    own_server.sql("DELETE FROM django_session")
    bot.pause(refund("A"))
    expect(inbox.locator("#connection")).to_contain_text("Signed out")
    expect(rows(inbox)).to_have_count(0)


def test_search_and_filters_stay_live_and_survive_a_reload(inbox, bot):
    bot.pause(refund("LAMP-1"))
    bot.pause(refund("DESK-1"), agent="second")
    inbox.keyboard.press("/")
    inbox.keyboard.type("lamp")
    expect(rows(inbox)).to_contain_text(["LAMP-1"])
    bot.pause(refund("LAMP-2"), agent="second")
    expect(rows(inbox).locator(".gist")).to_have_text(["order: LAMP-1 · amount: 100", "order: LAMP-2 · amount: 100"])
    inbox.get_by_label("Agent").select_option("second")
    inbox.reload()
    expect(rows(inbox).locator(".gist")).to_have_text(["order: LAMP-2 · amount: 100"])
    inbox.get_by_label("Tool").select_option("ship")
    expect(inbox.locator("#list-note")).to_have_text("No call matches.")


def test_a_long_queue_is_shown_a_page_at_a_time(inbox, bot):
    at_once(*[lambda: [bot.pause(refund("A")) for _ in range(26)]] * 4)
    inbox.reload()
    expect(inbox).to_have_title("(104) Inbox · Sayso")
    expect(rows(inbox)).to_have_count(100)
    button(inbox, "Show more").click()
    expect(rows(inbox)).to_have_count(104)
    expect(button(inbox, "Show more")).to_be_hidden()


def test_an_erased_call_leaves_the_list_and_the_pane(inbox, admin, pending_refund, thread):
    select(inbox, pending_refund)
    admin.http.delete(f"/threads/{thread}?owner=bot")
    expect(inbox.locator("#detail")).to_contain_text("erased its thread")
    expect(rows(inbox)).to_have_count(0)
    expect(inbox).to_have_title("Inbox · Sayso")


@pytest.mark.postgres
def test_a_paged_inbox_keeps_its_place_while_redis_is_away(page, store_with_accounts, tmp_path):
    with services.Redis() as redis:
        first = store_with_accounts.copy(tmp_path / "server", SAYSO_REDIS_URL=redis.url)
        with Cluster(first, servers=2, workers=0) as cluster:
            far_bot, far_reviewer = (cluster.servers[1].client(name) for name in ("bot", "second"))
            pauses = [far_bot.submit(f"thread {number}") for number in range(110)]
            sign_in(page, first.url)
            button(page, "Show more").click()
            expect(rows(page)).to_have_count(110)
            rows(page).last.scroll_into_view_if_needed()
            redis.crash()
            for gone, pause in enumerate([pauses[0], pauses[105]], 1):
                ok(far_reviewer.reject(pause))
                expect(rows(page)).to_have_count(110 - gone)
                expect(rows(page).last).to_be_in_viewport()
