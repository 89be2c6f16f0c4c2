"""Standing approvals, budgets and suggested rules, as people meet them."""

from playwright.sync_api import expect

from tests.browser.conftest import accessibility_faults, button, confirm, keep_screenshot, select, sign_in
from tests.support.client import ok, refund_call


def refund(order, amount):
    return refund_call(arguments={"order": order, "amount": amount, "currency": "EUR"})


def test_a_standing_approval_is_given_on_the_card_and_revoked_on_its_page(page, server, bot, thread):
    pause = bot.submit(thread, refund("<b>A", 40))
    sign_in(page, f"{server.url}/?q={thread}")
    select(page, pause)
    button(page, "And calls like it…").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("status")).to_have_text(
        f"Approves one later call to refund by outsider in the thread {thread}, with exactly the same arguments, "
        "for 15 minutes."
    )
    dialog.get_by_label("Calls").select_option("5")
    dialog.get_by_label("amount").uncheck()
    dialog.get_by_label("Only if").fill("args.amount <")
    page.keyboard.press("Enter")
    confirm(page, "Approve")
    expect(dialog.get_by_role("alert")).to_contain_text("not valid CEL")
    dialog.get_by_label("Only if").fill("args.amount <= 50")
    expect(dialog.get_by_role("status")).to_contain_text('whose order is "<b>A" and currency is "EUR"')
    keep_screenshot(page, "standing-form")
    assert (accessibility_faults(page), bot.again(pause)["status"]) == ([], "PENDING")
    confirm(page, "Approve")
    expect(page.locator("#toast")).to_contain_text("with a standing approval")

    covered, larger = bot.submit(thread, refund("<b>A", 50)), bot.submit(thread, refund("<b>A", 51))
    assert (covered["status"], larger["status"]) == ("DECIDED", "PENDING")
    page.get_by_role("link", name="Standing").click()
    given = page.locator("#standing .box", has_text=thread)
    given.get_by_text("It has let 1 of 5 through").click()
    expect(given.get_by_role("link", name='"amount":50')).to_be_visible()
    keep_screenshot(page, "standing-page")
    assert accessibility_faults(page) == []
    button(given, "Revoke").click()
    expect(page.locator("#ended .box", has_text=thread)).to_contain_text("Revoked")
    assert bot.again(covered)["status"] == "PENDING"


def test_a_standing_approval_on_an_mcp_call_starts_at_a_scope_that_it_can_have(page, server, bot, reviewer, thread):
    def ask(amount):
        act = {"kind": "ask", "tool": thread, "arguments": {"amount": amount}, "definition": {}}
        return bot.again(ok(bot.post("/mcp-calls", {"server": "desk", "act": act}))["call"])

    pause = ask(1)
    assert "Use the scope OWNER" in reviewer.approve(pause, remember={"scope": "THREAD", "seconds": 60}).text
    assert reviewer.call_of(bot.submit(f"mcp-{thread}"))["rememberScopes"] == ["THREAD", "OWNER"]
    sign_in(page, f"{server.url}/?q={pause['threadId']}")
    select(page, pause)
    button(page, "And calls like it…").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Where").locator("option")).to_have_text(["Any thread of bot"])
    dialog.get_by_label("amount").uncheck()
    keep_screenshot(page, "standing-form-for-mcp")
    confirm(page, "Approve")
    expect(page.locator("#toast")).to_contain_text("with a standing approval")
    assert [ask(2)["status"], ask(3)["status"]] == ["DECIDED", "PENDING"]


def test_a_suggested_rule_is_adopted_and_its_budget_runs_out(page, own_server, bot, reviewer, thread):
    for number in range(1, 7):
        ok(reviewer.approve(bot.submit(thread, refund(f"A-{number}", number * 10))))
    sign_in(page, f"{own_server.url}/overview", "boss")
    expect(page.locator("#suggested")).to_contain_text("It would have saved 6 of 6 questions")
    page.locator("#suggested").scroll_into_view_if_needed()
    keep_screenshot(page, "suggested")
    page.get_by_role("link", name="Open in the editor").click()
    expect(page.locator("#replay")).to_contain_text("6 of the latest 6 calls would go differently")
    keep_screenshot(page, "suggested-draft")
    button(page, "Put in force").click()
    expect(page.locator("#budgets")).to_contain_text("Nothing is spent")

    *allowed, waiting = (bot.submit(thread, refund(f"B-{number}", 60)) for number in range(4))
    assert [each["status"] for each in (*allowed, waiting)] == [*["DECIDED"] * 3, "PENDING"]
    page.reload()
    expect(page.locator("#budgets")).to_contain_text("180 of 210 spent")
    page.locator("#budgets").scroll_into_view_if_needed()
    keep_screenshot(page, "budgets")
    assert accessibility_faults(page) == []
    page.goto(f"{own_server.url}/interruptions/{waiting['id']}")
    expect(page.locator(".terms")).to_contain_text("has run out: 180 of 210 is spent within 1 day")
