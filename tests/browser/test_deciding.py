from decimal import Decimal

from playwright.sync_api import expect

from tests.browser.conftest import APPROVE, button, keep_screenshot, rows, select, sign_in, sign_in_by_form, steady
from tests.support.puppet import call, script


def test_a_call_shows_all_that_a_reviewer_needs_and_then_what_came_of_it(inbox, bot, thread, ledger):
    bot.start("My lamp is broken", thread)
    calls = [call("read", path="terms.txt"), call("refund", order="A", amount=100)]
    select(inbox, bot.pause(script(calls), thread, metadata={"link": "https://shop.example/A"}))
    detail = inbox.locator("#detail")
    for text in (
        "Money leaves the company",
        "Total120",
        "amount100",
        "Agent puppet",
        "Owner bot",
        "just now",
        "My lamp is broken",
    ):
        expect(detail).to_contain_text(text)
    expect(detail.locator("section", has_text="Approved automatically")).to_contain_text("terms.txt")
    expect(detail.get_by_role("link", name="A", exact=True)).to_have_attribute("href", "https://shop.example/A")

    button(inbox, "Approve").click()
    expect(detail.locator(".timeline")).to_contain_text("Refunded 100 on A.")
    expect(detail.locator(".answer")).to_contain_text("Contents of terms.txt.")
    assert ledger.entries == [("read", "terms.txt"), ("refund", "A", 100)]
    expect(rows(inbox)).to_have_count(0)
    inbox.get_by_label("History").click()
    expect(rows(inbox)).to_contain_text("Approved")


def test_several_calls_are_decided_with_keys_alone(inbox, bot, thread, ledger):
    pause = bot.pause(script([call("refund", order=order, amount=100) for order in "ABC"]), thread)
    expect(rows(inbox)).to_have_count(1)
    inbox.keyboard.press("j")
    steady(inbox)
    inbox.keyboard.press("n")
    inbox.keyboard.press("r")
    inbox.keyboard.type("Already paid")
    inbox.keyboard.press("Control+Enter")
    expect(inbox.locator(".card").first).to_be_focused()
    steady(inbox)
    inbox.keyboard.press(APPROVE)
    expect(inbox.locator(".card").last).to_be_focused()
    steady(inbox)
    for key in ("e", "Tab", "Control+a", "4", "0", APPROVE):
        inbox.keyboard.press(key)
    expect(inbox.locator(".answer")).to_be_visible()
    assert ledger.entries == [("refund", "A", 100), ("refund", "C", 40)]
    assert bot.told(pause)[1].endswith("Already paid")


def test_an_edit_shows_faults_at_their_fields_and_a_diff_before_it_is_sent(inbox, pending_refund, ledger):
    select(inbox, pending_refund)
    button(inbox, "Edit").click()
    amount, send = inbox.get_by_label("amount"), button(inbox, "Approve with changes")
    send.click()
    expect(inbox.locator(".draft")).to_contain_text("Nothing is changed")
    amount.fill("1,000")
    expect(amount).to_have_accessible_description(
        "Write a number such as 40 or 0.5, with no commas, symbols or leading zeros."
    )
    amount.fill("40.5")
    inbox.get_by_label("order").fill("A")
    inbox.keyboard.press("Enter")
    inbox.keyboard.press(APPROVE)
    expect(amount).to_be_focused()
    expect(amount).to_have_accessible_description("Input should be a valid integer")
    amount.fill(" 40 ")
    inbox.keyboard.press("Enter")
    expect(inbox.locator(".draft del")).to_have_text("100")
    expect(inbox.locator(".draft ins")).to_have_text("40")
    assert ledger.entries == []
    send.click()
    expect(inbox.locator(".answer")).to_be_visible()
    assert ledger.entries == [("refund", "A", 40)]


def test_untouched_values_are_shown_and_run_intact_through_form_and_json(inbox, bot, thread, ledger):
    extra = {"z": 1, "2": Decimal("1.10"), "__proto__": 2**64}
    transfer = call(
        "transfer", account=2**53 + 1, amount=Decimal("19.990"), memo="退款\0\r\n\r", extra=extra, urgent=False
    )
    select(inbox, bot.pause(script(transfer), thread))
    for text in ("9007199254740993", "19.990", "退款\\u0000"):
        expect(inbox.locator(".card")).to_contain_text(text)
    button(inbox, "Edit").click()
    inbox.get_by_label("urgent").select_option("true")
    button(inbox, "Edit as JSON").click()
    raw = inbox.get_by_label("Arguments as JSON")
    valid = raw.input_value()
    raw.fill(valid + ",")
    expect(inbox.locator(".draft")).to_contain_text("This is not JSON")
    raw.fill(valid + " ")
    button(inbox, "Edit as form").click()
    button(inbox, "Approve with changes").click()
    button(inbox, "Approve anyway").click()
    expect(inbox.locator(".answer")).to_be_visible()
    shown = f"{{'z': 1, '2': 1.10, '__proto__': {2**64}}}"
    assert ledger.entries == [("transfer", 2**53 + 1, "19.990", "退款\0\r\n\r", shown, True)]


