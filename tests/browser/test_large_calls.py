"""Each stated limit at its edge, all the way to the reviewer."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import APPROVE, button, keep_screenshot, rows, select, sign_in, steady
from tests.support.client import ok, refund_call

ROOM = 4 * 2**20 - 400
EDGES = {
    "one long text": {"text": "word " * (ROOM // 5 - 2) + "THE-END"},
    "a text of escapes": {"text": '"' * (ROOM // 2 - 9) + "THE-END"},
    "a list of many": {"rows": [*[0] * (ROOM // 2 - 9), "THE-END"]},
    "many fields": {f"k{n:07}": 0 for n in range(ROOM // 13 - 2)} | {"last": "THE-END"},
    "the deepest nesting": '{"a":' * 63 + '"THE-END"' + "}" * 63,
}


@pytest.mark.parametrize("edge", EDGES)
def test_arguments_at_the_limit_are_shown_to_their_end_and_approved(page, server, bot, reviewer, thread, edge):
    pause = bot.submit(thread, refund_call(arguments=EDGES[edge]))
    sign_in(page, f"{server.url}/interruptions/{pause['id']}?q={thread}")
    page.wait_for_function("() => document.querySelector('.card .body')?.textContent.includes('THE-END')")
    steady(page)
    page.keyboard.press(APPROVE)
    if reviewer.pauses(thread, warned=True, compact=True):  # It could not be checked in full.
        button(page, "Approve anyway").click()
    page.locator(".card .pill", has_text="Approved, not claimed").wait_for()
    expect(page.locator("#connection")).to_have_text("Live")
    assert ok(bot.claim(pause), 201)["argumentsJson"] == pause["toolFeedbacks"][0]["argumentsJson"]


def test_large_calls_are_listed_live_edited_and_decided_together(inbox, bot, thread):
    quoted = {"amount": 100, "text": '"' * 1_200_000}
    edited = bot.submit(thread, refund_call(arguments=quoted))
    many = bot.submit(thread, *(refund_call(id=f"c{n}") for n in range(100)), messages=[{"role": "user"}] * 10_000)
    bot.submit(thread, refund_call(arguments={"order": "LATER"}))
    expect(rows(inbox)).to_contain_text(['"amount":100', "refund ×100", "LATER"])  # noqa: RUF001
    select(inbox, edited)
    keep_screenshot(inbox, "large-call")
    inbox.keyboard.type("e")
    inbox.keyboard.press("Control+a")
    inbox.keyboard.type("40")
    inbox.keyboard.press(APPROVE)
    expect(inbox.get_by_role("alertdialog")).to_contain_text("could not be checked")
    button(inbox, "Approve anyway").click()
    expect(rows(inbox)).to_have_count(2)
    assert ok(bot.claim(edited), 201)["arguments"] == quoted | {"amount": 40}

    inbox.keyboard.type("jxt")
    button(inbox, "Approve 100 calls").click()
    expect(rows(inbox)).to_have_count(1)
    assert bot.again(many)["status"] == "DECIDED"


def test_a_tab_that_has_missed_something_does_not_say_live(inbox, bot, reviewer, thread):
    pause = bot.submit(thread, refund_call(arguments={"text": "x" * 20_000}))
    select(inbox, pause)
    for view, unreachable in [("1", f"**/interruptions/{pause['id']}?*"), ("4", "**/interruptions?*")]:
        inbox.keyboard.press(view)
        inbox.route(unreachable, lambda route: route.abort())
        ok(reviewer.approve(pause) if view == "1" else bot.post(f"/interruptions/{pause['id']}/cancel"))
        expect(inbox.locator("#connection")).to_have_text("Catching up…")
        inbox.unroute(unreachable)
        expect(inbox.locator("#connection")).to_have_text("Live")
    expect(rows(inbox)).to_contain_text("Cancelled")
    expect(inbox.locator(".card .pill")).to_have_text("Cancelled")


def test_a_message_keeps_each_numbers_digits_by_the_quick_way_and_the_slow(page, server):
    numbers = ["0", "-0", "-7", "999999999999999", "-9007199254740993", "1.0", "-0.10", "1e2", "1E+400", "2.5e-7"]
    messages = [shape % number for number in numbers for shape in ('{"a":%s}', "[%s,1]", "[1, %s ]")]
    page.goto(server.url)
    again = """async (texts) => {
        const { parseMessage } = await import("/static/approvals/exactjson.js");
        return texts.map((text) => JSON.stringify(parseMessage(text)));
    }"""
    assert page.evaluate(again, messages) == [each.replace(" ", "") for each in messages]
