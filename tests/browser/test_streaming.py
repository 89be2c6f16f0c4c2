from playwright.sync_api import expect

from tests.api.test_risk_notes import RATING, REFUND, turn_on
from tests.browser.conftest import accessibility_faults, button, select, sign_in
from tests.browser.test_chat import say
from tests.library.test_scanning import OBJECT, OTHER
from tests.support.provider import Latch, answers, calls, chunk, says, stalls, streams

FOLLOW = """id => {
    window.heard = [];
    window.source = new EventSource(`/api/v1/runs/${id}/events`);
    for (const type of ["node", "token", "interruption", "warning", "progress", "result", "complete"])
        source.addEventListener(type, event => heard.push(JSON.parse(event.data)));
}"""


def chat_with(page, server, agent):
    sign_in(page, f"{server.url}/chat")
    expect(page.get_by_label("Message")).to_be_enabled()
    page.get_by_label("Agent").select_option(agent)
    say(page, "Go")
    return page.locator("#run .assistant .text")


def wait_until(page, condition):
    for _ in range(400):
        if page.evaluate(condition):
            return
        page.wait_for_timeout(50)
    raise AssertionError(condition)


def test_an_event_source_reconnects_through_a_restart_with_no_repeat_and_no_gap(
    inbox, own_server, bot, reviewer, provider
):
    provider.replies = [calls("refund", order="A", amount=1), says("All ", "done")]
    pause = bot.pause("Refund", agent="talker")
    inbox.evaluate(FOLLOW, pause["runId"])
    wait_until(inbox, "heard.length === 3")
    own_server.restart()
    reviewer.approve(pause)
    # After COMPLETE it reconnects once more, and the 204 tells it to stop.
    wait_until(inbox, "source.readyState === EventSource.CLOSED")
    assert inbox.evaluate("heard") == bot.events(pause["runId"])


def test_text_comes_as_it_is_written_and_survives_a_reload(page, server, provider):
    provider.replies = [streams(chunk(content="Once <b>"), latch := Latch(), chunk("stop", content="upon a time"))]
    answer = chat_with(page, server, "talker")
    expect(answer).to_have_text("Once <b>")
    page.reload()
    expect(answer).to_have_text("Once <b>")
    expect(button(page, "Stop")).to_be_visible()
    latch.set()
    expect(button(page, "Send")).to_be_visible()
    expect(page.locator(".message .text")).to_have_text(["Go", "Once <b>upon a time"])


def test_a_retried_answer_is_shown_once(page, server, provider):
    second = streams(chunk(content="Once upon a"), finish := Latch(), chunk("stop", content=" time"))
    provider.replies = [streams(chunk(content="Once upon"), drop := Latch()), second]
    answer = chat_with(page, server, "talker")
    expect(answer).to_have_text("Once upon")
    drop.set()
    expect(answer).to_have_text(["Once upon a"])
    finish.set()
    expect(answer).to_have_text(["Once upon a time"])


def test_a_restart_in_mid_answer_is_shown_and_the_text_comes_once(page, own_server, provider):
    provider.replies = [streams(chunk(content="Once upon"), stalls), says("Once upon a time")]
    answer = chat_with(page, own_server, "talker")
    expect(answer).to_have_text("Once upon")
    own_server.kill()
    expect(page.get_by_text("Reconnecting…")).to_be_visible()
    own_server.start()
    expect(answer).to_have_text(["Once upon a time"])
    expect(page.get_by_text("Reconnecting…")).to_be_hidden()


def test_stop_ends_the_models_call(page, server, provider):
    provider.replies = [streams(chunk(content="Once"), stalls)]
    expect(chat_with(page, server, "talker")).to_have_text("Once")
    button(page, "Stop").click()
    expect(page.locator("#run")).to_contain_text("Stopped.")
    assert provider.closed.wait(10)


def test_a_failed_run_can_be_retried(page, server, provider):
    provider.replies = [answers(400, {"error": "No credit"}), says("Hello")]
    answer = chat_with(page, server, "talker")
    expect(page.locator("#run")).to_contain_text("No credit")
    button(page, "Retry").click()
    expect(answer).to_have_text("Hello")
    expect(button(page, "Retry")).to_have_count(0)


def test_progress_a_repair_and_the_result_are_shown(page, server, provider):
    provider.replies = [says('{"level": "HIGH", "score": 0.1}'), says(OBJECT)]
    chat_with(page, server, "rater")
    expect(page.locator(".result")).to_contain_text("score0.920")
    for text in ("Reading the order", "Checking its history", "needs a score of 0.5"):
        expect(page.locator("#run")).to_contain_text(text)
    assert accessibility_faults(page) == []


def test_items_appear_one_by_one(page, server, provider):
    provider.replies = [streams(chunk(content=f"[{OTHER},"), latch := Latch(), chunk("stop", content=f"{OBJECT}]"))]
    chat_with(page, server, "lister")
    expect(page.locator("#run .fields")).to_have_count(1)
    latch.set()
    expect(page.locator(".result .fields")).to_have_count(2)
    expect(page.locator("#run .fields")).to_have_count(2)


def test_a_risk_note_streams_in_and_moves_no_button(page, own_server, bot, provider):
    turn_on(own_server, provider)
    explanation = streams(chunk(content="Check "), finish := Latch(), chunk("stop", content="the total. " * 80))
    provider.replies = [streams(rate := Latch(), chunk("stop", content=RATING)), explanation]
    sign_in(page, own_server.url)
    select(page, bot.pause(REFUND))
    note, place = page.get_by_role("group", name="A model's opinion"), button(page, "Approve").bounding_box()
    expect(note).to_contain_text("You need not wait")
    rate.set()
    expect(note).to_contain_text("It cannot be undoneCheck")
    finish.set()
    expect(note).to_contain_text("Check the total.")
    expect(note).to_contain_text("High risk")
    assert (button(page, "Approve").bounding_box(), accessibility_faults(page)) == (place, [])