def test_the_form_follows_nested_objects_lists_choices_and_null(inbox, bot, thread, ledger):
    select(inbox, bot.pause(script(call("ship", to={"street": "Main", "zip": 1}, items=["a", "b"])), thread))
    button(inbox, "Edit").click()
    inbox.get_by_label("zip").fill("2.5")
    button(inbox, "Remove Item 1").click()
    button(inbox, "Add item").click()
    inbox.keyboard.type("c")
    inbox.get_by_label("speed").select_option(label="fast")
    inbox.get_by_label("null").uncheck()
    inbox.get_by_label("Note", exact=True).first.fill("Ring twice")
    button(inbox, "Approve with changes").click()
    expect(inbox.get_by_label("zip")).to_have_attribute("aria-invalid", "true")
    inbox.get_by_label("zip").fill("2")
    button(inbox, "Approve with changes").click()
    expect(inbox.locator(".answer")).to_be_visible()
    assert ledger.entries == [("ship", {"street": "Main", "zip": 2}, ["b", "c"], "fast", "Ring twice")]


def test_an_unknown_outcome_is_settled_in_the_inbox(inbox, bot, reviewer, thread, ledger):
    pause = bot.pause(script(call("doubt")), thread)
    reviewer.approve(pause)
    inbox.get_by_label("Unknown").click()
    select(inbox, pause)
    expect(inbox.locator(".timeline")).to_contain_text("The bank's line dropped.")
    button(inbox, "Settle").click()
    inbox.get_by_label("It never ran").check()
    button(inbox, "Record outcome").click()
    button(inbox, "Approve").click()
    button(inbox, "Settle").click()
    inbox.get_by_label("It took effect").check()
    inbox.get_by_label("Result").fill("Paid, says the bank.")
    button(inbox, "Record outcome").click()
    expect(inbox.locator(".answer")).to_contain_text("Paid, says the bank.")
    expect(rows(inbox)).to_have_count(0)
    assert ledger.entries == [("doubt",), ("doubt",)]


def test_a_link_survives_the_sign_in_and_an_admin_continues_a_breakpoint(page, server, bot, thread, ledger):
    pause = bot.pause({}, thread, agent="careful-press")
    sign_in(page, f"{server.url}/interruptions/{pause['id']}", "boss")
    expect(page.locator("#detail .fields")).to_contain_text("draft")
    button(page, "Continue the run").click()
    expect(page.locator("#detail")).to_contain_text("The run has finished.")
    assert ledger.entries == [("draft",), ("publish",)]


def test_text_from_an_agent_stays_text_and_hides_nothing(inbox, bot):
    markup = '<img src="x" onerror="alert(1)"><b>bold</b>'
    order = f"{markup} pay\u202egnp.exe {'x' * 5000}END 👩‍💻"
    select(
        inbox,
        bot.pause(
            script(call("refund", order=order, amount=1)), markup, metadata={"link": "javascript:alert(1)", markup: 1}
        ),
    )
    arguments = inbox.locator(".card .fields").first
    expect(arguments).to_contain_text(markup)
    expect(arguments.locator(".escape")).to_have_text(["\\u202E"])
    expect(inbox.locator("main img, main b, #detail a")).to_have_count(0)
    assert inbox.locator("#detail").evaluate("pane => pane.scrollWidth <= pane.clientWidth")


def test_a_call_is_edited_and_approved_by_touch_on_a_phone(browser, server, bot, thread, ledger, pending_refund):
    with browser.new_context(viewport={"width": 375, "height": 667}, has_touch=True, is_mobile=True) as context:
        page = context.new_page()
        sign_in_by_form(page, f"{server.url}/?q={thread}")
        rows(page).tap()
        steady(page)
        button(page, "Edit").tap()
        page.get_by_label("amount").tap()
        page.get_by_label("amount").fill("60")
        keep_screenshot(page, "touch")
        button(page, "Approve with changes").tap()
        expect(page.locator(".card > header")).to_contain_text("Edited")
        button(page, "Back").tap()
        expect(page.locator("#list-note")).to_be_visible()
    assert bot.told(pending_refund)
    assert ledger.entries == [("refund", "A", 60)]
