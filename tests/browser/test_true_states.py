"""The inbox and Chat say what is so."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import APPROVE, button, keep_screenshot, rows, select, sign_in, sign_in_by_form, steady
from tests.support.client import answer, ok, refund_call
from tests.support.puppet import call, script
from tests.support.team import Settings


def chat(page, server, thread, text):
    """As `first`, who then owns the thread, so that `second` decides."""
    pause = server.client("first").pause(text, thread)
    sign_in(page, f"{server.url}/chat?thread={thread}")
    expect(page.locator("#run")).to_contain_text("is waiting for a person")
    return pause


def test_chat_says_that_a_tool_runs_and_what_it_did_when_stopped(page, server, second_reviewer, thread, ledger):
    ok(second_reviewer.approve(chat(page, server, thread, script(call("slow")))))
    run = page.locator("#run")
    expect(run).to_contain_text("slow was approved, and is running")
    button(page, "Stop").click()
    expect(run).to_contain_text("Stopping after the tool")
    keep_screenshot(page, "chat-stopping")
    ledger.release()
    for _ in ("live", "after a reload"):
        expect(run).to_contain_text(re.compile("Finished at last.*Stopped", re.DOTALL))
        expect(run).not_to_contain_text("waiting for a person")
        page.reload()
    expect(page.locator("#threads option", has_text='[[{"name":"slow"').first).to_be_attached()


def test_a_tool_that_a_crash_cut_off_is_called_unknown_and_counted(page, own_server, second_reviewer, thread, ledger):
    ok(second_reviewer.approve(chat(page, own_server, thread, script(call("slow")))))
    expect(page.locator("#run")).to_contain_text("is running")
    own_server.restart()
    expect(page.locator("#run")).to_contain_text("Nobody knows whether it took effect")
    expect(page.locator("#run")).not_to_contain_text("tried again")
    keep_screenshot(page, "chat-unknown")
    page.goto(own_server.url)
    expect(page.locator("#unknown")).to_have_text("1")
    ok(second_reviewer.settle(second_reviewer.next_pause(thread), "SUCCEEDED"))
    expect(page.locator("#unknown")).to_be_hidden()


def test_a_row_counts_its_decided_calls_and_history_leads_with_the_latest_decision(page, server, bot, reviewer, thread):
    two = bot.submit(thread, refund_call(arguments={"text": "word " * 60}), refund_call(id="c2"))
    later = bot.submit(thread, refund_call(name="later"))
    sign_in(page, f"{server.url}/?q={thread}", "second")
    ok(reviewer.decide(two, answer(two, "APPROVED")))
    expect(rows(page).first).to_contain_text("1 of 2 decided")
    expect(rows(page).first).not_to_contain_text("Approved")
    expect(rows(page).first.locator(".gist")).to_have_text(re.compile("…$"))
    ok(server.client("boss").approve(later))
    ok(reviewer.decide(two, answer(two, "REJECTED", 1, reason="Paid twice")))
    page.locator("#filters").get_by_text("History").click()
    expect(rows(page).locator(".decider")).to_have_text(["first: Paid twice", "boss"])
    keep_screenshot(page, "history")
    rows(page).first.click()
    page.keyboard.press("j")
    expect(page.locator("#detail h2")).to_have_text("later")


def test_an_edit_that_leaves_a_two_person_rule_says_so_before_it_is_sent(inbox, own_server, bot, thread, ledger):
    large = {"name": "large", "tool": "refund", "when": "args.amount > 1000", "effect": "review", "approvals": 2}
    Settings(own_server).rules({"name": "never", "when": "args.amount == 7", "effect": "deny"}, large)
    pause = bot.pause(script(call("refund", order="A", amount=1200)), thread)
    select(inbox, pause)
    button(inbox, "Edit").click()
    inbox.get_by_label("amount").fill("7")
    expect(inbox.locator(".ruling")).to_contain_text('The rule "never" denies it')
    inbox.get_by_label("amount").fill("1000")
    inbox.keyboard.press(APPROVE)
    expect(inbox.locator(".ruling")).to_have_text(
        "With this edit no rule applies, in place of “large”. It will run on your approval alone."
    )
    keep_screenshot(inbox, "ruling")
    expect(inbox.locator(".draft [role=alert]")).to_contain_text("nothing was sent yet")
    assert bot.call_of(pause)["version"] == 1
    steady(inbox)
    inbox.keyboard.press(APPROVE)
    assert bot.told(ok(bot.get(f"/interruptions/{pause['id']}", wait=20)))
    assert ledger.entries == [("refund", "A", 1000)]


def test_ticks_outlast_a_search_and_escape_clears_it_and_stops_deciding_together(page, server, bot, thread):
    frames = []

    def hold_decisions(socket):
        upstream = socket.connect_to_server()
        socket.on_message(lambda frame: frames.append((upstream, frame)) if "decide" in frame else upstream.send(frame))

    page.route_web_socket(re.compile("/ws/"), hold_decisions)
    pauses = [bot.submit(thread, refund_call(arguments={"order": name})) for name in ("apple", "pear", "plum")]
    sign_in(page, f"{server.url}/?q={thread}")
    expect(rows(page)).to_have_count(3)
    for box in page.locator("#list input").all():
        box.check()
    page.get_by_label("Search calls").fill(f"{thread} plum")
    expect(page.locator("#ticked-count")).to_have_text("3 selected, 2 not in this list")
    button(page, "Decide together").click()
    button(page, "Approve 3 calls").click()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    [(upstream, frame)] = frames
    upstream.send(frame)
    expect(page.locator("#toast")).to_have_text("Stopped. 1 of 3 were sent, and the rest still wait.")
    assert [bot.again(each)["status"] for each in pauses] == ["DECIDED", "PENDING", "PENDING"]
    page.get_by_label("Search calls").press("Escape")
    expect(page.get_by_label("Search calls")).to_have_value("")
    expect(page).to_have_url(f"{server.url}/")


def test_an_address_with_filters_that_the_page_does_not_know_says_so(page, server, bot, thread):
    bot.submit(thread)
    sign_in_by_form(page, f"{server.url}/?q={thread}&tool=unheard-of&colour=red", "boss")
    expect(page.locator("#list-note")).to_have_text("No call matches.")
    expect(page.locator("#filter-note")).to_contain_text("colour=red")
    page.goto(f"{server.url}/inspector?status=LOST&from=someday")
    expect(page.locator("#filter-note")).to_contain_text("from=someday")
    expect(page.locator("#fault")).to_contain_text('"LOST" is not one of')
    assert page.evaluate("fault.compareDocumentPosition(runs) === Node.DOCUMENT_POSITION_FOLLOWING")

    page.goto(f"{server.url}/overview")
    page.get_by_label("Period").select_option("30")
    page.reload()
    expect(page.get_by_label("Period")).to_have_value("30")


def test_a_day_in_an_address_means_the_same_in_every_time_zone(browser, server, bot, thread):
    day = bot.start("Hello", thread)["createdAt"][:10]
    for zone in ("Pacific/Kiritimati", "Etc/GMT+12"):  # At any hour, one of these is on another day than UTC.
        with browser.new_context(timezone_id=zone) as context:
            page = context.new_page()
            sign_in(page, f"{server.url}/inspector?q={thread}&from={day}&to={day}", "boss")
            expect(page.locator("#rows tr")).to_have_count(1)


def test_nothing_of_an_erased_thread_stays_in_an_open_tab(page, server, admin, reviewer, thread):
    earlier = admin.submit(f"{thread}-earlier", refund_call(name=thread, arguments={"order": "private-order"}))
    ok(reviewer.approve(earlier))
    waiting = admin.submit(f"{thread}-waiting", refund_call(name=thread))
    admin.start("private-words", thread)
    sign_in(page, f"{server.url}/interruptions/{waiting['id']}", "boss")
    tabs = [page, page.context.new_page(), page.context.new_page()]
    tabs[1].goto(f"{server.url}/inspector/thread?owner=boss&id={thread}")
    tabs[2].goto(f"{server.url}/chat?thread={thread}")
    for tab in tabs:
        expect(tab.locator("main")).to_contain_text("private-")
    for name in (thread, f"{thread}-earlier"):
        assert admin.http.delete(f"/threads/{name}").status_code == 204
    for tab in tabs:
        expect(tab.locator("main")).not_to_contain_text("private-")
        assert "private-" not in tab.title()
