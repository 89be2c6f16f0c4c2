from itertools import count

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import accessibility_faults, button, keep_screenshot, rows, select, sign_in, sign_in_by_form
from tests.support.client import ok
from tests.support.puppet import call, script
from tests.support.teams import plan, refund

LOOKS = {"dark": ("dark", 1280), "phone": ("light", 375), "light": ("light", 1280)}


@pytest.fixture
def check(page, request):
    """Checks the page as it stands: light, dark, and at a phone's width."""
    numbers = count(1)

    def check():
        number = next(numbers)
        for look, (scheme, width) in LOOKS.items():
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            keep_screenshot(page, f"{request.node.name}-{number}-{look}")
            assert accessibility_faults(page) == [], look
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), look
            assert page.locator(".top nav").evaluate_all("all => all.every(nav => nav.scrollWidth <= nav.clientWidth)")

    return check


def test_every_page_passes_axe_and_fits_its_screen(page, own_server, bot, reviewer, check):
    calls = [
        call("ship", to={"street": "Main", "zip": 1}, items=["a"]),
        call("refund", order="A", amount=1),
        call("read", path="x"),
    ]
    waiting, unknown = bot.pause(script(calls)), bot.pause(script(call("doubt")))
    reviewer.approve(unknown)
    sign_in_by_form(page, own_server.url, password="wrong")
    expect(page.get_by_role("alert")).to_be_visible()
    check()
    sign_in_by_form(page, own_server.url, "boss")
    expect(rows(page)).to_have_count(2)
    check()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    check()
    page.keyboard.press("Escape")
    select(page, unknown)
    button(page, "Settle").click()
    check()
    page.go_back()
    select(page, waiting)
    button(page, "Edit").first.click()
    page.get_by_label("zip").fill("2")
    button(page, "Reject").click()
    check()
    page.goto(f"{own_server.url}/chat")
    page.get_by_label("Message").fill(script(calls))
    button(page, "Send").click()
    expect(page.get_by_role("link", name="Review it")).to_be_visible()
    check()
    page.goto(f"{own_server.url}/accounts/password/")
    check()


def test_the_api_page_works_with_no_other_host(page, server):
    page.goto(f"{server.url}/api/v1/docs")
    page.get_by_text("/api/v1/interruptions/{interruption_id}/decisions").click()
    expect(page.get_by_text("Idempotency-Key")).to_be_visible()


def test_signing_out_ends_the_session(page, server):
    sign_in(page, server.url)
    button(page, "first").click()
    button(page, "Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.request.get(f"{server.url}/api/v1/runs").status == 401


def test_every_admin_page_passes_axe_and_fits_its_screen(page, own_server, server, bot, reviewer, thread, check):
    """On a server of its own, since axe takes long over the hundreds of like rows that other tests leave."""
    bot.start(script(), f"a long name {'w' * 150}")
    bot.pause(script(call("refund", order="A", amount=1)))
    reviewer.approve(bot.pause(script(call("doubt"))))
    ok(reviewer.reject(bot.submit("rejected"), "Paid already"))
    ok(reviewer.edit(bot.submit("edited"), {"order": "A", "amount": 40}))
    ok(bot.post(f"/interruptions/{bot.submit('cancelled')['id']}/cancel"))
    reviewer.approve(bot.pause(plan(thread, a=[refund("A")], b=[refund("B")]), thread, agent="parallel"))
    sign_in(page, f"{server.url}/inspector", "boss")
    expect(page.locator("#rows tr").first).to_be_visible()
    check()
    for path, drawn in [
        ("overview", "#plots > *"),
        ("settings/accounts", "table"),
        ("settings/accounts/1", "form.box"),
        ("settings/groups", "form.box"),
        ("settings/rules", "#try"),
        ("settings/notices", "form.box"),
        ("settings/mcp", "pre"),
        ("audit", "#entries"),
        (f"inspector/thread?owner=bot&id={thread}&tab=graph", ".picture"),
        (f"inspector/thread?owner=bot&id={thread}&tab=compare", "#tab form"),
        (f"inspector/thread?owner=bot&id={thread}", "#tab > *"),
    ]:
        page.goto(f"{server.url}/{path}")
        expect(page.locator(drawn).first).to_be_visible()
        check()
    button(page, "Erase").click()
    check()
