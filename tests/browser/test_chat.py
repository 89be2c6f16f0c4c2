import os

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import button, sign_in
from tests.support.puppet import call, script


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


@pytest.mark.timeout(600)
@pytest.mark.parametrize("model", ["scripted", "real"])
def test_one_person_asks_for_a_refund_edits_it_and_sees_the_answer(page, store_with_accounts, tmp_path, model):
    settings = {name: value for name, value in os.environ.items() if name.startswith("SAYSO_MODEL") and model == "real"}
    if model == "real" and "SAYSO_MODEL_URL" not in settings:
        pytest.skip("Set SAYSO_MODEL and SAYSO_MODEL_URL to try a real model.")
    demo = store_with_accounts.copy(tmp_path / "server", SAYSO_AGENTS="sayso.examples:AGENTS", **settings)
    try:
        sign_in(page, f"{demo.start().url}/chat")
        say(page, "Refund 40 dollars on order A-1001")
        with page.context.expect_page(timeout=120_000) as opened:
            page.get_by_role("link", name="Review it in the inbox").click(timeout=120_000)
        inbox = opened.value
        button(inbox, "Edit").click()
        inbox.get_by_label("amount").fill("25.50")
        button(inbox, "Approve with changes").click()
        expect(inbox.locator(".answer")).to_be_visible(timeout=120_000)
        expect(page.locator(".message.assistant").last).to_contain_text(inbox.locator(".answer").inner_text())
        expect(button(page, "Send")).to_be_visible()
        assert (demo.folder / "data/sandbox/refunds.txt").read_text() == "Refunded $25.50 on order A-1001.\n"
    finally:
        demo.kill()


def test_a_paused_conversation_survives_a_reload_and_can_be_stopped(page, server):
    sign_in(page, f"{server.url}/chat")
    say(page, script(call("odd")))
    expect(page.locator("#run")).to_contain_text("is waiting for a person")
    page.reload()
    button(page, "Stop").click()
    expect(page.locator(".standing")).to_have_text("Stopped.")
    say(page, "Hello")
    expect(page.locator(".message").last).to_contain_text("You said: Hello")
    expect(page.locator(".message")).to_have_count(5)
