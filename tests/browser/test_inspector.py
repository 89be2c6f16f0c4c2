import json

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import button, sign_in
from tests.support.client import ok
from tests.support.puppet import call, script
from tests.support.teams import plan, refund


@pytest.fixture
def inspect(page, server, thread):
    def inspect():
        sign_in(page, f"{server.url}/inspector/thread?owner=bot&id={thread}", "boss")
        expect(page.locator("#connection")).to_have_text("Live")

    return inspect


def confirm(page, name):
    button(page.get_by_role("dialog"), name).click()


def tab(page, name):
    page.locator("#tabs").get_by_text(name).click()


def test_an_admin_finds_the_demos_wrong_order_corrects_it_and_is_asked_anew(page, demo):
    sign_in(page, f"{demo.start('demo').url}/inspector", *demo.printed_sign_in)
    page.get_by_label("Search").fill("SENT BACK")
    expect(page.locator("#rows tr")).to_have_count(1)
    page.locator("#rows a").click()
    expect(page.locator("#tab")).to_contain_text("A-1003")
    page.locator("#tree a", has_text="claim").last.click()
    expect(page.locator("#tab")).to_contain_text("Standing desk")

    button(page, "Edit the state").click()
    expect(page.get_by_role("dialog")).to_contain_text("The unfinished run is cancelled")
    for typed, said in [("{claim", "This is not JSON"), ('{"claim": {"order": 1}}', '"claim" does not fit its type')]:
        page.get_by_label("Values, as JSON").fill(typed)
        confirm(page, "Preview the edit")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(said)
    page.get_by_label("Values, as JSON").fill('{"claim": {"order_id": "A-1002"}}')
    confirm(page, "Preview the edit")
    expect(page.get_by_role("dialog")).to_contain_text("A-1003")
    expect(page.locator("#about")).to_contain_text("Interrupted")
    confirm(page, "Save the edit")
    expect(page.get_by_text("The edit was saved.")).to_be_visible()
    button(page, "Branch from here").click()
    confirm(page, "Start the branch")
    expect(page.locator("#tab")).to_contain_text("649.00")
    refunds = demo.folder / "sayso-demo/sandbox/refunds.txt"
    assert not refunds.exists()

    inspected = page.url
    page.goto(demo.url)
    page.locator("#list a", has_text="A-1002").click()
    button(page, "Approve").click()
    expect(page.locator("#list a", has_text="A-1002")).to_have_count(0)
    page.goto(inspected)
    expect(page.locator("#about")).to_contain_text("Completed")
    assert refunds.read_text() == "Refunded $649.00 on order A-1002.\n"


def test_the_page_follows_a_run_and_marks_where_it_waits(page, inspect, bot, reviewer, thread):
    pause = bot.pause(plan(thread, a=[refund("A")], b=[refund("B")]), thread, agent="sequence")
    inspect()
    tab(page, "Graph")
    expect(page.locator("[data-mark=waiting]")).to_have_count(1)
    expect(page.locator(".group.visited > text")).to_have_text(["a"])
    ok(reviewer.approve(pause))
    expect(page.locator(".group.visited")).to_have_count(2)
    expect(page.locator("#checkpoint-head")).to_contain_text("b")


def test_any_two_checkpoints_are_compared(page, inspect, bot, thread):
    for text in ("one", "<b>later</b>"):
        bot.start(text, thread)
    inspect()
    tab(page, "Compare")
    expect(page.locator("#tab")).to_contain_text("states are the same")
    page.locator("#tree a").first.click(modifiers=["Shift"])
    expect(page.locator("#tab")).to_contain_text("<b>later</b>")
    expect(page.locator("main b")).to_have_count(0)


def test_a_failed_run_shows_why_and_is_retried(page, inspect, server, bot, thread, ledger):
    bot.start({"fails": True}, thread, agent="press")
    inspect()
    expect(page.locator("#tab")).to_contain_text("the press is down")
    ledger.release()
    button(page, "Retry").click()
    confirm(page, "Go back")
    assert ledger.entries == [("draft",)]
    button(page, "Retry").click()
    confirm(page, "Retry the run")
    expect(page.locator("#about")).to_contain_text("Completed")
    assert ledger.entries == [("draft",), ("publish",)]
    assert server.audited("RETRIED")[-1] == "boss"


def test_a_thread_is_cancelled_downloaded_and_erased_and_each_is_audited(page, inspect, own_server, bot, thread):
    pause = bot.pause(script(call("refund", order="A", amount=2**70)), thread)
    inspect()
    button(page, "Cancel the run").click()
    confirm(page, "Cancel the run")
    expect(page.locator("#about")).to_contain_text("Cancelled")
    button(page, "Download").click()
    with page.expect_download() as download:
        confirm(page, "Download")
    [kept] = json.loads(download.value.path().read_text())["interruptions"]
    assert kept["toolFeedbacks"][0]["arguments"]["amount"] == 2**70
    button(page, "Erase").click()
    page.get_by_label("I know that it cannot be brought back").check()
    confirm(page, "Erase the thread")
    expect(page.get_by_role("heading", name="Inspector")).to_be_visible()
    assert bot.get(f"/interruptions/{pause['id']}").status_code == 404
    assert [{*own_server.audited(action)} for action in ("CANCELLED", "EXPORTED", "ERASED")] == [{"boss"}] * 3


def test_threads_and_runs_are_filtered(page, own_server, bot):
    bot.start("first words", "twice")
    bot.start("second words", "twice")
    own_server.client("other-bot").start({"fails": True}, agent="press")
    sign_in(page, f"{own_server.url}/inspector", "boss")
    found = page.locator("#rows tr")
    expect(found).to_have_count(2)
    page.locator("#filters").get_by_text("Runs").click()
    expect(found).to_have_count(3)
    for label, value, count in [("Agent", "puppet", 2), ("Owner", "other-bot", 1), ("Status", "FAILED", 1)]:
        page.get_by_label(label).select_option(value)
        expect(found).to_have_count(count)
        page.get_by_label(label).select_option("")
        expect(found).to_have_count(3)
    page.get_by_label("From").fill("8000-01-01")
    expect(found).to_have_count(0)
