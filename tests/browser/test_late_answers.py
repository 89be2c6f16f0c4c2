"""An answer from the server that comes late does not undo what has happened since."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.browser.conftest import button, rows, sign_in
from tests.browser.test_chat import say
from tests.support.client import ok
from tests.support.provider import answers, says
from tests.support.puppet import call, script

NOTE_REQUESTS = """() => {
    const realFetch = fetch;
    window.asked = [];
    window.fetch = (url, options) => (asked.push(url), realFetch(url, options));
}"""


@contextmanager
def answered_late(page, pattern):
    """Gives a function that has the server carry out the requests so far. The page hears of it after the block."""
    waiting, fetched = [], []
    is_holding = True

    def carry_out():
        while not waiting:
            page.wait_for_timeout(20)
        while waiting:
            route = waiting.pop(0)
            fetched.append((route, route.fetch()))

    page.route(pattern, lambda route: waiting.append(route) if is_holding else route.continue_())
    yield carry_out
    is_holding = False
    for route, response in fetched:
        route.fulfill(response=response)
    for route in waiting:
        route.continue_()
    # By the end of a later request, the page has had those answers.
    page.evaluate("fetch('/api/v1/agents').then((response) => response.text())")


def failed_chat(page, server, reviewer, thread, provider):
    provider.replies = [answers(400, {"error": "No credit"}), says("Hello")]
    run = reviewer.start("Go", thread, agent="talker")
    sign_in(page, f"{server.url}/chat?thread={thread}")
    expect(page.locator("#run")).to_contain_text("No credit")
    return run


def test_chat_follows_a_run_that_was_retried_elsewhere(page, server, reviewer, thread, provider):
    run = failed_chat(page, server, reviewer, thread, provider)
    ok(reviewer.post(f"/runs/{run['id']}/retry"))
    expect(page.locator("#run .assistant .text")).to_have_text("Hello")
    expect(button(page, "Retry")).to_have_count(0)


def test_a_retry_does_not_draw_its_conversation_over_another(page, server, reviewer, thread, provider):
    run = failed_chat(page, server, reviewer, thread, provider)
    with answered_late(page, "**/retry?*") as carry_out:
        button(page, "Retry").click()
        carry_out()
        button(page, "New conversation").click()
        page.evaluate(NOTE_REQUESTS)
    assert reviewer.run_of({"runId": run["id"]})["status"] == "COMPLETED"
    expect(page.locator(".message")).to_have_count(0)
    assert [url for url in page.evaluate("asked") if thread in url] == []


def test_a_sent_message_leaves_the_box_and_the_person_stays_where_they_have_gone(page, server, reviewer, thread):
    reviewer.start("Hello", thread)
    sign_in(page, f"{server.url}/chat?thread={thread}")
    expect(page.locator(".message")).to_have_count(2)
    with answered_late(page, "**/api/v1/runs?") as carry_out:
        say(page, "One")
        carry_out()
        button(page, "New conversation").click()
        page.keyboard.type("Two")
    expect(page.get_by_label("Message")).to_have_value("Two")
    expect(page).to_have_url(f"{server.url}/chat")
    page.reload()
    expect(page.get_by_label("Message")).to_have_value("Two")


def test_a_double_click_takes_a_message_back_once(page, server, reviewer, thread):
    reviewer.pause(script(call("odd")), thread)
    reviewer.start("Later", thread, wait=0, onBusy="queue")
    sign_in(page, f"{server.url}/chat?thread={thread}")
    expect(button(page, "Approve")).to_be_visible()
    with answered_late(page, "**/cancel?*") as carry_out:
        button(page, "Take back").dblclick()
        carry_out()
    expect(page.locator(".queued")).to_have_count(0)
    expect(page.get_by_label("Message")).to_have_value("Later")


def test_a_stopped_conversation_still_says_that_an_outcome_is_unknown(page, server, reviewer, thread):
    pause = reviewer.pause(script(call("doubt")), thread)
    ok(reviewer.approve(pause))
    reviewer.next_pause(thread, unknown=True)
    ok(reviewer.post(f"/runs/{pause['runId']}/cancel"))
    with answered_late(page, f"**/interruptions/{pause['id']}?*"):
        sign_in(page, f"{server.url}/chat?thread={thread}")
        expect(page.locator(".standing")).to_contain_text("Stopped.")
    expect(page.locator(".standing")).to_contain_text("Nobody knows whether it took effect")


def test_a_call_that_is_erased_while_it_is_read_does_not_come_back(page, server, bot, admin, thread):
    pause = bot.submit(thread)
    sign_in(page, f"{server.url}/?q={thread}")
    with answered_late(page, f"**/interruptions/{pause['id']}?*") as carry_out:
        rows(page).click()
        carry_out()
        assert admin.http.delete(f"/threads/{thread}?owner=bot").status_code == 204
        expect(page.locator("#detail")).to_contain_text("erased its thread")
    expect(page.locator("#detail .card")).to_have_count(0)
